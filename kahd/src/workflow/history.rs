//! A task's events, and the documents that they wrote.

use jiff::Timestamp;
use kah_proto::{ArtifactKind, BRIDGE_DIR, EventKind, Party, State};

/// One step that was taken. An event's number is its place in the history, from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub time: Timestamp,
    pub actor: Party,
    pub kind: EventKind,
    pub from: Option<State>,
    pub to: State,
    pub design_version: u32,
    /// The artifacts that this step wrote.
    pub artifacts: Vec<Artifact>,
    pub model: Option<String>,
    /// For people to read. For an objection it is the start of the reasons.
    pub note: Option<String>,
    /// The id of the call. It is stored with its effect, so that a repeated call is recognised.
    pub request: String,
}

/// A document in the task's folder, such as a section of the design or a review.
#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    pub kind: ArtifactKind,
    pub version: u32,
    pub sha256: String,
}

/// A task's folder, relative to `.bridge/`.
pub fn task_folder(id: &str) -> String {
    format!("tasks/{id}")
}

impl Artifact {
    /// Relative to `.bridge/`.
    pub fn file(&self, task: &str) -> String {
        let folder = task_folder(task);
        format!("{folder}/artifacts/{}-v{}.md", self.kind, self.version)
    }

    /// Relative to the project.
    pub fn path(&self, task: &str) -> String {
        format!("{BRIDGE_DIR}/{}", self.file(task))
    }
}
