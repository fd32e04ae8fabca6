//! Loading a task from the daemon, and further requests about it.

use kah_proto::{
    Action, ArtifactKind, ArtifactText, ArtifactView, Change, CodeChanges, Request, Result, Seen,
    Selector, Step, TaskDetail,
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

    /// How the tree differs from its record.
    pub fn tree_changes(&mut self) -> Result<Vec<Change>> {
        self.daemon.call(Request::TreeChanges(self.selector()))
    }

    /// False also if the tree cannot be compared.
    pub fn tree_matches_record(&mut self) -> bool {
        self.tree_changes().is_ok_and(|changes| changes.is_empty())
    }

    /// The files that have changed since the implementation began, and their `diffs` if wanted.
    pub fn code_changes(&mut self, diffs: bool) -> Result<CodeChanges> {
        self.daemon.call(Request::CodeChanges {
            task: self.selector(),
            diffs,
        })
    }

    /// Drops the verdict and the run from `detail`, for a tree that has changed since they were recorded.
    pub fn mark_as_stale(&mut self) {
        if !self.detail.judgements.is_empty() {
            self.detail.verdict_is_stale = true;
            self.detail.judgements.clear();
        }
        if let Some(evidence) = &mut self.detail.evidence {
            evidence.counts = false;
        }
    }
}
