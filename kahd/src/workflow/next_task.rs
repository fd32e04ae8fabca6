//! Building a task's next value.

use kah_proto::text::excerpt;
use kah_proto::{ArtifactKind, EventKind, Party, State, sha256_hex};

use super::{Artifact, Event, Facts, Stage, StageData, Task};

/// An event's note is an excerpt; the artifact has the whole text. An assignment quotes one that is whole.
const NOTE_BYTES: usize = 6000;

/// A task's next value, and the texts of the artifacts that its last step added.
#[derive(Debug)]
pub struct Decision {
    pub task: Task,
    pub texts: Vec<(Artifact, String)>,
}

/// A step that is being worked out. The task has the new event already, and is still in its old stage.
#[derive(Debug)]
pub struct NextTask {
    pub task: Task,
    /// It goes into the next stage, as far as that has a place for it.
    pub data: StageData,
    texts: Vec<(Artifact, String)>,
}

impl NextTask {
    pub fn begin(task: Task, actor: Party, kind: EventKind, facts: &Facts) -> Self {
        let mut next = Self {
            data: task.stage.data(),
            texts: Vec::new(),
            task,
        };
        next.add_event(actor, kind, facts);
        next
    }

    /// Only a step's last event can change the stage.
    pub fn add_event(&mut self, actor: Party, kind: EventKind, facts: &Facts) {
        let task = &mut self.task;
        let event = Event {
            time: facts.now,
            actor,
            kind,
            from: task.events.last().map(|last| last.to),
            to: task.state(),
            design_version: task.design_version(),
            artifacts: Vec::new(),
            model: facts.model.clone(),
            note: None,
            request: facts.request.clone(),
        };
        task.events.push(event);
    }

    /// The event of this step.
    pub fn event(&mut self) -> &mut Event {
        let event = self.task.events.last_mut();
        event.expect("a step begins with its event")
    }

    /// Adds an artifact. A design section takes the version of the design; other kinds count up on their own.
    pub fn write(&mut self, kind: ArtifactKind, text: String) {
        let version = match self.task.newest(kind) {
            _ if kind.is_design() => self.task.next_design_version(),
            Some(last) => last.version + 1,
            None => 1,
        };
        let artifact = Artifact {
            kind,
            version,
            sha256: sha256_hex(&text),
        };
        self.event().artifacts.push(artifact.clone());
        self.texts.push((artifact, text));
    }

    /// Adds a line to the event's note.
    pub fn note(&mut self, text: &str) {
        let note = self.event().note.get_or_insert_default();
        if !note.is_empty() {
            note.push('\n');
        }
        note.push_str(&excerpt(text.trim(), NOTE_BYTES));
    }

    /// The user has decided, so the agents get all their rounds again.
    pub fn reset_rounds(&mut self) {
        self.task.review_rounds = 0;
        self.task.validation_rounds = 0;
    }

    /// The validator's next verdict is refused until it has read the task as it is after this step.
    pub fn make_validator_reread(&mut self) {
        self.task.reread_after = Some(self.task.events.len());
    }

    pub fn enter(mut self, state: State) -> Decision {
        self.task.stage = Stage::new(state, std::mem::take(&mut self.data));
        if !state.is_active() {
            self.task.paused = false;
        }
        self.event().to = self.task.state();
        self.event().design_version = self.task.design_version();
        Decision {
            task: self.task,
            texts: self.texts,
        }
    }
}
