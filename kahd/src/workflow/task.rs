//! A task, as it is kept in memory and in `task.json`.

use jiff::Timestamp;
use kah_proto::process::Process;
use kah_proto::{
    ArtifactKind, BRIDGE_DIR, Criterion, Judgement, Party, Policy, RepositoryFact, Run, State,
    TaskType,
};
use serde::{Deserialize, Serialize};

use super::{Implementation, Role};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: TaskType,
    pub slot: String,
    pub state: State,
    pub paused: bool,
    pub policy: Policy,
    pub design: Option<Design>,
    pub approval: Option<Approval>,
    /// Rejections since the user last decided.
    pub review_rounds: u32,
    pub validation_rounds: u32,
    /// The id of the record that the tree must match in a read-only stage.
    pub record: String,
    /// The hash of that record's content.
    pub tree_hash: String,
    /// The record from before any implementation.
    pub baseline: Option<String>,
    /// Globs that the user set aside for this task, besides the policy's.
    pub ignore: Vec<String>,
    /// Globs of the files that the user has called the checks' output.
    pub outputs: Vec<String>,
    pub implementation: Option<Implementation>,
    pub before: Option<Before>,
    pub evidence: Option<Evidence>,
    /// From the newest validation, while the record is of the tree that it judged.
    pub judgements: Vec<Judgement>,
    /// The judgements were dropped, because the tree changed after them.
    pub verdict_is_stale: bool,
    /// The number of an event that changed the work under its validator, who must read the task again after it.
    pub reread_after: Option<usize>,
    pub events: Vec<Event>,
    /// The task is finished, and its seal fails.
    #[serde(skip)]
    pub unverified: bool,
}

/// The run of the checks that follows the approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Before {
    /// The implementer waits for as long as this process lives.
    Running(Process),
    Done(Run),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    pub version: u32,
    pub hash: String,
    pub criteria: Vec<Criterion>,
    pub facts: Vec<RepositoryFact>,
    pub planned_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub task: String,
    pub design_version: u32,
    pub design_hash: String,
    pub time: Timestamp,
    pub overruled_review: bool,
}

/// The newest run of the approved design's checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub caller: Party,
    pub tree_hash: String,
    /// The first few of the files that kept changing. With any, the run does not count.
    pub changed: Vec<String>,
    #[serde(flatten)]
    pub run: Run,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    pub kind: ArtifactKind,
    pub version: u32,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    pub actor: Party,
    pub action: String,
    pub from: Option<State>,
    pub to: State,
    pub design_version: u32,
    /// The artifacts that this step wrote.
    pub artifacts: Vec<Artifact>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The step turned down a design or an implementation; `note` begins its reasons.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub objection: bool,
    /// Stored with its effect, so that a repeated call is recognised.
    pub request: String,
}

/// A task's folder, relative to `.bridge/`.
pub fn task_folder(id: &str) -> String {
    format!("tasks/{id}")
}

impl Artifact {
    /// Relative to `.bridge/`.
    pub fn file(&self, task: &str) -> String {
        format!(
            "{}/artifacts/{}-v{}.md",
            task_folder(task),
            self.kind,
            self.version
        )
    }

    /// Relative to the project.
    pub fn path(&self, task: &str) -> String {
        format!("{BRIDGE_DIR}/{}", self.file(task))
    }
}

impl Task {
    /// Oldest first.
    pub fn artifacts(&self) -> impl DoubleEndedIterator<Item = &Artifact> {
        self.events.iter().flat_map(|event| &event.artifacts)
    }

    pub fn newest(&self, kind: ArtifactKind) -> Option<&Artifact> {
        self.artifacts().rfind(|artifact| artifact.kind == kind)
    }

    /// Each kind's newest artifact.
    pub fn current_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        ArtifactKind::ALL
            .iter()
            .filter_map(|&kind| self.newest(kind))
    }

    pub fn design_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.current_artifacts()
            .filter(|artifact| artifact.kind.is_design())
    }

    pub fn design_version(&self) -> u32 {
        self.design.as_ref().map_or(0, |design| design.version)
    }

    /// Above every version so far, also those of a design that was given up, so that no artifact is written twice.
    pub fn next_design_version(&self) -> u32 {
        self.events
            .iter()
            .map(|event| event.design_version)
            .max()
            .unwrap_or(0)
            + 1
    }

    pub fn criteria(&self) -> &[Criterion] {
        self.design.as_ref().map_or(&[], |design| &design.criteria)
    }

    pub fn planned_files(&self) -> &[String] {
        self.design
            .as_ref()
            .map_or(&[], |design| &design.planned_files)
    }

    pub fn has_begun_work(&self) -> bool {
        self.events
            .iter()
            .any(|event| matches!(event.to, State::Implementing | State::AwaitingValidation))
    }

    /// Whether the user approved this very design of this very task.
    pub fn is_approved(&self) -> bool {
        self.approval
            .as_ref()
            .zip(self.design.as_ref())
            .is_some_and(|(approval, design)| {
                approval.task == self.id
                    && approval.design_version == design.version
                    && approval.design_hash == design.hash
            })
    }

    /// Whether finished work is being validated or decided on.
    pub fn is_being_judged(&self) -> bool {
        use State::*;
        matches!(
            self.state,
            AwaitingValidation | AwaitingCompletionApproval | AwaitingUserDecision
        ) && self.is_approved()
    }

    /// The process that is running the checks before the work.
    pub fn checking_before(&self) -> Option<Process> {
        match self.before {
            Some(Before::Running(process)) => Some(process),
            _ => None,
        }
    }

    pub fn run_before(&self) -> Option<&Run> {
        match &self.before {
            Some(Before::Done(run)) => Some(run),
            _ => None,
        }
    }

    pub fn turn(&self) -> Option<Role> {
        use State::*;
        match self.state {
            Completed | Cancelled => None,
            _ if self.paused || self.checking_before().is_some() => Some(Role::User),
            Discovery | DesignDraft | AwaitingValidation => Some(Role::Designer),
            AwaitingReview | Approved | Implementing => Some(Role::Implementer),
            AwaitingApproval | AwaitingCompletionApproval | AwaitingUserDecision => {
                Some(Role::User)
            }
        }
    }

    /// Every glob that the user has set aside.
    pub fn ignore_globs(&self) -> Vec<String> {
        self.policy
            .ignore
            .iter()
            .chain(&self.ignore)
            .cloned()
            .collect()
    }

    pub fn has_request(&self, request: &str) -> bool {
        self.events.iter().any(|event| event.request == request)
    }
}
