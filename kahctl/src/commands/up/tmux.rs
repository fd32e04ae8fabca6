//! The tmux session that `up` opens: the agents in two columns, above a shell for the user.

use std::path::{Path, PathBuf};
use std::process::Command;

use kah_proto::{Agent, Code, IoContext, Refusal, Result, sha256_hex};

/// tmux gives a single word to a shell, and runs several as they are. With these in front there are always several.
const LAUNCHER: &[&str] = if cfg!(windows) {
    &["cmd", "/d", "/c"]
} else {
    &["env"]
};

/// The pane option that says which agent a pane was opened for.
const AGENT_OPTION: &str = "@kah-agent";

/// A pane that has that option.
struct AgentPane {
    id: String,
    agent: Agent,
    is_alive: bool,
    height: u32,
}

/// The session of one project and slot. It may not exist yet.
pub struct TmuxSession {
    pub name: String,
    /// How a tmux command names exactly this session.
    target: String,
    program: PathBuf,
    project: String,
}

impl TmuxSession {
    /// `slot` is `None` for the project's default.
    pub fn new(program: PathBuf, project: &str, slot: Option<&str>) -> Self {
        let folder = Path::new(project).file_name().unwrap_or_default().display();
        let label = match slot {
            Some(slot) => format!("{folder}-{slot}"),
            None => folder.to_string(),
        };
        let readable = label.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        // The hash tells apart two projects whose folders have the same name.
        let hash = sha256_hex(format!("{project}\n{label}"));
        let name = format!("kah-{}-{}", readable.trim_matches('-'), &hash[..4]);
        Self {
            target: format!("={name}:"),
            name,
            program,
            project: project.into(),
        }
    }

    pub fn exists(&self) -> bool {
        self.run(&["has-session", "-t", &self.target]).is_ok()
    }

    /// Makes the session, with the user's pane. That comes first, so that the session outlives an agent that exits at
    /// once. `variables` are written `NAME=value`.
    pub fn create(&self, variables: &[String]) -> Result<()> {
        let options = self.pane_options(variables);
        let mut create = vec!["new-session", "-d", "-s", &self.name];
        create.extend(["-x", "200", "-y", "50"]);
        create.extend(options.iter().map(String::as_str));
        self.run(&create)?;
        // The pane of an agent that fails stays open, so that its error can be read.
        let mut keep_panes = vec!["set-option", "-w", "-t", &self.target];
        keep_panes.extend(["remain-on-exit", "failed"]);
        let _ = self.run(&keep_panes);
        Ok(())
    }

    /// Opens a pane for `agent`, beside the other agents. The user's pane keeps the keyboard.
    pub fn add(&self, agent: Agent, command_line: &[String], variables: &[String]) -> Result<()> {
        let panes = self.agent_panes()?;
        let options = self.pane_options(variables);
        let mut split = vec!["split-window", "-d", "-P", "-F", "#{pane_id}"];
        match panes.iter().max_by_key(|pane| pane.height) {
            None => split.extend(["-t", &self.target, "-v", "-b", "-l", "70%"]),
            Some(only) if panes.len() == 1 => split.extend(["-t", &only.id, "-h"]),
            // In a third column the clients would wrap their input boxes, which then get no keys.
            Some(tallest) => split.extend(["-t", &tallest.id, "-v"]),
        }
        split.extend(options.iter().map(String::as_str));
        split.extend(LAUNCHER);
        split.extend(command_line.iter().map(String::as_str));
        let printed = self.run(&split)?;

        // This fails if the agent has ended already, and then it does not matter.
        let id = printed.trim();
        let _ = self.run(&["set-option", "-p", "-t", id, AGENT_OPTION, agent.name()]);
        Ok(())
    }

    /// The agents that still run in the panes which were opened for them.
    pub fn agents(&self) -> Result<Vec<Agent>> {
        let mut panes = self.agent_panes()?;
        panes.retain(|pane| pane.is_alive);
        Ok(panes.iter().map(|pane| pane.agent).collect())
    }

    fn agent_panes(&self) -> Result<Vec<AgentPane>> {
        let format = format!("#{{pane_id}} #{{pane_dead}} #{{pane_height}} #{{{AGENT_OPTION}}}");
        let listed = self.run(&["list-panes", "-s", "-t", &self.target, "-F", &format])?;
        let mut panes = Vec::new();
        for line in listed.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            if let [id, is_dead, height, name] = words[..]
                && let Ok(agent) = name.parse()
            {
                panes.push(AgentPane {
                    id: id.into(),
                    agent,
                    is_alive: is_dead != "1",
                    height: height.parse().unwrap_or(0),
                });
            }
        }
        Ok(panes)
    }

    fn pane_options(&self, variables: &[String]) -> Vec<String> {
        // tmux would read a single `#` as the start of a format.
        let mut options = vec!["-c".into(), self.project.replace('#', "##")];
        for variable in variables {
            options.extend(["-e".into(), variable.clone()]);
        }
        options
    }

    /// Shows the session in the user's terminal.
    pub fn attach(&self) -> Result<()> {
        let command = if std::env::var_os("TMUX").is_some() {
            "switch-client"
        } else {
            "attach-session"
        };
        Command::new(&self.program)
            .args([command, "-t", &self.target])
            .status()
            .cannot("attach to the session")?;
        Ok(())
    }

    /// Returns what tmux printed.
    fn run(&self, words: &[&str]) -> Result<String> {
        let output = Command::new(&self.program)
            .args(words.iter().map(|word| escaped(word)))
            .env_remove("BRIDGE_SLOT")
            .output()
            .cannot("run tmux")?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        Err(Refusal::new(
            Code::Io,
            format!("tmux: {}", errors.trim()),
            "kah needs tmux 3.2 or later.",
        ))
    }
}

/// A word that ends in `;` would end the tmux command.
fn escaped(word: &str) -> String {
    match word.strip_suffix(';') {
        Some(rest) => format!("{rest}\\;"),
        None => word.into(),
    }
}
