//! The environment of the panes. A tmux server that is already running has that of whoever started it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;

/// These describe the terminal and the shell in which `up` runs. Each pane has its own.
const OF_THIS_TERMINAL: [&str; 12] = [
    "TMUX",
    "TMUX_PANE",
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "_",
];
/// psmux starts a server for each session, and that inherits the rest.
const FOR_PSMUX: [&str; 4] = ["PATH", "KAH_HOME", "BRIDGE_WORKSPACE_ROOT", "BRIDGE_SLOT"];

/// The variables that the panes are to have.
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    /// All of this process's. `slot` is `None` for the project's default.
    pub fn of_user(slot: Option<&str>, in_worktree: bool) -> Self {
        let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
        for name in OF_THIS_TERMINAL {
            variables.remove(OsStr::new(name));
        }
        // In a worktree, this would lead back to the main project.
        if in_worktree {
            variables.remove(OsStr::new("BRIDGE_WORKSPACE_ROOT"));
        }
        variables.insert("BRIDGE_SLOT".into(), slot.unwrap_or_default().into());
        Self(variables)
    }

    /// The tmux commands that give `session` these variables and no others. `present` is the output of
    /// `show-environment`. They may hold keys, so they must reach tmux through a pipe, and never as arguments.
    pub fn script(&self, session: &str, present: &str) -> String {
        let command = format!("set-environment -t {}", quoted(session.as_ref()));
        let mut script = String::new();
        for (name, _) in present.lines().filter_map(|line| line.split_once('=')) {
            let is_wanted = self.0.contains_key(OsStr::new(name));
            if !is_wanted && !name.is_empty() && !OF_THIS_TERMINAL.contains(&name) {
                script += &format!("{command} -r -- {}\n", quoted(name.as_ref()));
            }
        }
        for (name, value) in &self.0 {
            script += &format!("{command} -- {} {}\n", quoted(name), quoted(value));
        }
        script
    }

    /// The few that psmux is given as arguments, each written `NAME=value`. None of them is a secret.
    pub fn for_psmux(&self) -> Vec<String> {
        let written = |name: &str| {
            let value = self.0.get(OsStr::new(name))?;
            Some(format!("{name}={}", value.to_str()?))
        };
        FOR_PSMUX.into_iter().filter_map(written).collect()
    }
}

/// One word of a tmux script. Anything that tmux might expand or end the word at is written in octal.
fn quoted(text: &OsStr) -> String {
    let mut word = String::from('"');
    for &byte in text.as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"_-/.:".contains(&byte) {
            word.push(byte.into());
        } else {
            let _ = write!(word, "\\{byte:03o}");
        }
    }
    word.push('"');
    word
}
