//! The files that kah makes from a design for agents: `checks.sh`, the whole design, and the diff of a revision.
//!
//! Agents can edit them and no gate looks at them, so each is written again whenever it is not as it should be.

use std::time::{Duration, Instant};

use kah_proto::Result;

use super::Store;
use crate::workflow::{
    Artifact, Task, checks_script, design_diff_file, design_file, design_texts, script_file,
};

/// How long to look for the shortest diff. The project waits meanwhile.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

impl Store {
    /// Writes each copy that is missing or differs. The task's sections must be on disk.
    pub fn write_copies(&self, task: &Task) -> Result<()> {
        let read = |artifact: &Artifact| self.intact_artifact(&task.id, artifact);
        let deadline = Instant::now() + DIFF_TIMEOUT;
        if let Some(path) = design_file(task)
            && let Some(texts) = design_texts(task, read, deadline)
        {
            self.write_unless_same(&path, &texts.whole)?;
            if let Some(path) = design_diff_file(task) {
                self.write_unless_same(&path, &texts.diff)?;
            }
        }
        if let Some(script) = checks_script(task) {
            self.write_unless_same(&script_file(task), &script)?;
        }
        Ok(())
    }

    /// The same, for a caller that must go on in any case, as on a full disk.
    pub fn repair_copies(&self, task: &Task) {
        if let Err(refusal) = self.write_copies(task) {
            tracing::warn!(task = task.id, %refusal, "cannot put the copies of the design right");
        }
    }

    fn write_unless_same(&self, path: &str, text: &str) -> Result<()> {
        match self.read(path) {
            Ok(Some(present)) if present == text.as_bytes() => return Ok(()),
            Ok(_) => {}
            // A folder in the file's place would make the write fail, and with it every step.
            Err(_) => self.discard(path),
        }
        self.write(path, text.as_bytes())
    }
}
