//! The files that say what an implementation changed: the list and the patch for agents to read, and the hunks for
//! `kahctl` and the page.

use std::collections::BTreeMap;

use kah_proto::{Change, CodeChanges, Result, patch_text, sha256_hex};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::format::{self, Format};
use super::{Store, damaged, migration};
use crate::workflow::{Implementation, Task, task_folder};

// The extensions of the three files.
const LIST: &str = "json";
const PATCH: &str = "diff";
const HUNKS: &str = "hunks";

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u64,
    files: T,
}

impl Store {
    /// Notes the files' hashes in `seen`.
    pub fn save_implementation(
        &self,
        task: &str,
        seen: &mut Implementation,
        changes: &CodeChanges,
    ) -> Result<()> {
        let list = serde_json::to_string_pretty(&Stored {
            format: format::FILE_LIST.number(),
            files: &changes.files,
        });
        let hunks = serde_json::to_string(&Stored {
            format: format::HUNKS.number(),
            files: &changes.diffs,
        });
        let [list, hunks] =
            [list, hunks].map(|json| json.expect("they have only string keys") + "\n");
        for (extension, text) in [
            (LIST, list),
            (PATCH, patch_text(&changes.diffs)),
            (HUNKS, hunks),
        ] {
            self.write(&seen.file(task, extension), text.as_bytes())?;
            seen.sha256.insert(extension.into(), sha256_hex(text));
        }
        Ok(())
    }

    pub fn load_implementation(
        &self,
        task: &str,
        seen: &Implementation,
        with_diffs: bool,
    ) -> Result<CodeChanges> {
        let files: Vec<Change> = self.intact_json(task, seen, LIST, format::FILE_LIST)?;
        let diffs = if !with_diffs {
            Vec::new()
        } else if seen.sha256.contains_key(HUNKS) {
            self.intact_json(task, seen, HUNKS, format::HUNKS)?
        } else {
            let paths = files.iter().map(|file| file.path.clone());
            migration::diffs_from_format_1(
                paths,
                &String::from_utf8_lossy(&self.intact(task, seen, PATCH)?),
            )
        };
        Ok(CodeChanges { files, diffs })
    }

    /// Reads one of the files. Agents can edit it, so it must still have the hash in `seen`.
    fn intact(&self, task: &str, seen: &Implementation, extension: &str) -> Result<Vec<u8>> {
        let path = seen.file(task, extension);
        let expected = seen.sha256.get(extension);
        match self.read(&path)? {
            Some(bytes) if expected == Some(&sha256_hex(&bytes)) => Ok(bytes),
            _ => Err(damaged(
                &path,
                "it was edited or removed since kah wrote it",
            )),
        }
    }

    fn intact_json<T: DeserializeOwned>(
        &self,
        task: &str,
        seen: &Implementation,
        extension: &str,
        format: Format,
    ) -> Result<T> {
        let path = seen.file(task, extension);
        let stored: Stored<T> = serde_json::from_slice(&self.intact(task, seen, extension)?)
            .map_err(|error| damaged(&path, error))?;
        format.check(&path, Some(stored.format))?;
        Ok(stored.files)
    }

    /// Of a finished task's diffs, keeps the last of each round.
    pub(super) fn discard_early_diffs(&self, task: &Task) {
        let folder = task_folder(&task.id);
        let names = self.list(&folder).unwrap_or_default();
        // A later version is from a step that was refused or was not saved.
        let newest = match &task.implementation {
            Some(seen) => seen.version,
            None => usize::MAX,
        };
        let mut last_of_round = BTreeMap::new();
        for version in names.iter().filter_map(|name| version_of(name)) {
            if version <= newest {
                let last = last_of_round.entry(task.round_of(version)).or_default();
                *last = version.max(*last);
            }
        }
        for name in &names {
            let Some(version) = version_of(name) else {
                continue;
            };
            if last_of_round.get(&task.round_of(version)) != Some(&version) {
                self.discard(&format!("{folder}/{name}"));
            }
        }
    }
}

/// The 3 in `implementation-3.diff`.
fn version_of(name: &str) -> Option<usize> {
    let rest = name.strip_prefix("implementation-")?;
    rest.split('.').next()?.parse().ok()
}
