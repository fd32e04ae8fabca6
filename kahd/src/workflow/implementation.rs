//! What a task keeps of the list of changed files. The whole list and the diff are files beside `task.json`.

use std::collections::BTreeMap;

use kah_proto::{Change, CodeChanges, Flag, Origin, SomePaths, State, sha256_hex};

use super::{Event, Task, flags, task_folder};

/// What the daemon itself saw change since the baseline.
#[derive(Clone, Debug, PartialEq)]
pub struct Implementation {
    /// The number of the event that stored it, which names its files.
    pub version: usize,
    /// Of each of its files, by extension.
    pub sha256: BTreeMap<String, String>,
    /// The same for two lists of the same paths.
    pub paths_sha256: String,
    pub files: SomePaths,
    pub unplanned: SomePaths,
    /// The files that a run of the checks wrote.
    pub by_checks: SomePaths,
    pub flags: Vec<Flag>,
}

impl Implementation {
    /// For the step that `task` is about to take. The store fills in `sha256`.
    pub fn summarise(task: &Task, changes: &CodeChanges, is_part_of_a_repository: bool) -> Self {
        // Only the first few are named, so the implementer's own planned work comes first.
        let mut files: Vec<_> = changes.files.iter().collect();
        files.sort_by_key(|file| (file.origin.is_some(), !file.in_design));
        let paths_of = |is_wanted: fn(&Change) -> bool| {
            let wanted = files.iter().filter(|file| is_wanted(file));
            let paths: Vec<_> = wanted.map(|file| &file.path).collect();
            SomePaths::of(paths.into_iter())
        };

        let mut paths = Vec::new();
        for file in &changes.files {
            paths.push((&file.path, &file.renamed_from));
        }
        let has_plan = !task.planned_files().is_empty();
        Self {
            version: task.events.len() + 1,
            sha256: BTreeMap::new(),
            paths_sha256: sha256_hex(serde_json::json!(paths).to_string()),
            files: paths_of(|_| true),
            unplanned: paths_of(Change::is_unplanned),
            by_checks: paths_of(is_written_by_checks),
            flags: flags::of_changes(changes, has_plan, is_part_of_a_repository),
        }
    }

    /// Relative to `.bridge/`.
    pub fn file(&self, task: &str, extension: &str) -> String {
        let folder = task_folder(task);
        format!("{folder}/implementation-{}.{extension}", self.version)
    }
}

fn is_written_by_checks(file: &Change) -> bool {
    file.origin.is_some_and(|origin| origin != Origin::Pulled)
}

impl Task {
    /// The round of implementation that the diff of this version belongs to.
    pub fn round_of(&self, version: usize) -> usize {
        let begins_round = |event: &&Event| {
            event.to == State::Implementing && event.from != Some(State::Implementing)
        };
        let so_far = self.events.iter().take(version);
        so_far.filter(begins_round).count()
    }
}
