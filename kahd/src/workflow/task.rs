//! A task in memory. `store/stored_task.rs` has its form on disk.

use std::fmt;

use kah_proto::process::Process;
use kah_proto::{
    Agent, ArtifactKind, Cast, Criterion, Party, Policy, RepositoryFact, Role, Run, State, TaskType,
};

use super::{Artifact, Event, Evidence, Implementation, Stage};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub kind: TaskType,
    pub slot: String,
    pub stage: Stage,
    pub paused: bool,
    pub cast: Cast,
    pub policy: Policy,
    pub design: Option<Design>,
    /// Rejections since the user last decided.
    pub review_rounds: u32,
    pub validation_rounds: u32,
    /// The id of the record that the tree must match in a read-only stage.
    pub record: String,
    /// The hash of that record's content.
    pub tree_hash: String,
    /// The id of the record from before any implementation.
    pub baseline: Option<String>,
    /// Globs that the user set aside for this task, besides the policy's.
    pub ignore: Vec<String>,
    /// Globs of the files that the user has called the checks' output.
    pub outputs: Vec<String>,
    /// This and the next two outlive an approval, because the work stays in the tree when the design is sent back.
    pub implementation: Option<Implementation>,
    /// The results of the run of the checks that followed the approval.
    pub before: Option<Run>,
    /// The number of an event after which the validator must read the task again.
    pub reread_after: Option<usize>,
    pub events: Vec<Event>,
    /// The task is finished, and its seal fails.
    pub unverified: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Design {
    pub version: u32,
    pub hash: String,
    pub criteria: Vec<Criterion>,
    pub facts: Vec<RepositoryFact>,
    pub planned_files: Vec<String>,
}

/// Who must act next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    User,
    Agent(Agent, Role),
}

impl Turn {
    pub fn party(self) -> Party {
        match self {
            Self::User => Party::User,
            Self::Agent(agent, _) => agent.into(),
        }
    }
}

/// To follow "it is": "Ada's turn as reviewer".
impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User => f.write_str("the user's turn"),
            Self::Agent(agent, role) => write!(f, "{}'s turn as {role}", agent.title()),
        }
    }
}

/// The role that acts in `state`. It is `None` where the user does, or nobody.
pub fn role_in(state: State) -> Option<Role> {
    match state {
        State::Discovery | State::DesignDraft => Some(Role::Designer),
        State::AwaitingReview => Some(Role::Reviewer),
        State::Approved | State::Implementing => Some(Role::Implementer),
        State::AwaitingValidation => Some(Role::Validator),
        State::AwaitingApproval
        | State::AwaitingCompletionApproval
        | State::AwaitingUserDecision
        | State::Completed
        | State::Cancelled => None,
    }
}

/// Whether a task that has been in `state` may have an implementation in the tree.
pub fn has_work_in(state: State) -> bool {
    matches!(state, State::Implementing | State::AwaitingValidation)
}

impl Task {
    pub fn state(&self) -> State {
        self.stage.state()
    }

    /// `None` once the task is finished.
    pub fn turn(&self) -> Option<Turn> {
        if !self.state().is_active() {
            return None;
        }
        Some(match self.worker() {
            Some((agent, role)) if self.open_question().is_none() => Turn::Agent(agent, role),
            _ => Turn::User,
        })
    }

    /// The agent whose turn it is, or will be again once its question is answered.
    pub fn worker(&self) -> Option<(Agent, Role)> {
        if self.paused || self.checking_before().is_some() {
            return None;
        }
        let role = role_in(self.state())?;
        Some((self.cast.agent(role), role))
    }

    pub fn is_worker(&self, agent: Agent) -> bool {
        self.worker().is_some_and(|(worker, _)| worker == agent)
    }

    /// Before the work is undone: who may still add to it. A paused agent may be in the middle of a command.
    pub fn agent_to_stop(&self, has_work: bool) -> Option<Agent> {
        let role = role_in(self.state())?;
        (has_work || self.state() == State::Implementing).then(|| self.cast.agent(role))
    }

    pub fn agent_on_turn(&self) -> Option<Agent> {
        self.turn()?.party().agent()
    }

    /// Oldest first.
    pub fn artifacts(&self) -> impl DoubleEndedIterator<Item = &Artifact> {
        self.events.iter().flat_map(|event| &event.artifacts)
    }

    pub fn newest(&self, kind: ArtifactKind) -> Option<&Artifact> {
        self.artifacts().rfind(|artifact| artifact.kind == kind)
    }

    /// Each kind's newest artifact.
    pub fn current_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        let kinds = ArtifactKind::ALL.iter();
        kinds.filter_map(|&kind| self.newest(kind))
    }

    pub fn design_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        let current = self.current_artifacts();
        current.filter(|artifact| artifact.kind.is_design())
    }

    /// 0 until there is a design.
    pub fn design_version(&self) -> u32 {
        self.design.as_ref().map_or(0, |design| design.version)
    }

    pub fn design_hash(&self) -> Option<&str> {
        Some(&self.design.as_ref()?.hash)
    }

    /// Above every version so far, also those of a design that was given up, so that no artifact is written twice.
    pub fn next_design_version(&self) -> u32 {
        let versions = self.events.iter().map(|event| event.design_version);
        versions.max().unwrap_or(0) + 1
    }

    pub fn criteria(&self) -> &[Criterion] {
        match &self.design {
            Some(design) => &design.criteria,
            None => &[],
        }
    }

    pub fn planned_files(&self) -> &[String] {
        match &self.design {
            Some(design) => &design.planned_files,
            None => &[],
        }
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        self.stage.work()?.evidence.as_ref()
    }

    /// The newest run of the checks, if it is of the recorded tree and left that settled.
    pub fn evidence_that_counts(&self) -> Option<&Evidence> {
        let evidence = self.evidence()?;
        let counts = evidence.changed.is_empty() && evidence.tree_hash == self.tree_hash;
        counts.then_some(evidence)
    }

    pub fn has_begun_work(&self) -> bool {
        self.events.iter().any(|event| has_work_in(event.to))
    }

    pub fn awaits_approval(&self) -> bool {
        matches!(self.stage, Stage::AwaitingApproval | Stage::DesignRejected)
    }

    /// Whether finished work is being validated or decided on.
    pub fn is_being_judged(&self) -> bool {
        matches!(
            self.stage,
            Stage::AwaitingValidation(_) | Stage::WorkPassed(..) | Stage::WorkFailed(..)
        )
    }

    /// The process that is running the checks before the work.
    pub fn checking_before(&self) -> Option<Process> {
        self.stage.checking_before()
    }

    /// Every glob that the user has set aside.
    pub fn ignore_globs(&self) -> Vec<String> {
        [self.policy.ignore.as_slice(), &self.ignore].concat()
    }

    pub fn has_request(&self, request: &str) -> bool {
        self.events.iter().any(|event| event.request == request)
    }
}
