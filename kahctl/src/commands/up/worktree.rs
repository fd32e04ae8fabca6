//! The Git worktree that `up --worktree` works in.

use std::path::{Path, PathBuf};

use kah_proto::{IoContext, Refusal, Result};

use crate::git;
use crate::project::{as_text, canonical};

/// Makes the worktree beside `project` unless it is there, and returns its path.
pub fn prepare(project: &Path, name: &str) -> Result<String> {
    let project_name = project.file_name().unwrap_or_default().display();
    let folder = project.with_file_name(format!("{project_name}-{name}"));
    let exists = folder.join(".git").is_file() && repository(&folder) == repository(project);
    if !exists {
        add(project, &folder, &format!("kah/{name}"))?;
    }
    as_text(canonical(&folder).cannot("find the worktree")?)
}

/// The `.git` folder that all worktrees of a repository share.
fn repository(root: &Path) -> Option<PathBuf> {
    let path = git::ask(root, &["rev-parse", "--git-common-dir"])?;
    canonical(&root.join(path)).ok()
}

fn add(project: &Path, folder: &Path, branch: &str) -> Result<()> {
    let mut command = git::command(project);
    command.args(["worktree", "add", "--quiet"]).arg(folder);
    let reference = format!("refs/heads/{branch}");
    if git::ask(project, &["rev-parse", "--verify", &reference]).is_none() {
        command.arg("-b");
    }
    let output = command.arg(branch).output().cannot("run git")?;
    if output.status.success() {
        return Ok(());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    Err(Refusal::invalid(
        format!("Git cannot add the worktree: {}", errors.trim()),
        "A worktree needs a repository with a commit, and a free folder.",
    ))
}
