//! How two snapshots differ.

use std::sync::Arc;

use kah_proto::ChangeKind;

use super::{Folder, Snapshot, join};

/// The files that differ, sorted by path. A folder without files does not count.
pub fn changes(before: &Snapshot, after: &Snapshot) -> Vec<(String, ChangeKind)> {
    let mut changes = Vec::new();
    for (path, old_folder) in &before.folders {
        let new_folder = after.folders.get(path);
        if is_shared(old_folder, new_folder) {
            continue;
        }
        for old in &old_folder.files {
            let change = match new_folder.and_then(|folder| folder.file(&old.name)) {
                None => ChangeKind::Deleted,
                Some(new) if new.kind != old.kind || new.sha256 != old.sha256 => {
                    ChangeKind::Modified
                }
                Some(new) if new.mode != old.mode => ChangeKind::Mode,
                Some(_) => continue,
            };
            changes.push((join(path, &old.name), change));
        }
    }
    for (path, new_folder) in &after.folders {
        let old_folder = before.folders.get(path);
        if is_shared(new_folder, old_folder) {
            continue;
        }
        for new in &new_folder.files {
            let old = old_folder.and_then(|folder| folder.file(&new.name));
            if old.is_none() {
                changes.push((join(path, &new.name), ChangeKind::Added));
            }
        }
    }
    changes.sort_unstable();
    changes
}

/// A scan shares each unchanged folder with the last snapshot, so such a folder needs no comparing.
fn is_shared(folder: &Arc<Folder>, other: Option<&Arc<Folder>>) -> bool {
    other.is_some_and(|other| Arc::ptr_eq(folder, other))
}

/// How new ignore rules change what Git would commit. Both snapshots are of the present tree.
pub fn changes_by_rules(as_recorded: &Snapshot, afresh: &Snapshot) -> Vec<(String, ChangeKind)> {
    let mut found = Vec::new();
    for (path, change) in changes(as_recorded, afresh) {
        let change = match change {
            ChangeKind::Added if as_recorded.hides(&path) => ChangeKind::NoLongerIgnored,
            ChangeKind::Deleted if afresh.hides(&path) => ChangeKind::Ignored,
            // The file is still there. An exemption leaves it out.
            ChangeKind::Deleted => continue,
            other => other,
        };
        found.push((path, change));
    }
    found
}

/// The submodules and nested repositories for which Git would record another commit.
pub fn moved_repositories(before: &Snapshot, after: &Snapshot) -> Vec<(String, ChangeKind)> {
    let mut moved = Vec::new();
    for (path, folder) in &after.folders {
        let Some(head) = &folder.head else {
            continue;
        };
        let old_folder = before.folders.get(path);
        let change = match before.head_at(path) {
            Some(old_head) if old_head == head => continue,
            Some(_) => ChangeKind::Modified,
            // A record of format 1 has the repository, but not its commit.
            None if old_folder.is_some_and(|old| old.rules.repository) => continue,
            None => ChangeKind::Added,
        };
        moved.push((path.clone(), change));
    }
    for (path, folder) in &before.folders {
        if folder.head.is_some() && after.head_at(path).is_none() {
            moved.push((path.clone(), ChangeKind::Deleted));
        }
    }
    moved
}
