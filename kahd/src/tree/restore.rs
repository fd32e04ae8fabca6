//! Putting the tree back as a record has it.
//!
//! [`Restore::plan`] decides what can be undone. [`Restore::run`] then:
//! 1. makes a safety copy of each file that it will touch, and waits until that is on the disk;
//! 2. removes the added files;
//! 3. writes the recorded content of the others.
//!
//! A file is removed only while it equals its safety copy. So a restore loses nothing if it stops
//! at any point, and it can be run again.

mod files;
mod plan;
#[cfg(all(test, unix))]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use kah_proto::{ChangeKind, IoContext, Result, Unrestorable};

use super::contents::Contents;
use super::{Kind, Snapshot, Vault, folders_of, names};
use files::{Files, Found};

/// The changes that can be undone, and those that cannot.
#[derive(Default)]
pub struct Restore {
    pub changes: Vec<(String, ChangeKind)>,
    pub skipped: Vec<Unrestorable>,
}

impl Restore {
    /// Makes the safety copy in the new folder `safety`, then restores. `go_on` is called between
    /// any two writes, and an error from it stops the restore.
    pub fn run(
        &self,
        root: &Path,
        record: &Snapshot,
        vault: &dyn Vault,
        safety: &Path,
        go_on: &dyn Fn() -> io::Result<()>,
    ) -> Result<()> {
        let tree = Files::open(root).cannot("open the project")?;
        let saved = self
            .save(&tree, safety, go_on)
            .cannot(format_args!("make a safety copy in {}", safety.display()))?;
        let writer = Writer {
            tree,
            saved,
            record,
            go_on,
        };

        for (path, change) in &self.changes {
            if *change == ChangeKind::Added {
                let removed = writer.remove(path);
                removed.cannot(format_args!("remove {}", names::shown(path)))?;
                writer.remove_new_folders_above(path);
            }
        }

        let mut contents = Contents::new(root, vault);
        let mut written = Vec::new();
        for (path, change) in &self.changes {
            let restored = writer.put_back(&mut contents, path, *change);
            restored.cannot(format_args!("restore {}", names::shown(path)))?;
            if *change != ChangeKind::Added {
                written.push(path.as_str());
            }
        }
        writer.tree.sync(&written).cannot("sync the restored files")
    }

    /// Makes the safety copy. Returns what it holds, as read back from it.
    fn save(
        &self,
        tree: &Files,
        safety: &Path,
        go_on: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<BTreeMap<&str, Found>> {
        let copy = Files::create(safety)?;
        let mut saved = BTreeMap::new();
        for (path, _) in &self.changes {
            go_on()?;
            // Where letter case does not count, two of the paths can name one file.
            let is_copied = match copy.find(path)? {
                Some(copied) => tree.find(path).is_ok_and(|found| found == Some(copied)),
                None => false,
            };
            if !is_copied && !tree.copy_to(&copy, path)? {
                continue;
            }
            if let Some(copied) = copy.find(path)? {
                saved.insert(path.as_str(), copied);
            }
        }
        let paths: Vec<_> = saved.keys().copied().collect();
        copy.sync(&paths)?;
        Ok(saved)
    }
}

/// Changes the tree, after the safety copy has been made.
struct Writer<'a> {
    tree: Files,
    /// What the safety copy holds, by path.
    saved: BTreeMap<&'a str, Found>,
    record: &'a Snapshot,
    go_on: &'a dyn Fn() -> io::Result<()>,
}

impl Writer<'_> {
    /// Removes what is at `path`, but only if the safety copy has the same.
    fn remove(&self, path: &str) -> io::Result<()> {
        (self.go_on)()?;
        let Some(found) = self.tree.find(path)? else {
            return Ok(());
        };
        if self.saved.get(path) != Some(&found) {
            return Err(io::Error::other(
                "it has changed since the safety copy was made",
            ));
        }
        self.tree.remove(path)
    }

    /// Removes the folders above `path` that are empty and are not in the record.
    fn remove_new_folders_above(&self, path: &str) {
        for folder in folders_of(path).rev() {
            let is_recorded = self.record.folders.contains_key(folder);
            if is_recorded || self.tree.remove_empty_folder(folder).is_err() {
                break;
            }
        }
    }

    /// Makes `path` as the record has it. Does nothing if the record has no such file.
    fn put_back(&self, contents: &mut Contents, path: &str, change: ChangeKind) -> io::Result<()> {
        let Some(file) = self.record.file(path) else {
            return Ok(());
        };
        if change == ChangeKind::Mode {
            (self.go_on)()?;
            return self.tree.set_mode(path, file.mode);
        }
        let Some(content) = contents.of(self.record, path) else {
            return Err(io::Error::other("its recorded content has gone"));
        };
        // The file is removed and made again, so that nothing is written through a hard link.
        self.tree.remove_empty_folders(path)?;
        self.remove(path)?;
        (self.go_on)()?;
        let folder_mode = |folder: &str| match self.record.folders.get(folder) {
            Some(recorded) => recorded.mode,
            None => 0o755,
        };
        if file.kind == Kind::Link {
            self.tree.create_link(path, &content, &folder_mode)
        } else {
            self.tree
                .create_file(path, &mut &content[..], file.mode, &folder_mode)
        }
    }
}
