//! How two snapshots differ.

use std::sync::Arc;

use kah_proto::ChangeKind;

use super::{Snapshot, folders_of, join};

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
                Some(new) if (new.kind, new.sha256) != (old.kind, old.sha256) => ChangeKind::Modified,
                Some(new) if new.mode != old.mode => ChangeKind::Mode,
                Some(_) => continue,
            };
            changes.push((join(path, &old.name), change));
        }
    }
    for (path, new_folder) in &after.folders {
        let old_folder = before.folders.get(path);
        if old_folder.is_none_or(|old_folder| !Arc::ptr_eq(old_folder, new_folder)) {
            let added = new_folder.files.iter().filter(|new| old_folder.and_then(|old| old.file(&new.name)).is_none());
            changes.extend(added.map(|new| (join(path, &new.name), ChangeKind::Added)));
        }
    }
    changes.sort_unstable();
    changes
}

/// The outermost folder of `path` that `before` lacks, or else `path` itself.
pub fn topmost_new<'a>(before: &Snapshot, path: &'a str) -> &'a str {
    folders_of(path).find(|folder| !before.folders.contains_key(*folder)).unwrap_or(path)
}
