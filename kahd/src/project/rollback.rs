//! Noticing an older `task.json` that has been put back. Its seal is good, so the daemon notes outside the project how
//! many events each task has. The note is written after the task and never synced, so it can lag but not lead.

use std::path::PathBuf;

use kah_proto::sha256_hex;

use super::Project;
use crate::workflow::Task;

impl Project {
    /// A copy of the project has the same tasks and goes its own way, so the project's path is part of the name.
    fn progress_file(&self, task: &Task) -> PathBuf {
        self.daemon.home.folder().join("progress").join(format!(
            "{}-{}",
            &sha256_hex(&self.root)[..16],
            task.id
        ))
    }

    pub(super) fn note_progress(&self, task: &Task) {
        let file = self.progress_file(task);
        let write = || std::fs::write(&file, task.events.len().to_string());
        let noted = write()
            .or_else(|_| std::fs::create_dir_all(file.with_file_name("")).and_then(|()| write()));
        if let Err(error) = noted {
            tracing::warn!(task = task.id, %error, "cannot note the task's progress");
        }
    }

    pub(super) fn was_rolled_back(&self, task: &Task) -> bool {
        let noted = std::fs::read_to_string(self.progress_file(task)).unwrap_or_default();
        noted
            .parse()
            .is_ok_and(|events: usize| task.events.len() < events)
    }
}
