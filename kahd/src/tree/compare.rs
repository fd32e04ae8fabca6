//! How two snapshots differ.

use std::sync::Arc;

use kah_proto::ChangeKind;

use super::{Snapshot, join};

/// Sorted by path. A folder without files does not count.
pub fn changes(before: &Snapshot, after: &Snapshot) -> Vec<(String, ChangeKind)> {
    let mut changes = Vec::new();
    for (path, old_folder) in &before.folders {
        let new_folder = after.folders.get(path);
        if new_folder.is_some_and(|new_folder| Arc::ptr_eq(old_folder, new_folder)) {
            continue;
        }
        for old in &old_folder.files {
            let change = match new_folder.and_then(|folder| folder.file(&old.name)) {
                None => ChangeKind::Deleted,
                Some(new) if (new.kind, new.sha256) != (old.kind, old.sha256) => {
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
        if old_folder.is_none_or(|old_folder| !Arc::ptr_eq(old_folder, new_folder)) {
            let added = new_folder
                .files
                .iter()
                .filter(|new| old_folder.and_then(|old| old.file(&new.name)).is_none());
            changes.extend(added.map(|new| (join(path, &new.name), ChangeKind::Added)));
        }
    }
    changes.sort_unstable();
    changes
}

/// How the present rules change what Git would commit. Both snapshots are of the present tree.
pub fn changes_by_rules(as_recorded: &Snapshot, afresh: &Snapshot) -> Vec<(String, ChangeKind)> {
    let by_rule = |(path, change): (String, ChangeKind)| match change {
        ChangeKind::Added if as_recorded.hides(&path) => Some((path, ChangeKind::NoLongerIgnored)),
        ChangeKind::Deleted => afresh.hides(&path).then_some((path, ChangeKind::Ignored)),
        _ => Some((path, change)),
    };
    changes(as_recorded, afresh)
        .into_iter()
        .filter_map(by_rule)
        .collect()
}

/// The submodules and nested repositories for which Git would commit another pointer.
pub fn moved_repositories(before: &Snapshot, after: &Snapshot) -> Vec<(String, ChangeKind)> {
    let mut moved = Vec::new();
    let head = |snapshot: &'_ Snapshot, path: &str| snapshot.folders.get(path)?.head.clone();
    for (path, folder) in after
        .folders
        .iter()
        .filter(|(_, folder)| folder.head.is_some())
    {
        // A record of format 1 has the repository, but not its commit.
        let is_unknown = before
            .folders
            .get(path)
            .is_some_and(|old| old.rules.repository && old.head.is_none());
        match head(before, path) {
            None if !is_unknown => moved.push((path.clone(), ChangeKind::Added)),
            old if old.is_some() && old != folder.head => {
                moved.push((path.clone(), ChangeKind::Modified))
            }
            _ => {}
        }
    }
    let gone = before
        .folders
        .iter()
        .filter(|(path, old)| old.head.is_some() && head(after, path).is_none());
    moved.extend(gone.map(|(path, _)| (path.clone(), ChangeKind::Deleted)));
    moved
}
