//! What a task keeps of the list of changed files. The whole list and the diff are files beside `task.json`.

use std::collections::BTreeMap;

use kah_proto::{Change, CodeChanges, Flag, Origin, State, sha256_hex};
use serde::{Deserialize, Serialize};

use super::{Task, flags, task_folder};

/// How many changed files a prompt names.
const NAMED_FILES: usize = 20;

/// What the daemon itself saw change since the baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Implementation {
    /// The number of the event that stored it, which names its files.
    pub version: usize,
    /// Of each of its files, by extension.
    pub sha256: BTreeMap<String, String>,
    /// The same for two lists of the same paths.
    pub paths_sha256: String,
    pub file_count: usize,
    pub unplanned_count: usize,
    pub by_checks_count: usize,
    /// The first few of each, for prompts.
    pub files: Vec<String>,
    pub unplanned: Vec<String>,
    pub by_checks: Vec<String>,
    pub flags: Vec<Flag>,
}

impl Implementation {
    /// For the step that `task` is about to take. The store fills in `sha256`.
    pub fn summarise(task: &Task, changes: &CodeChanges, is_part_of_a_repository: bool) -> Self {
        let mut files: Vec<_> = changes.files.iter().collect();
        files.sort_by_key(|file| (file.origin.is_some(), !file.in_design));
        let is_by_checks =
            |file: &&Change| file.origin.is_some_and(|origin| origin != Origin::Pulled);
        let by_checks: Vec<_> = files.iter().copied().filter(is_by_checks).collect();
        let unplanned: Vec<_> = files
            .iter()
            .copied()
            .filter(|file| file.is_unplanned())
            .collect();
        let named = |files: &[&Change]| {
            files
                .iter()
                .take(NAMED_FILES)
                .map(|file| file.path.clone())
                .collect()
        };
        let paths: Vec<_> = changes
            .files
            .iter()
            .map(|file| (&file.path, &file.renamed_from))
            .collect();
        Self {
            version: task.events.len() + 1,
            sha256: BTreeMap::new(),
            paths_sha256: sha256_hex(serde_json::to_vec(&paths).expect("paths are strings")),
            file_count: files.len(),
            unplanned_count: unplanned.len(),
            by_checks_count: by_checks.len(),
            files: named(&files),
            unplanned: named(&unplanned),
            by_checks: named(&by_checks),
            flags: flags::of_changes(
                changes,
                !task.planned_files().is_empty(),
                is_part_of_a_repository,
            ),
        }
    }

    /// Relative to `.bridge/`.
    pub fn file(&self, task: &str, extension: &str) -> String {
        format!(
            "{}/implementation-{}.{extension}",
            task_folder(task),
            self.version
        )
    }
}

impl Task {
    /// The round of implementation that the diff of this version belongs to.
    pub fn round_of(&self, version: usize) -> usize {
        let so_far = self.events.iter().take(version);
        so_far
            .filter(|event| {
                event.to == State::Implementing && event.from != Some(State::Implementing)
            })
            .count()
    }
}
