//! What Git has done to the tree since a record: commits, merges and pulls.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use git2::{Oid, ReflogEntry, Repository, RepositoryState};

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
    for (path, folder) in &record.folders {
        if folder.head.is_none() {
            continue;
        }
        let Some(repository) = git::open(root, path) else {
            continue;
        };
        let path = names::shown(path);
        if let Some(operation) = operation_in(&repository) {
            return Some(format!("{operation} is in progress in {path}"));
        }
        if git::head_of(&repository) != folder.head {
            return Some(format!("The submodule {path} has moved since the record"));
        }
    }
    None
}

/// The folders of `now` that have become submodules or clones since `record`.
pub fn new_repositories(root: &Path, record: &Snapshot, now: &Snapshot) -> Vec<String> {
    let mut found = Vec::new();
    for (path, folder) in &now.folders {
        let old = record.folders.get(path);
        let is_known = old.is_some_and(|old| old.rules.repository || !old.is_empty());
        if path.is_empty() || is_known || folder.is_empty() {
            continue;
        }
        if names::under(root, path).join(".git").exists() {
            found.push(path.clone());
        }
    }
    found
}

/// The id of the newest entry of `git stash`.
pub fn stash(root: &Path) -> Option<String> {
    let repository = git::open(root, "")?;
    let id = repository.refname_to_id("refs/stash").ok()?;
    Some(id.to_string())
}

/// The unfinished operation that the repository is in, as the start of a sentence.
fn operation_in(repository: &Repository) -> Option<&'static str> {
    use RepositoryState::*;
    match repository.state() {
        // A squashed merge leaves only its message.
        Clean | Bisect if repository.path().join("SQUASH_MSG").exists() => Some("A merge"),
        Clean | Bisect => None,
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
        let reflog = repository.reflog("HEAD").ok()?;
        let mut own = HashSet::new();
        for entry in reflog.iter() {
            if makes_a_commit(&message_of(&entry)) {
                own.insert(entry.id_new());
            }
        }
        let prefix = if project.is_empty() {
            project
        } else {
            project + "/"
        };
        let mut blobs = HashMap::new();
        // The reflog has the newest entry first, so the newest pull of a file wins.
        for entry in reflog.iter() {
            if entry.id_new().to_string() == start {
                break;
            }
            let ours = entry.id_old();
            let message = message_of(&entry);
            let Some(theirs) = commit_brought_in(&repository, &message, ours, entry.id_new())
            else {
                continue;
            };
            let files = brought(&repository, ours, theirs, &own).unwrap_or_default();
            for (path, blob) in files {
                if let Some(inside) = path.strip_prefix(&prefix) {
                    blobs.entry(inside.to_owned()).or_insert(blob);
                }
            }
        }
        drop(reflog);
        Some(Self { repository, blobs })
    }

    /// Whether `path` is in `now` as a pull left it.
    pub fn explains(&self, now: &Snapshot, path: &str) -> bool {
        match (self.blobs.get(path), now.file(path)) {
            (Some(None), None) => true,
            (Some(Some(id)), Some(file)) => {
                let blob = self.repository.find_blob(*id);
                blob.is_ok_and(|blob| {
                    with_recorded_line_ends(blob.content().to_vec(), file).is_some()
                })
            }
            _ => false,
        }
    }
}

fn message_of(entry: &ReflogEntry) -> String {
    let bytes = entry.message_bytes().unwrap_or_default();
    String::from_utf8_lossy(bytes).into_owned()
}

/// The commit from a remote that a move of HEAD brought in. `None` for the implementer's own
/// commits and branches. `message` is the reflog's.
fn commit_brought_in(repository: &Repository, message: &str, old: Oid, new: Oid) -> Option<Oid> {
    let (command, outcome) = message.split_once(": ")?;
    let theirs = if outcome.starts_with("Fast-forward") || command.ends_with("(start)") {
        new
    } else if outcome.starts_with("Merge made") || command == "commit (merge)" {
        repository
            .find_commit(new)
            .ok()?
            .parent_ids()
            .find(|parent| *parent != old)?
    } else {
        return None;
    };
    (command.starts_with("pull") || is_on_a_remote(repository, theirs)).then_some(theirs)
}

fn is_on_a_remote(repository: &Repository, commit: Oid) -> bool {
    let Ok(references) = repository.references_glob("refs/remotes/*") else {
        return false;
    };
    let mut tips = references.filter_map(|reference| reference.ok()?.target());
    tips.any(|tip| tip == commit || repository.graph_descendant_of(tip, commit).unwrap_or(false))
}

/// Whether a reflog entry with this message stands for a commit that was made here.
fn makes_a_commit(message: &str) -> bool {
    let command = message.split(": ").next().unwrap_or_default();
    ["commit", "commit (amend)", "cherry-pick", "revert", "am"].contains(&command)
        || ["(pick)", "(reword)", "(squash)", "(fixup)", "(continue)"]
            .iter()
            .any(|step| command.ends_with(step))
}

/// By path in the repository. `None` for a file that was deleted.
type Blobs = HashMap<String, Option<Oid>>;

/// What `theirs` changed since it parted from `ours`. Work that was made here, pushed and pulled again is left out.
fn brought(
    repository: &Repository,
    ours: Oid,
    theirs: Oid,
    own: &HashSet<Oid>,
) -> Result<Blobs, git2::Error> {
    let mut blobs = changed_between(repository, repository.merge_base(ours, theirs)?, theirs)?;
    let mut incoming = repository.revwalk()?;
    incoming.push(theirs)?;
    incoming.hide(ours)?;
    for commit in incoming.flatten().filter(|commit| own.contains(commit)) {
        let touched = changed_between(
            repository,
            repository.find_commit(commit)?.parent_id(0)?,
            commit,
        )?;
        blobs.retain(|path, _| !touched.contains_key(path));
    }
    Ok(blobs)
}

fn changed_between(repository: &Repository, old: Oid, new: Oid) -> Result<Blobs, git2::Error> {
    let old = repository.find_commit(old)?.tree()?;
    let new = repository.find_commit(new)?.tree()?;
    let diff = repository.diff_tree_to_tree(Some(&old), Some(&new), None)?;
    let mut blobs = Blobs::new();
    for delta in diff.deltas() {
        let file = delta.new_file();
        if let Some(path) = file.path_bytes() {
            let blob = file.exists().then(|| file.id());
            blobs.insert(names::from_bytes(path), blob);
        }
    }
    Ok(blobs)
}
