//! `task.json` and artifacts. Replacing `task.json` is the commit; all else of a step is written before it.
//!
//! A folder under `active/` marks each unfinished task, so that start-up never lists the finished ones.

use kah_proto::{IoContext, Result, State, limits, sha256_hex};

use super::stored_task::StoredTask;
use super::{Store, damaged, format, found, migration};
use crate::ids::is_task_id;
use crate::workflow::{Artifact, Decision, Task, task_folder};

pub(super) fn active_folder(id: &str) -> String {
    format!("active/{id}")
}

/// Tells a `task.json` that has gone missing from one that a crash kept from being written.
fn committed_mark(id: &str) -> String {
    format!("{}/committed", active_folder(id))
}

fn task_file(id: &str) -> String {
    format!("{}/task.json", task_folder(id))
}

pub struct LoadedTask {
    pub task: Task,
    /// False where something other than this user's daemon wrote the file.
    pub sealed: bool,
}

impl Store {
    pub fn task_ids(&self) -> Result<Vec<String>> {
        self.task_ids_in("tasks")
    }

    pub fn active_task_ids(&self) -> Result<Vec<String>> {
        self.task_ids_in("active")
    }

    fn task_ids_in(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = self.list(folder)?;
        names.retain(|name| is_task_id(name));
        Ok(names)
    }

    /// `None` if the task was never committed.
    pub fn load_task(&self, id: &str) -> Result<Option<LoadedTask>> {
        let path = task_file(id);
        let Some(mut json) = self.read_json(&path, format::TASK)? else {
            return match self.read(&committed_mark(id))? {
                Some(_) => Err(damaged(&path, "it is missing")),
                None => Ok(None),
            };
        };
        let sealed = self.secret.verifies("task", &json);
        if json["format"] == 1 {
            migration::task_from_format_1(&mut json);
        }
        let stored: StoredTask =
            serde_json::from_value(json).map_err(|error| damaged(&path, error))?;
        let task = stored.into_task(sealed);
        if task.id != id || !is_sound(&task) {
            return Err(damaged(&path, "its id, slot or history is wrong"));
        }
        Ok(Some(LoadedTask { task, sealed }))
    }

    /// `before` is the task as it is on disk now, if it is.
    pub fn commit(&self, decision: &Decision, before: Option<&Task>) -> Result<()> {
        let task = &decision.task;
        for (artifact, text) in &decision.texts {
            self.write(&artifact.file(&task.id), text.as_bytes())?;
        }
        if task.state().is_active() {
            self.write_copies(task)?;
        }
        if let Err(refusal) = self.write_task(task) {
            // The rename may have happened although a later part of the write failed.
            match before {
                Some(before) => drop(self.write_task(before)),
                None => self.undo(&task_folder(&task.id)),
            }
            if task.state() != State::Cancelled || self.cancel_without_space(task).is_err() {
                return Err(refusal);
            }
        }
        if let Some(before) = before {
            self.discard_replaced_records(before, task);
            if before.state() == State::DesignDraft && task.state() != State::DesignDraft {
                self.discard_draft(&task.id);
            }
        }
        if !task.state().is_active() {
            self.retire(&task.id);
            self.discard_early_diffs(task);
        } else if before.is_none() {
            self.create(&committed_mark(&task.id)).ok();
        }
        Ok(())
    }

    fn discard_replaced_records(&self, before: &Task, task: &Task) {
        for old in before.baseline.iter().chain([&before.record]) {
            if *old != task.record && Some(old) != task.baseline.as_ref() {
                self.discard_record(&task.id, old);
            }
        }
    }

    /// A task without its mark is finished, and removing the mark takes no space. It may free enough for the event.
    fn cancel_without_space(&self, task: &Task) -> std::io::Result<()> {
        found(self.disk.remove(&active_folder(&task.id)))?;
        self.disk.sync_dir("active")?;
        if let Err(refusal) = self.write_task(task) {
            tracing::warn!(task = task.id, %refusal, "the task is cancelled, but its history does not say so");
        }
        Ok(())
    }

    pub fn write_task(&self, task: &Task) -> Result<()> {
        let json = format::TASK.stamped(&StoredTask::of(task.clone()));
        let text = self.secret.sealed("task", json);
        self.write(&task_file(&task.id), text.as_bytes())
    }

    /// Removes a task's mark, and with it the task's records of the tree.
    pub fn retire(&self, id: &str) {
        self.discard(&active_folder(id));
    }

    /// Marks the unfinished tasks of an adopted folder.
    pub(super) fn mark_active_tasks(&self) -> Result<()> {
        for id in self.task_ids()? {
            if let Ok(Some(loaded)) = self.load_task(&id)
                && loaded.task.state().is_active()
            {
                self.create_folders(&active_folder(&id))
                    .cannot(format_args!("mark {id} as active"))?;
            }
        }
        Ok(())
    }

    /// An artifact's present text, empty if its file is gone, and whether that is the text that was submitted.
    pub fn artifact(&self, task: &str, artifact: &Artifact) -> (String, bool) {
        let read = self.read(&artifact.file(task));
        let bytes = read.unwrap_or_default().unwrap_or_default();
        let is_intact = sha256_hex(&bytes) == artifact.sha256;
        (String::from_utf8_lossy(&bytes).into_owned(), is_intact)
    }

    /// `None` unless the file has the text that was submitted.
    pub fn intact_artifact(&self, task: &str, artifact: &Artifact) -> Option<String> {
        let (text, is_intact) = self.artifact(task, artifact);
        is_intact.then_some(text)
    }
}

/// Whether the rules can work on a task that anyone may have edited. They count versions on, for one.
fn is_sound(task: &Task) -> bool {
    let mut versions = vec![task.design_version()];
    versions.extend(task.artifacts().map(|artifact| artifact.version));
    versions.extend(task.events.iter().map(|event| event.design_version));
    versions.iter().all(|&version| version <= u32::MAX / 2)
        && !task.events.is_empty()
        && limits::slot_name(&task.slot).is_ok()
}
