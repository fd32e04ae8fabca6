//! Putting recorded content back. Nothing is removed before a copy of it is on disk, so it may stop at any point and
//! be run again.

mod place;
#[cfg(all(test, unix))]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::Path;

use kah_proto::{ChangeKind, IoContext, Result, Unrestorable};

use super::contents::Contents;
use super::{Kind, LARGEST_COPY, Snapshot, Source, Vault, Workspace, folders_of, names};
use place::{Found, Place};

/// The changes that can be undone, and those that cannot.
pub struct Restore {
    pub changes: Vec<(String, ChangeKind)>,
    pub skipped: Vec<Unrestorable>,
}

impl Restore {
    /// Keeps those of `changes` whose recorded content can be had, and whose place can be cleared without loss.
    /// `changes` lead from `record` to `now`.
    pub fn plan(
        root: &Path,
        record: &Snapshot,
        now: &Snapshot,
        vault: &dyn Vault,
        changes: Vec<(String, ChangeKind)>,
    ) -> Result<Self> {
        let tree = Place::open(root).cannot("open the project")?;
        let mut contents = Contents::new(root, vault);
        let workspace = Workspace::at(root);
        let mut reasons = BTreeMap::new();
        let mut lost_content = HashMap::new();
        for (path, change) in &changes {
            if let Some(reason) = why_lost(&mut contents, record, path, *change) {
                reasons.insert(path.clone(), reason.to_owned());
                lost_content.insert(record.sha256(path), path.clone());
            }
        }

        let mut plan = Self {
            changes: Vec::new(),
            skipped: Vec::new(),
        };
        let mut removed = BTreeSet::new();
        let (added, others): (Vec<_>, _) = changes
            .into_iter()
            .partition(|(_, change)| *change == ChangeKind::Added);
        for (path, change) in added.into_iter().chain(others) {
            let obstacle = if let Some(reason) = reasons.remove(&path) {
                Some(reason)
            } else if let Some(old_path) = now
                .file(&path)
                .and_then(|file| lost_content.get(&Some(file.sha256)))
            {
                Some(format!(
                    "it has the only copy of {}",
                    names::shown(old_path)
                ))
            } else if let Some(old_path) = workspace.private_moved_to(record, &path) {
                Some(format!(
                    "it is the ignored {} under a new name; move that back",
                    names::shown(old_path)
                ))
            } else if change == ChangeKind::Added
                && now.file(&path).is_some_and(|file| file.size > LARGEST_COPY)
            {
                // It may be a large file that was renamed and then changed.
                Some("files over 64 MiB are left alone".into())
            } else {
                tree.obstacle(&path, &removed)
            };
            if let Some(reason) = obstacle {
                plan.skipped.push(Unrestorable {
                    path: names::shown(&path),
                    reason,
                });
                continue;
            }
            if change == ChangeKind::Added {
                removed.insert(path.clone());
            }
            plan.changes.push((path, change));
        }
        plan.changes.sort();
        Ok(plan)
    }

    /// Copies into the new folder `safety`, then restores. An error from `go_on`, which is asked between any two
    /// writes, ends it.
    pub fn run(
        &self,
        root: &Path,
        record: &Snapshot,
        vault: &dyn Vault,
        safety: &Path,
        go_on: &dyn Fn() -> io::Result<()>,
    ) -> Result<()> {
        let tree = Place::open(root).cannot("open the project")?;
        let saved = self
            .save(&tree, safety, go_on)
            .cannot(format_args!("make a safety copy in {}", safety.display()))?;
        let remove = |path: &str| {
            go_on()?;
            match tree.find(path)? {
                None => Ok(()),
                Some(found) if saved.get(path) == Some(&found) => tree.remove(path),
                Some(_) => Err(io::Error::other(
                    "it has changed since the safety copy was made",
                )),
            }
        };
        for (path, _) in self
            .changes
            .iter()
            .filter(|(_, change)| *change == ChangeKind::Added)
        {
            remove(path).cannot(format_args!("remove {}", names::shown(path)))?;
            let mut new_folders = folders_of(path)
                .rev()
                .take_while(|folder| !record.folders.contains_key(*folder));
            new_folders.all(|folder| tree.remove_empty_folder(folder).is_ok());
        }
        let mut contents = Contents::new(root, vault);
        let folder_mode = |folder: &str| {
            record
                .folders
                .get(folder)
                .map_or(0o755, |folder| folder.mode)
        };
        for (path, change) in &self.changes {
            let Some(file) = record.file(path) else {
                continue;
            };
            let mut put_back = || {
                if *change == ChangeKind::Mode {
                    return go_on().and_then(|()| tree.set_mode(path, file.mode));
                }
                let content = contents
                    .of(record, path)
                    .ok_or_else(|| io::Error::other("its recorded content has gone"))?;
                // Removed and made anew, so that nothing is written through a hard link either.
                tree.remove_empty_folders(path)
                    .and_then(|()| remove(path))
                    .and_then(|()| go_on())?;
                match file.kind {
                    Kind::Link => tree.create_link(path, &content, &folder_mode),
                    _ => tree.create_file(path, &mut &content[..], file.mode, &folder_mode),
                }
            };
            put_back().cannot(format_args!("restore {}", names::shown(path)))?;
        }
        let written = self
            .changes
            .iter()
            .filter(|(_, change)| *change != ChangeKind::Added);
        tree.sync(&Vec::from_iter(written.map(|(path, _)| path.as_str())))
            .cannot("sync the restored files")
    }

    /// Returns what the copy holds, read back from it.
    fn save(
        &self,
        tree: &Place,
        safety: &Path,
        go_on: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<BTreeMap<&str, Found>> {
        let copy = Place::create(safety)?;
        let mut saved = BTreeMap::new();
        for (path, _) in &self.changes {
            go_on()?;
            // Where letter case does not count, two of the paths can name one file.
            let is_there = copy
                .find(path)?
                .is_some_and(|there| tree.find(path).is_ok_and(|found| found == Some(there)));
            if is_there || tree.copy_to(&copy, path)? {
                saved.extend(copy.find(path)?.map(|found| (path.as_str(), found)));
            }
        }
        copy.sync(&Vec::from_iter(saved.keys().copied()))?;
        Ok(saved)
    }
}

/// Why the recorded content of `path` is needed and cannot be had, if that is so.
fn why_lost(
    contents: &mut Contents,
    record: &Snapshot,
    path: &str,
    change: ChangeKind,
) -> Option<&'static str> {
    let file = record.file(path)?;
    if change == ChangeKind::Mode {
        None
    } else if file.size > LARGEST_COPY {
        Some("files over 64 MiB are not kept")
    } else if record.is_private(path) {
        Some("Git ignored it when the task began, so it was never copied")
    } else if contents.of(record, path).is_some() {
        None
    } else if file.source == Source::NotKept {
        Some("it was past `max_record_mib`, so it was not copied")
    } else {
        Some("its recorded content is gone")
    }
}
