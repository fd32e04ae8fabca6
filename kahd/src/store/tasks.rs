//! `task.json` and artifacts. Replacing `task.json` is the commit; all else of a step is written before it.
//!
//! A folder under `active/` marks each unfinished task, so that start-up never lists the finished ones.

use kah_proto::{IoContext, Result, State, sha256_hex};

use super::{Store, damaged, format, found, migration};
use crate::ids::is_task_id;
use crate::workflow::{Artifact, Decision, Task, checks_script, script_file, task_folder};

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
        Ok(self
            .list("tasks")?
            .into_iter()
            .filter(|name| is_task_id(name))
            .collect())
    }

    pub fn active_task_ids(&self) -> Result<Vec<String>> {
        Ok(self
            .list("active")?
            .into_iter()
            .filter(|name| is_task_id(name))
            .collect())
    }

    pub fn load_task(&self, id: &str) -> Result<Option<LoadedTask>> {
        let path = task_file(id);
        let Some(mut json) = self.read_json(&path, format::TASK)? else {
            return self
                .read(&committed_mark(id))?
                .map_or(Ok(None), |_| Err(damaged(&path, "it is missing")));
        };
        let sealed = self.secret.verifies("task", &json);
        if json["format"] == 1 {
            migration::task_from_format_1(&mut json);
        }
        let task: Task = serde_json::from_value(json).map_err(|error| damaged(&path, error))?;
        let versions = task
            .artifacts()
            .map(|artifact| artifact.version)
            .chain(task.events.iter().map(|event| event.design_version));
        let cannot_count_on = versions
            .chain([task.design_version()])
            .any(|version| version > u32::MAX / 2);
        if task.id != id
            || task.events.is_empty()
            || cannot_count_on
            || kah_proto::limits::slot_name(&task.slot).is_err()
        {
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
        if task.state.is_active() {
            self.write_script(task)?;
        }
        // The rename may have happened although a later part of the write failed.
        let written = self.write_task(task).inspect_err(|_| match before {
            Some(before) => drop(self.write_task(before)),
            None => self.undo(&task_folder(&task.id)),
        });
        match written {
            Err(refusal) if task.state == State::Cancelled => {
                self.cancel_without_space(task).map_err(|_| refusal)?
            }
            other => other?,
        }
        if !task.state.is_active() {
            self.retire(&task.id);
            self.discard_early_diffs(task);
        } else if before.is_none() {
            self.create(&committed_mark(&task.id)).ok();
        }
        Ok(())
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

    /// Also puts right a script that someone has edited.
    fn write_script(&self, task: &Task) -> Result<()> {
        let Some(script) = checks_script(task) else {
            return Ok(());
        };
        let path = script_file(task);
        if self.read(&path).ok().flatten().as_deref() == Some(script.as_bytes()) {
            return Ok(());
        }
        self.write(&path, script.as_bytes())
    }

    pub fn write_task(&self, task: &Task) -> Result<()> {
        self.write(
            &task_file(&task.id),
            self.secret
                .sealed("task", format::TASK.stamped(task))
                .as_bytes(),
        )
    }

    /// Removes a task's mark, and with it the task's records of the tree.
    pub fn retire(&self, id: &str) {
        self.discard(&active_folder(id));
    }

    /// Marks the unfinished tasks of an adopted folder.
    pub(super) fn mark_active_tasks(&self) -> Result<()> {
        for id in self.task_ids()? {
            if self
                .load_task(&id)
                .ok()
                .flatten()
                .is_some_and(|loaded| loaded.task.state.is_active())
            {
                self.create_folders(&active_folder(&id))
                    .cannot(format_args!("mark {id} as active"))?;
            }
        }
        Ok(())
    }

    /// An artifact's present text, empty if its file is gone, and whether that is the text that was submitted.
    pub fn artifact(&self, task: &str, artifact: &Artifact) -> (String, bool) {
        let bytes = self
            .read(&artifact.file(task))
            .ok()
            .flatten()
            .unwrap_or_default();
        (
            String::from_utf8_lossy(&bytes).into_owned(),
            sha256_hex(&bytes) == artifact.sha256,
        )
    }
}
