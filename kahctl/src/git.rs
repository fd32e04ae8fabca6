//! Questions for the user's own `git`.

use std::path::Path;
use std::process::{Command, Stdio};

use kah_proto::home::{path_from_env, user_home};

/// `git` in `root`, with no input.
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
    let output = command(root).args(arguments).output().ok()?;
    if !output.status.success() {
        return None;
    }
    let answer = String::from_utf8_lossy(&output.stdout);
    Some(answer.trim_end_matches(['\r', '\n']).to_owned())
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
    // The last setting wins. Each line is a scope, a tab and the path.
    for line in settings.lines().rev() {
        if let Some((scope, path)) = line.split_once('\t')
            && !matches!(scope, "local" | "worktree")
        {
            return Some(path.to_owned());
        }
    }
    default_ignore_file()
}

fn default_ignore_file() -> Option<String> {
    let config = match path_from_env("XDG_CONFIG_HOME") {
        Some(folder) => folder,
        None => user_home().ok()?.join(".config"),
    };
    let file = config.join("git").join("ignore");
    file.into_os_string().into_string().ok()
}
