//! Keeping a file out of Git through `info/exclude`, which is never committed.

use std::path::{Path, PathBuf};

use super::{Edit, Scope};
use crate::git;

/// The exclude file of the repository at `root`. All worktrees of a repository share one.
pub fn file(root: &Path) -> Option<PathBuf> {
    let path = git::ask(root, &["rev-parse", "--git-path", "info/exclude"])?;
    Some(root.join(path))
}

/// Has Git ignore a settings file, whose path from `root` is `relative`. `None` if there is nothing to add or to take out.
pub fn edit(root: &Path, relative: &str, undo_key: &'static str) -> Option<Edit<'static>> {
    let path = file(root)?;
    let is_ignored = git::ask(root, &["check-ignore", "--no-index", relative]).is_some();
    if is_ignored && !path.exists() {
        return None;
    }
    let lines = format!("# kah\n**/{relative}\n");
    let lines_to_add = lines.clone();
    let add = move |text: &str| {
        let mut text = text.to_owned();
        if !is_ignored {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text += &lines_to_add;
        }
        Ok(text)
    };
    let remove = move |text: &str| Ok(text.replace("\r\n", "\n").replace(&lines, ""));
    Some(Edit {
        path,
        undo_key,
        purpose: "keeps those settings out of Git",
        scope: Scope::GitExclude {
            hidden: root.join(relative),
        },
        add: Box::new(add),
        remove: Box::new(remove),
    })
}
