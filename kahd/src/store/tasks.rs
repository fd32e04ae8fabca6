//! `task.json` and artifacts. Replacing `task.json` is the commit; all else of a step is written before it.
//!
//! A folder under `active/` marks each unfinished task, so that start-up never lists the finished ones.

use kah_proto::{CodeChanges, IoContext, Result, sha256_hex};
use serde::Serialize;
use serde_json::{Value, json};

use super::{FORMAT, Store, damaged};
use crate::ids::is_task_id;
use crate::workflow::{Artifact, Decision, Implementation, Task, task_folder};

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

/// The fields of `value`, after the format number.
pub(super) fn with_format(value: &impl Serialize) -> Value {
    let mut json = json!({"format": FORMAT});
    if let (Some(all), Value::Object(fields)) = (json.as_object_mut(), json!(value)) {
        all.extend(fields);
    }
    json
}

pub struct LoadedTask {
    pub task: Task,
    /// False where something other than this user's daemon wrote the file.
    pub sealed: bool,
}

impl Store {
    pub fn task_ids(&self) -> Result<Vec<String>> {
        Ok(self.list("tasks")?.into_iter().filter(|name| is_task_id(name)).collect())
    }

    pub fn active_task_ids(&self) -> Result<Vec<String>> {
        Ok(self.list("active")?.into_iter().filter(|name| is_task_id(name)).collect())
    }

    pub fn load_task(&self, id: &str) -> Result<Option<LoadedTask>> {
        let path = task_file(id);
        let Some(json) = self.read_json(&path)? else {
            return self.read(&committed_mark(id))?.map_or(Ok(None), |_| Err(damaged(&path, "it is missing")));
        };
        let sealed = self.secret.verifies("task", &json);
        let task: Task = serde_json::from_value(json).map_err(|error| damaged(&path, error))?;
        let versions = task
            .artifacts()
            .map(|artifact| artifact.version)
            .chain(task.events.iter().map(|event| event.design_version));
        let cannot_count_on = versions.chain([task.design_version()]).any(|version| version > u32::MAX / 2);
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
        // The rename may have happened although a later part of the write failed.
        self.write_task(task).inspect_err(|_| match before {
            Some(before) => drop(self.write_task(before)),
            None => self.undo(&task_folder(&task.id)),
        })?;
        if !task.state.is_active() {
            self.retire(&task.id);
        } else if before.is_none() {
            self.create(&committed_mark(&task.id)).ok();
        }
        Ok(())
    }

    pub fn write_task(&self, task: &Task) -> Result<()> {
        self.write(&task_file(&task.id), self.secret.sealed("task", with_format(task)).as_bytes())
    }

    /// Removes a task's mark, and with it the task's records of the tree.
    pub fn retire(&self, id: &str) {
        self.discard(&active_folder(id));
    }

    /// Marks the unfinished tasks of an adopted folder.
    pub(super) fn mark_active_tasks(&self) -> Result<()> {
        for id in self.task_ids()? {
            if self.load_task(&id).ok().flatten().is_some_and(|loaded| loaded.task.state.is_active()) {
                self.create_folders(&active_folder(&id)).cannot(format_args!("mark {id} as active"))?;
            }
        }
        Ok(())
    }

    /// An artifact's present text, empty if its file is gone, and whether that is the text that was submitted.
    pub fn artifact(&self, task: &str, artifact: &Artifact) -> (String, bool) {
        let bytes = self.read(&artifact.file(task)).ok().flatten().unwrap_or_default();
        (String::from_utf8_lossy(&bytes).into_owned(), sha256_hex(&bytes) == artifact.sha256)
    }

    /// Writes the diff and the file list, and notes their hashes in `seen`.
    pub fn save_implementation(&self, task: &str, seen: &mut Implementation, changes: &CodeChanges) -> Result<()> {
        let list = format!("{:#}\n", json!({"format": FORMAT, "files": changes.files}));
        seen.sha256 = [&changes.patch, &list].map(sha256_hex);
        self.write(&seen.file(task, "diff"), changes.patch.as_bytes())?;
        self.write(&seen.file(task, "json"), list.as_bytes())
    }

    pub fn load_implementation(&self, task: &str, seen: &Implementation, with_patch: bool) -> Result<CodeChanges> {
        let intact = |extension, sha256: &String| {
            let path = seen.file(task, extension);
            let bytes = self.read(&path)?.filter(|bytes| sha256_hex(bytes) == *sha256);
            bytes.ok_or_else(|| damaged(&path, "it was edited or removed since kah wrote it"))
        };
        let list = serde_json::from_slice::<Value>(&intact("json", &seen.sha256[1])?);
        let files = list.and_then(|mut list| serde_json::from_value(list["files"].take()));
        let patch = if with_patch { intact("diff", &seen.sha256[0])? } else { Vec::new() };
        Ok(CodeChanges {
            files: files.map_err(|error| damaged(&seen.file(task, "json"), error))?,
            patch: String::from_utf8_lossy(&patch).into(),
        })
    }
}
