//! Questions for the user's own `git`.

use std::path::Path;
use std::process::{Command, Stdio};

pub fn command(root: &Path) -> Command {
    let mut git = Command::new("git");
    // A repository can name a program here, and even `ls-files` would run it.
    git.args(["-c", "core.fsmonitor=false"]).current_dir(root).stdin(Stdio::null());
    git
}

/// `None` if the command fails, as it does outside a repository or without Git.
pub fn ask(root: &Path, arguments: &[&str]) -> Option<String> {
    let output = command(root).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).into())
}

pub fn tracks(root: &Path, path: &str) -> bool {
    ask(root, &["ls-files", "--", path]).is_some_and(|listed| !listed.is_empty())
}
