//! What Git has done to the tree since a record: commits, merges and pulls.

use std::collections::HashMap;
use std::path::Path;

use git2::{Oid, Repository, RepositoryState};

use super::contents::with_recorded_line_ends;
use super::{Snapshot, git, names};

/// Why undoing every change since `record` would undo Git's work too, if it would.
pub fn git_activity(root: &Path, record: &Snapshot) -> Option<String> {
    if let Some(operation) = git::open(root, "").and_then(|repository| operation_in(&repository)) {
        return Some(format!("{operation} is in progress"));
    }
    if git::head(root) != record.header.head {
        return Some("HEAD has moved since the record".into());
    }
    for (path, folder) in record.folders.iter().filter(|(_, folder)| folder.head.is_some()) {
        let Some(repository) = git::open(root, path) else { continue };
        if let Some(operation) = operation_in(&repository) {
            return Some(format!("{operation} is in progress in {}", names::shown(path)));
        }
        if git::head_of(&repository) != folder.head {
            return Some(format!("The submodule {} has moved since the record", names::shown(path)));
        }
    }
    None
}

fn operation_in(repository: &Repository) -> Option<&'static str> {
    use RepositoryState::*;
    match repository.state() {
        // A squashed merge leaves only its message.
        Clean | Bisect => repository.path().join("SQUASH_MSG").exists().then_some("A merge"),
        Merge => Some("A merge"),
        Revert | RevertSequence => Some("A revert"),
        CherryPick | CherryPickSequence => Some("A cherry-pick"),
        _ => Some("A rebase"),
    }
}

/// The files that pulls have brought since a record.
pub(super) struct Pulled {
    repository: Repository,
    /// By path in the project. `None` for a file that was deleted.
    blobs: HashMap<String, Option<Oid>>,
}

impl Pulled {
    /// `None` unless HEAD has moved.
    pub fn since(root: &Path, record: &Snapshot) -> Option<Self> {
        let repository = git::open(root, "")?;
        let start = record.header.head.as_deref()?;
        if git::head_of(&repository)? == start {
            return None;
        }
        let project = git::path_in(&repository, root)?;
        let mut blobs = HashMap::new();
        // Newest first, so the newest pull of a file wins.
        for entry in repository.reflog("HEAD").ok()?.iter().take_while(|entry| entry.id_new().to_string() != start) {
            let message = String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into_owned();
            let Some(theirs) = commit_brought_in(&repository, &message, entry.id_old(), entry.id_new()) else {
                continue;
            };
            for (path, blob) in brought(&repository, entry.id_old(), theirs).unwrap_or_default() {
                let inside = if project.is_empty() { Some(&*path) } else { path.strip_prefix(&format!("{project}/")) };
                if let Some(inside) = inside {
                    blobs.entry(inside.to_owned()).or_insert(blob);
                }
            }
        }
        Some(Self { repository, blobs })
    }

    /// Whether `path` is in `now` as a pull left it.
    pub fn explains(&self, now: &Snapshot, path: &str) -> bool {
        match (self.blobs.get(path), now.file(path)) {
            (Some(None), None) => true,
            (Some(Some(id)), Some(file)) => {
                let blob = self.repository.find_blob(*id);
                blob.is_ok_and(|blob| with_recorded_line_ends(blob.content().to_vec(), file).is_some())
            }
            _ => false,
        }
    }
}

/// The commit of others that a move of HEAD took in. The implementer's own commits and branches are none.
fn commit_brought_in(repository: &Repository, message: &str, old: Oid, new: Oid) -> Option<Oid> {
    let (command, outcome) = message.split_once(": ")?;
    let theirs = if outcome.starts_with("Fast-forward") || command.ends_with("(start)") {
        new
    } else if outcome.starts_with("Merge made") || command == "commit (merge)" {
        repository.find_commit(new).ok()?.parent_ids().find(|parent| *parent != old)?
    } else {
        return None;
    };
    (command.starts_with("pull") || is_on_a_remote(repository, theirs)).then_some(theirs)
}

fn is_on_a_remote(repository: &Repository, commit: Oid) -> bool {
    let Ok(references) = repository.references_glob("refs/remotes/*") else { return false };
    let mut tips = references.filter_map(|reference| reference.ok()?.target());
    tips.any(|tip| tip == commit || repository.graph_descendant_of(tip, commit).unwrap_or(false))
}

/// What `theirs` changed since it parted from `ours`.
fn brought(repository: &Repository, ours: Oid, theirs: Oid) -> Result<Vec<(String, Option<Oid>)>, git2::Error> {
    let base = repository.find_commit(repository.merge_base(ours, theirs)?)?.tree()?;
    let theirs = repository.find_commit(theirs)?.tree()?;
    let diff = repository.diff_tree_to_tree(Some(&base), Some(&theirs), None)?;
    let change = |delta: git2::DiffDelta| {
        let file = delta.new_file();
        Some((names::from_bytes(file.path_bytes()?), file.exists().then(|| file.id())))
    };
    Ok(diff.deltas().filter_map(change).collect())
}
