//! Noticing an older `task.json` that has been put back. Its seal is good, so the daemon notes outside the project how
//! many events each task has. The note is written after the task and never synced, so it can lag but not lead.

use std::fs;
use std::path::PathBuf;

use kah_proto::home::Home;
use kah_proto::sha256_hex;

/// The notes on one project's tasks.
pub struct Progress {
    folder: PathBuf,
    /// A copy of the project has the same tasks and goes its own way, so the project's path is part of each name.
    project_key: String,
}

impl Progress {
    pub fn of(home: &Home, root: &str) -> Self {
        Self {
            folder: home.folder().join("progress"),
            project_key: sha256_hex(root)[..16].into(),
        }
    }

    fn file(&self, task: &str) -> PathBuf {
        self.folder.join(format!("{}-{task}", self.project_key))
    }

    pub fn note(&self, task: &str, events: usize) {
        let noted = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(self.file(task), events.to_string()));
        if let Err(error) = noted {
            tracing::warn!(task, %error, "cannot note the task's progress");
        }
    }

    pub fn was_rolled_back(&self, task: &str, events: usize) -> bool {
        let text = fs::read_to_string(self.file(task)).unwrap_or_default();
        text.parse().is_ok_and(|noted: usize| events < noted)
    }
}
