//! Loading a task from the daemon, and further requests about it.

use kah_proto::{
    Action, ArtifactKind, ArtifactText, ArtifactView, Cause, Change, Choice, CodeChanges, Request,
    Result, Seen, Selector, Step, TaskDetail,
};

use crate::daemon::Daemon;

/// Selects the task with this id, in whichever slot it is.
pub fn by_id(id: &str) -> Selector {
    Selector {
        id: Some(id.to_owned()),
        slot: None,
    }
}

/// The request for a step from the command line or the page.
pub fn step_request(task: Selector, action: Action, seen: Seen) -> Request {
    Request::Step(Step {
        task,
        action,
        seen,
        model: None,
    })
}

/// A task as the daemon described it, with the connection for further requests.
/// These name the task by id, so they never reach a newer task in the same slot.
pub struct LoadedTask {
    pub daemon: Daemon,
    pub detail: TaskDetail,
}

impl LoadedTask {
    pub fn load(mut daemon: Daemon, selector: Selector) -> Result<Self> {
        let detail: Box<TaskDetail> = daemon.call(Request::TaskDetail(selector))?;
        Ok(Self {
            daemon,
            detail: *detail,
        })
    }

    /// Loads `detail` again.
    pub fn refresh(&mut self) -> Result<()> {
        let request = Request::TaskDetail(self.selector());
        let detail: Box<TaskDetail> = self.daemon.call(request)?;
        self.detail = *detail;
        Ok(())
    }

    pub fn selector(&self) -> Selector {
        by_id(&self.detail.task.id)
    }

    /// Without a `version`, the newest.
    pub fn artifact(&mut self, kind: ArtifactKind, version: Option<u32>) -> Result<ArtifactText> {
        self.daemon.call(Request::Artifact {
            task: self.selector(),
            kind,
            version,
        })
    }

    /// The text of each of `artifacts`.
    pub fn texts(&mut self, artifacts: &[ArtifactView]) -> Result<Vec<ArtifactText>> {
        let mut texts = Vec::new();
        for artifact in artifacts {
            texts.push(self.artifact(artifact.kind, Some(artifact.version))?);
        }
        Ok(texts)
    }

    /// How the tree differs from its record. `detail` is brought into line with that.
    pub fn tree_changes(&mut self) -> Result<Vec<Change>> {
        let changes = self.daemon.call(Request::TreeChanges(self.selector()));
        self.refresh()?;
        changes
    }

    /// The files that have changed since the implementation began, and their `diffs` if wanted.
    pub fn code_changes(&mut self, diffs: bool) -> Result<CodeChanges> {
        self.daemon.call(Request::CodeChanges {
            task: self.selector(),
            diffs,
        })
    }

    pub fn cause(&self) -> Option<Cause> {
        Some(self.detail.task.situation.as_ref()?.cause)
    }

    /// Whether the stage has this choice, be it open or blocked.
    pub fn has_choice(&self, choice: Choice) -> bool {
        self.detail.task.offer(choice).is_some()
    }

    /// The user's notes and answers, oldest first.
    pub fn notes(&self) -> Vec<ArtifactView> {
        let artifacts = self.detail.events.iter().flat_map(|event| &event.artifacts);
        let notes = artifacts.filter(|artifact| artifact.kind == ArtifactKind::Note);
        notes.cloned().collect()
    }
}
