//! Deciding which names in a folder belong in the snapshot.

use std::io;

use kah_proto::BRIDGE_DIR;

use super::{RulesFrom, Visit, Walk, is_out_of_reach};
use crate::tree::exemptions::Treatment;
use crate::tree::os::Directory;
use crate::tree::{Folder, Kind, Status, join};

/// A file that belongs in the snapshot, and has not been read yet.
pub struct Entry {
    pub name: String,
    pub status: Status,
    pub exempt: bool,
}

impl Walk<'_> {
    /// Returns the files to record. Subfolders, hidden names and left-out names go into `folder`.
    /// `names` must be sorted.
    pub(super) fn select(
        &self,
        directory: &Directory,
        names: Vec<String>,
        visit: &Visit,
        folder: &mut Folder,
    ) -> io::Result<Vec<Entry>> {
        let recorded = match self.rules_from {
            RulesFrom::LastSnapshot => self.last.folders.get(&visit.path),
            RulesFrom::Tree => None,
        };
        let mut entries = Vec::new();
        for name in names {
            let status = match directory.status(&name) {
                Ok(status) => status,
                Err(error) if is_out_of_reach(&error) => continue,
                Err(error) => return Err(error),
            };
            let path = join(&visit.path, &name);
            if status.kind == Kind::Special || name == ".git" || path == BRIDGE_DIR {
                continue;
            }
            let is_folder = status.kind == Kind::Folder;

            // Under the rules of a snapshot, each file that it has stays in view.
            if !is_folder
                && let Some(recorded) = recorded
                && let Some(file) = recorded.file(&name)
            {
                let exempt = file.exempt;
                entries.push(Entry {
                    name,
                    status,
                    exempt,
                });
                continue;
            }

            let is_ignored = folder.rules.ignored || visit.ignores(&path, is_folder);
            if is_ignored && !visit.is_tracked(&name, &mut folder.rules.tracked)? {
                let hidden = if is_folder { name + "/" } else { name };
                folder.hidden.push(hidden);
                continue;
            }

            let treatment = if is_folder {
                self.exemptions.of_folder(&path)
            } else {
                self.exemptions.of_file(&path, status.size == 0)
            };
            let is_left_out = treatment != Treatment::Counts
                && !visit.is_tracked(&name, &mut folder.rules.tracked_exemptions)?;
            if is_left_out {
                // Writing to a placeholder does not change the folder's stamp. So the folder gets
                // none, and the next scan looks at the file again.
                if treatment == Treatment::EmptyPlaceholder {
                    folder.stamp = None;
                }
                folder.left_out.push(name);
            } else if is_folder {
                folder.folders.push(name);
            } else {
                let exempt = treatment == Treatment::SetAside;
                entries.push(Entry {
                    name,
                    status,
                    exempt,
                });
            }
        }
        // The added `/` can change the order.
        folder.hidden.sort_unstable();
        Ok(entries)
    }
}

impl Visit {
    fn ignores(&self, path: &str, is_folder: bool) -> bool {
        match &self.chain {
            Some(chain) => chain.ignores(path, is_folder),
            None => false,
        }
    }

    /// Whether Git tracks `name`, or anything below it. `known` is the sorted list of such names.
    /// A new one is added, so that a later scan under these rules does not need Git's index.
    fn is_tracked(&self, name: &str, known: &mut Vec<String>) -> io::Result<bool> {
        let Err(index) = known.binary_search_by(|other| other.as_str().cmp(name)) else {
            return Ok(true);
        };
        let Some(checkout) = &self.checkout else {
            return Ok(false);
        };
        let is_tracked = checkout.tracks(&join(&self.path, name))?;
        if is_tracked {
            known.insert(index, name.into());
        }
        Ok(is_tracked)
    }

    /// Whether Git's index still gives the answers that `last` was made with. `git add -f` and
    /// `git rm --cached` change what counts, and touch nothing in the folder.
    pub(super) fn tracks_as_in(&self, last: &Folder) -> io::Result<bool> {
        let Some(checkout) = &self.checkout else {
            return Ok(true);
        };
        let tracks = |name: &str| checkout.tracks(&join(&self.path, name.trim_end_matches('/')));
        let rules = &last.rules;
        for name in rules.tracked.iter().chain(&rules.tracked_exemptions) {
            if !tracks(name)? {
                return Ok(false);
            }
        }
        for name in last.hidden.iter().chain(&last.left_out) {
            if tracks(name)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
