//! A task, as it is kept in memory and in `task.json`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use kah_proto::{
    ArtifactKind, BRIDGE_DIR, CheckRun, Criterion, Judgement, Party, Policy, RepositoryFact, State, TaskType,
};
use serde::{Deserialize, Serialize};

use super::Role;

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
    /// Globs that the user left out of this task's tree checks, besides the policy's.
    pub ignore: Vec<String>,
    /// Files and folders that runs of the checks created.
    pub left_out: BTreeSet<String>,
    pub implementation: Option<Implementation>,
    pub evidence: Option<Evidence>,
    /// From the newest validation of the present implementation.
    pub judgements: Vec<Judgement>,
    pub events: Vec<Event>,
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
    /// The first few of the files that the run changed. Any makes it void.
    pub changed: Vec<String>,
    pub checks: Vec<CheckRun>,
}

/// What the daemon itself saw change since the baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Implementation {
    /// Names the diff and the file list in the task's folder.
    pub version: usize,
    /// Of the diff, and of the file list.
    pub sha256: [String; 2],
    pub file_count: usize,
    pub unplanned_count: usize,
    /// The first few of each, for prompts.
    pub files: Vec<String>,
    pub unplanned: Vec<String>,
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
        format!("{}/artifacts/{}-v{}.md", task_folder(task), self.kind, self.version)
    }

    /// Relative to the project.
    pub fn path(&self, task: &str) -> String {
        format!("{BRIDGE_DIR}/{}", self.file(task))
    }
}

impl Implementation {
    /// Relative to `.bridge/`.
    pub fn file(&self, task: &str, extension: &str) -> String {
        format!("{}/implementation-{}.{extension}", task_folder(task), self.version)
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
        ArtifactKind::ALL.iter().filter_map(|&kind| self.newest(kind))
    }

    pub fn design_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.current_artifacts().filter(|artifact| artifact.kind.is_design())
    }

    pub fn design_version(&self) -> u32 {
        self.design.as_ref().map_or(0, |design| design.version)
    }

    /// Above every version so far, also those of a design that was given up, so that no artifact is written twice.
    pub fn next_design_version(&self) -> u32 {
        self.events.iter().map(|event| event.design_version).max().unwrap_or(0) + 1
    }

    pub fn criteria(&self) -> &[Criterion] {
        self.design.as_ref().map_or(&[], |design| &design.criteria)
    }

    pub fn planned_files(&self) -> &[String] {
        self.design.as_ref().map_or(&[], |design| &design.planned_files)
    }

    pub fn has_begun_work(&self) -> bool {
        self.events.iter().any(|event| matches!(event.to, State::Implementing | State::AwaitingValidation))
    }

    /// Whether the user approved this very design of this very task.
    pub fn is_approved(&self) -> bool {
        self.approval.as_ref().zip(self.design.as_ref()).is_some_and(|(approval, design)| {
            approval.task == self.id && approval.design_version == design.version && approval.design_hash == design.hash
        })
    }

    pub fn turn(&self) -> Option<Role> {
        use State::*;
        match self.state {
            Completed | Cancelled => None,
            _ if self.paused => Some(Role::User),
            Discovery | DesignDraft | AwaitingValidation => Some(Role::Designer),
            AwaitingReview | Approved | Implementing => Some(Role::Implementer),
            AwaitingApproval | AwaitingCompletionApproval | AwaitingUserDecision => Some(Role::User),
        }
    }

    /// Every glob left out of this task's tree checks.
    pub fn ignore_globs(&self) -> Vec<String> {
        self.policy.ignore.iter().chain(&self.ignore).cloned().collect()
    }

    pub fn has_request(&self, request: &str) -> bool {
        self.events.iter().any(|event| event.request == request)
    }
}
