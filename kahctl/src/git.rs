//! Questions for the user's own `git`.

use std::path::Path;
use std::process::{Command, Stdio};

use kah_proto::home::{path_from_env, user_home};

pub fn command(root: &Path) -> Command {
    let mut git = Command::new("git");
    // A repository can name a program here, and even `ls-files` would run it.
    git.args(["-c", "core.fsmonitor=false"])
        .current_dir(root)
        .stdin(Stdio::null());
    git
}

/// `None` if the command fails, as it does outside a repository or without Git.
pub fn ask(root: &Path, arguments: &[&str]) -> Option<String> {
    let output = command(root)
        .args(arguments)
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(
        String::from_utf8_lossy(&output.stdout)
            .trim_end_matches(['\r', '\n'])
            .into(),
    )
}

pub fn tracks(root: &Path, path: &str) -> bool {
    ask(root, &["ls-files", "--", path]).is_some_and(|listed| !listed.is_empty())
}

/// The user's global ignore file, as Git finds it in this environment. The daemon reads the repository's own setting.
pub fn ignore_file(root: &Path) -> Option<String> {
    const NOT_SET: i32 = 1;
    let output = command(root)
        .args([
            "config",
            "--show-scope",
            "--path",
            "--get-all",
            "core.excludesFile",
        ])
        .output()
        .ok()?;
    if !output.status.success() && output.status.code() != Some(NOT_SET) {
        return None;
    }
    let settings = String::from_utf8(output.stdout).ok()?;
    let mut settings = settings.lines().filter_map(|line| line.split_once('\t'));
    if let Some((_, path)) = settings.rfind(|(scope, _)| !["local", "worktree"].contains(scope)) {
        return Some(path.into());
    }
    let folder =
        path_from_env("XDG_CONFIG_HOME").or_else(|| Some(user_home().ok()?.join(".config")))?;
    folder
        .join("git")
        .join("ignore")
        .into_os_string()
        .into_string()
        .ok()
}
