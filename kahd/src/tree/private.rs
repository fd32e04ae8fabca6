//! Files that Git ignored before the work began. They may hold secrets, whatever the rules say later, so their content
//! is never copied, shown or attached.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use kah_proto::Result;
use serde::{Deserialize, Serialize};

use super::contents::status_at;
use super::git::Blobs;
use super::rules::{Chain, Rules};
use super::{Snapshot, Source, Workspace, folders_of, join, names, split};
use crate::globs::Globs;

/// The private paths of a task. Each record hands them on to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Private {
    /// A folder's path ends with `/`, and stands for all that is in it.
    paths: BTreeSet<String>,
    /// Planned paths in such a folder that did not exist before the work.
    still_to_come: BTreeSet<String>,
    /// The path that each had, by its `identity`. With this a file is known after a move.
    by_identity: BTreeMap<u64, String>,
    /// The rules of the project's root at the start, for the places that no scan enters.
    root_rules: Option<Rules>,
}

impl Private {
    pub fn contains(&self, path: &str) -> bool {
        if self.paths.contains(path) {
            return true;
        }
        if !folders_with_slash(path).any(|folder| self.paths.contains(folder)) {
            return false;
        }
        let mut with_folders = folders_of(path).chain([path]);
        !with_folders.any(|path| self.still_to_come.contains(path))
    }

    fn root_rules_ignore(&self, path: &str) -> bool {
        let Some(rules) = &self.root_rules else {
            return false;
        };
        let Some(chain) = Chain::extend(None, "", rules) else {
            return false;
        };
        folders_of(path).any(|folder| chain.ignores(folder, true)) || chain.ignores(path, false)
    }
}

/// The folders that lead to `path`, each with a `/` at its end.
fn folders_with_slash(path: &str) -> impl Iterator<Item = &str> {
    folders_of(path).map(|folder| &path[..=folder.len()])
}

impl Workspace {
    /// Makes all that `hiding`'s rules hide private in `snapshot`.
    pub fn make_private(&self, hiding: &Snapshot, snapshot: &mut Snapshot) -> Result<()> {
        let planned = Globs::new(&snapshot.header.planned)?;
        let released = self.no_longer_secret(snapshot);
        let private = Arc::make_mut(snapshot.header.private.get_or_insert_default());
        private.paths.retain(|path| !released.contains(path));
        if private.root_rules.is_none() {
            private.root_rules = hiding.folders.get("").map(|root| root.rules.clone());
        }
        for hidden in hiding.hidden() {
            let paths = if private.contains(&hidden) {
                vec![hidden]
            } else {
                self.files_at(hidden)
            };
            for path in paths {
                if let Some(identity) = self.identity(&path) {
                    private.by_identity.insert(identity, path.clone());
                }
                private.paths.insert(path);
            }
        }
        private.still_to_come.clear();
        for start in planned.fixed_starts() {
            if self.is_absent(start) {
                private.still_to_come.insert(start.clone());
            }
        }
        Ok(())
    }

    fn is_absent(&self, path: &str) -> bool {
        names::under(&self.root, path).symlink_metadata().is_err()
    }

    /// The private paths that have gone, or that the user has committed.
    fn no_longer_secret(&self, snapshot: &Snapshot) -> BTreeSet<String> {
        let mut released = BTreeSet::new();
        let Some(private) = &snapshot.header.private else {
            return released;
        };
        let mut blobs = Blobs::new(&self.root);
        let mut committed_by_folder = BTreeMap::new();
        for path in &private.paths {
            let is_released = if snapshot.has(path) {
                let (folder, name) = split(path);
                let committed = committed_by_folder.entry(folder).or_insert_with(|| {
                    let repository = snapshot.repository_of(path);
                    blobs.committed_in(repository, folder).unwrap_or_default()
                });
                committed.contains_key(name)
            } else {
                self.is_absent(path)
            };
            if is_released {
                released.insert(path.clone());
            }
        }
        released
    }

    /// Keeps a private file or folder private under a new name, as after `git mv` of its folder.
    pub fn follow_private_moves(&self, snapshot: &mut Snapshot) {
        let mut moved = BTreeSet::new();
        for (folder, file) in snapshot.files() {
            // Content that is kept was in view before, so it is not from a private file.
            if file.source != Source::NotKept {
                continue;
            }
            let path = join(folder, &file.name);
            moved.extend(folders_with_slash(&path).map(String::from));
            moved.insert(path);
        }
        moved.retain(|path| self.earlier_private_name(snapshot, path).is_some());
        if !moved.is_empty()
            && let Some(private) = &mut snapshot.header.private
        {
            Arc::make_mut(private).paths.extend(moved);
        }
    }

    /// The private path that was moved to exactly `path`.
    fn earlier_private_name<'a>(&self, record: &'a Snapshot, path: &str) -> Option<&'a str> {
        let known = &record.header.private.as_ref()?.by_identity;
        if known.is_empty() {
            return None;
        }
        let earlier = known.get(&self.identity(path)?)?;
        if earlier == path { None } else { Some(earlier) }
    }

    /// The private file or folder that was moved to `path`, or to a folder that leads to it.
    pub(super) fn private_moved_to<'a>(&self, record: &'a Snapshot, path: &str) -> Option<&'a str> {
        let mut with_folders = folders_with_slash(path).chain([path]);
        with_folders.find_map(|path| self.earlier_private_name(record, path))
    }

    /// Whether the file at `path` must not be attached, although Git may not ignore it now.
    pub fn was_ignored(&self, record: &Snapshot, path: &str) -> bool {
        let Some(private) = &record.header.private else {
            return false;
        };
        let was_out_of_view = !record.has_folder_of(path) && private.root_rules_ignore(path);
        private.contains(path) || was_out_of_view || self.private_moved_to(record, path).is_some()
    }

    /// A number for the file at `path` that stays the same when the file is moved. The system soon
    /// reuses an inode number, so the creation time is a part of it, or else the size and write time.
    fn identity(&self, path: &str) -> Option<u64> {
        let status = status_at(&self.root, path.trim_end_matches('/')).ok()?;
        let born = names::under(&self.root, path)
            .symlink_metadata()
            .and_then(|metadata| metadata.created());
        let mut hasher = DefaultHasher::new();
        match born {
            Ok(born) if status.number != 0 => (status.number, born).hash(&mut hasher),
            // Windows gives no number, and there empty files that were made together would all look alike.
            _ if status.number == 0 && status.size == 0 => return None,
            _ => (status.number, status.size, status.modified).hash(&mut hasher),
        }
        Some(hasher.finish())
    }
}
