//! The tmux session that `up` opens: the agents side by side, above a shell for the user.

use std::path::{Path, PathBuf};
use std::process::Command;

use kah_proto::{Code, IoContext, Refusal, Result, sha256_hex};

/// tmux gives a single word to a shell, and runs several as they are. With these in front there are always several.
const LAUNCHER: &[&str] = if cfg!(windows) {
    &["cmd", "/d", "/c"]
} else {
    &["env"]
};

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

    /// `agents` has a command line for each pane. Every pane gets the `variables`, which are written `NAME=value`.
    pub fn open(&self, agents: &[Vec<String>], variables: &[String]) -> Result<()> {
        // tmux would read a single `#` as the start of a format.
        let folder = self.project.replace('#', "##");
        let mut pane_options = vec!["-c", &folder];
        for variable in variables {
            pane_options.extend(["-e", variable]);
        }

        // The user's pane comes first, so that the session outlives an agent that exits at once.
        let mut create = vec!["new-session", "-d", "-s", &self.name];
        create.extend(["-x", "200", "-y", "50"]);
        create.extend(&pane_options);
        self.run(&create)?;
        // The pane of an agent that fails stays open, so that its error can be read.
        let mut keep_panes = vec!["set-option", "-w", "-t", &self.target];
        keep_panes.extend(["remain-on-exit", "failed"]);
        let _ = self.run(&keep_panes);

        for (index, command_line) in agents.iter().enumerate() {
            let mut split = vec!["split-window", "-t", &self.target];
            if index == 0 {
                split.extend(["-v", "-b", "-l", "70%"]);
            } else {
                split.push("-h");
            }
            split.extend(&pane_options);
            split.extend(LAUNCHER);
            split.extend(command_line.iter().map(String::as_str));
            self.run(&split)?;
        }
        self.run(&["select-pane", "-t", &self.target, "-D"])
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

    fn run(&self, words: &[&str]) -> Result<()> {
        let output = Command::new(&self.program)
            .args(words.iter().map(|word| escaped(word)))
            .env_remove("BRIDGE_SLOT")
            .output()
            .cannot("run tmux")?;
        if output.status.success() {
            return Ok(());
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
