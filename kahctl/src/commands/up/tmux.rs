//! The tmux session that `up` opens: the agents in two columns, above a shell for the user.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kah_proto::{Agent, Code, IoContext, Refusal, Result, sha256_hex};

use super::environment::Environment;

/// tmux gives a single word to a shell, and runs several as they are. With these in front there are always several.
const LAUNCHER: &[&str] = if cfg!(windows) {
    &["cmd", "/d", "/c"]
} else {
    &["env"]
};

/// A program that waits, and does nothing else.
const STAND_IN: [&str; 2] = ["env", "cat"];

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
    environment: Environment,
}

impl TmuxSession {
    /// `slot` is `None` for the project's default.
    pub fn new(
        program: PathBuf,
        project: &str,
        slot: Option<&str>,
        environment: Environment,
    ) -> Self {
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
            environment,
        }
    }

    pub fn exists(&self) -> bool {
        self.run(&["has-session", "-t", &self.target]).is_ok()
    }

    /// Makes the session, with the user's pane. That comes first, so that the session outlives an agent that exits at
    /// once.
    pub fn create(&self) -> Result<()> {
        let options = self.pane_options();
        let mut create = vec!["new-session", "-d", "-s", &self.name];
        create.extend(["-x", "200", "-y", "50"]);
        create.extend(options.iter().map(String::as_str));
        if cfg!(windows) {
            self.run(&create)?;
        } else {
            // A session needs a pane before it can be given variables, and the user's shell must have them.
            create.extend(STAND_IN);
            self.run(&create)?;
            if let Err(refusal) = self.replace_stand_in(&options) {
                let _ = self.run(&["kill-session", "-t", &self.target]);
                return Err(refusal);
            }
        }
        // The pane of an agent that fails stays open, so that its error can be read.
        let mut keep_panes = vec!["set-option", "-w", "-t", &self.target];
        keep_panes.extend(["remain-on-exit", "failed"]);
        let _ = self.run(&keep_panes);
        Ok(())
    }

    fn replace_stand_in(&self, options: &[String]) -> Result<()> {
        self.pass_on_environment()?;
        let mut split = vec!["split-window", "-t", &self.target];
        split.extend(options.iter().map(String::as_str));
        self.run(&split)?;
        self.run(&["kill-pane", "-a", "-t", &self.target]).map(drop)
    }

    /// Gives the user's environment to the panes that are opened from now on.
    pub fn pass_on_environment(&self) -> Result<()> {
        if cfg!(windows) {
            return Ok(());
        }
        let mut present = self.run(&["show-environment", "-g"])?;
        present += &self.run(&["show-environment", "-t", &self.target])?;
        let script = self.environment.script(&self.target, &present);
        self.run_with_input(&["source-file", "-"], &script)
            .map(drop)
    }

    /// Opens a pane for `agent`, beside the other agents. The user's pane keeps the keyboard.
    pub fn add(&self, agent: Agent, command_line: &[String]) -> Result<()> {
        self.close_dead_panes(agent)?;
        let panes = self.agent_panes()?;
        let options = self.pane_options();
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

    /// Those that show how an earlier start of `agent` ended.
    fn close_dead_panes(&self, agent: Agent) -> Result<()> {
        for pane in self.agent_panes()? {
            if pane.agent == agent && !pane.is_alive {
                self.run(&["kill-pane", "-t", &pane.id])?;
            }
        }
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

    fn pane_options(&self) -> Vec<String> {
        // tmux would read a single `#` as the start of a format.
        let mut options = vec!["-c".into(), self.project.replace('#', "##")];
        if cfg!(windows) {
            for variable in self.environment.for_psmux() {
                options.extend(["-e".into(), variable]);
            }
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
        self.run_with_input(words, "")
    }

    fn run_with_input(&self, words: &[&str], input: &str) -> Result<String> {
        let mut tmux = Command::new(&self.program)
            .args(words.iter().map(|word| escaped(word)))
            .env_remove("BRIDGE_SLOT")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .cannot("run tmux")?;
        // If tmux has not read it all, its own error says why.
        if let Some(mut pipe) = tmux.stdin.take() {
            let _ = pipe.write_all(input.as_bytes());
        }
        let output = tmux.wait_with_output().cannot("run tmux")?;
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
