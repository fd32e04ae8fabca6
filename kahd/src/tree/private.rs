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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Private {
    /// A folder's path ends with `/`, and stands for all that is in it.
    paths: BTreeSet<String>,
    /// Planned paths in such a folder that did not exist before the work.
    still_to_come: BTreeSet<String>,
    /// By what a move leaves as it is, the path that each had.
    by_identity: BTreeMap<u64, String>,
    /// The rules of the project's root at the start, for the places that no scan enters.
    root_rules: Option<Rules>,
}

impl Private {
    pub fn contains(&self, path: &str) -> bool {
        let is_in_private_folder =
            || folders_of(path).any(|folder| self.paths.contains(&path[..=folder.len()]));
        let is_new = || {
            folders_of(path)
                .chain([path])
                .any(|place| self.still_to_come.contains(place))
        };
        self.paths.contains(path) || (is_in_private_folder() && !is_new())
    }

    fn root_rules_ignore(&self, path: &str) -> bool {
        let Some(chain) = self
            .root_rules
            .as_ref()
            .and_then(|rules| Chain::extend(None, "", rules))
        else {
            return false;
        };
        folders_of(path).any(|folder| chain.ignores(folder, true)) || chain.ignores(path, false)
    }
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
                private.by_identity.extend(
                    self.identity(&path)
                        .map(|identity| (identity, path.clone())),
                );
                private.paths.insert(path);
            }
        }
        let is_absent = |path: &&String| names::under(&self.root, path).symlink_metadata().is_err();
        private.still_to_come = planned
            .fixed_starts()
            .iter()
            .filter(is_absent)
            .cloned()
            .collect();
        Ok(())
    }

    /// The private paths that have gone, or that the user has committed.
    fn no_longer_secret(&self, snapshot: &Snapshot) -> BTreeSet<String> {
        let mut blobs = Blobs::new(&self.root);
        let mut committed = BTreeMap::new();
        let is_released = |path: &&String| {
            if !snapshot.has(path) {
                return names::under(&self.root, path).symlink_metadata().is_err();
            }
            let (folder, name) = split(path);
            let look_up = || {
                blobs
                    .committed_in(snapshot.repository_of(path), folder)
                    .unwrap_or_default()
            };
            committed
                .entry(folder.to_owned())
                .or_insert_with(look_up)
                .contains_key(name)
        };
        snapshot
            .header
            .private
            .iter()
            .flat_map(|private| &private.paths)
            .filter(is_released)
            .cloned()
            .collect()
    }

    /// Makes private what is a private file or folder under a new name, as after `git mv` of the folder around it.
    pub fn follow_private_moves(&self, snapshot: &mut Snapshot) {
        let mut candidates = BTreeSet::new();
        // The content of all other files was there before, and is kept.
        for (folder, file) in snapshot
            .files()
            .filter(|(_, file)| file.source == Source::NotKept)
        {
            let path = join(folder, &file.name);
            candidates.extend(folders_of(&path).map(|folder| format!("{folder}/")));
            candidates.insert(path);
        }
        candidates.retain(|path| self.earlier_private_name(snapshot, path).is_some());
        if let Some(private) = snapshot
            .header
            .private
            .as_mut()
            .filter(|_| !candidates.is_empty())
        {
            Arc::make_mut(private).paths.extend(candidates);
        }
    }

    fn earlier_private_name<'a>(&self, record: &'a Snapshot, path: &str) -> Option<&'a str> {
        let known = &record
            .header
            .private
            .as_ref()
            .filter(|private| !private.by_identity.is_empty())?
            .by_identity;
        known
            .get(&self.identity(path)?)
            .map(String::as_str)
            .filter(|earlier| *earlier != path)
    }

    /// The private file or folder that was moved to `path`, or to a folder that leads to it.
    pub(super) fn private_moved_to<'a>(&self, record: &'a Snapshot, path: &str) -> Option<&'a str> {
        let folders = folders_of(path).map(|folder| &path[..=folder.len()]);
        folders
            .chain([path])
            .find_map(|place| self.earlier_private_name(record, place))
    }

    /// Whether the file at `path` must not be attached, although Git may not ignore it now.
    pub fn was_ignored(&self, record: &Snapshot, path: &str) -> bool {
        let Some(private) = &record.header.private else {
            return false;
        };
        let was_out_of_view = !record.has_folder_of(path) && private.root_rules_ignore(path);
        private.contains(path) || was_out_of_view || self.private_moved_to(record, path).is_some()
    }

    /// A file's number is soon given to another, so its time of birth must agree too, or else its size and write time.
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
