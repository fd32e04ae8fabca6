//! Where a task is, with the data that exists only there. A draft has no place for an approval.

use jiff::Timestamp;
use kah_proto::process::Process;
use kah_proto::{Judgement, Party, Run, State};

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Discovery,
    DesignDraft,
    AwaitingReview,
    AwaitingApproval,
    /// The last round of review ended in a rejection, so the user decides.
    DesignRejected,
    /// While the process lives, it is running the checks before the work, and the implementer waits.
    Approved(Work, Option<Process>),
    Implementing(Work),
    AwaitingValidation(Work),
    WorkPassed(Work, Findings),
    /// The last round of validation ended in a failure, so the user decides.
    WorkFailed(Work, Findings),
    /// A finished task keeps what it had, as far as it came.
    Completed(Option<Work>, Option<Findings>),
    Cancelled(Option<Work>, Option<Findings>),
}

/// What exists from the user's approval on.
#[derive(Clone, Debug, PartialEq)]
pub struct Work {
    pub approval: Approval,
    pub evidence: Option<Evidence>,
}

/// It is always of the task's present design, because each new design goes back to a stage without one.
#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub time: Timestamp,
    pub overruled_review: bool,
}

/// The newest run of the approved design's checks.
#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub caller: Party,
    pub tree_hash: String,
    /// The first few of the files that kept changing. With any, the run does not count.
    pub changed: Vec<String>,
    pub run: Run,
}

/// What the validator found on each criterion.
#[derive(Clone, Debug, PartialEq)]
pub enum Findings {
    /// They are about the recorded tree.
    Current(Vec<Judgement>),
    /// The tree has changed since, so they were dropped.
    Stale,
}

/// All that a stage can hold, for taking it from one stage to the next.
#[derive(Clone, Debug, Default)]
pub struct StageData {
    pub work: Option<Work>,
    pub checking_before: Option<Process>,
    pub findings: Option<Findings>,
}

impl Stage {
    /// The stage that is shown as `state`. What cannot exist in it is dropped. A state that needs an approval and has
    /// none becomes the one that waits for it.
    pub fn new(state: State, data: StageData) -> Self {
        let findings = || data.findings.clone().unwrap_or(Findings::Stale);
        match (state, data.work) {
            (State::Discovery, _) => Self::Discovery,
            (State::DesignDraft, _) => Self::DesignDraft,
            (State::AwaitingReview, _) => Self::AwaitingReview,
            (State::Completed, work) => Self::Completed(work, data.findings),
            (State::Cancelled, work) => Self::Cancelled(work, data.findings),
            (State::AwaitingUserDecision, None) => Self::DesignRejected,
            (State::AwaitingApproval, _) | (_, None) => Self::AwaitingApproval,
            (State::Approved, Some(work)) => Self::Approved(work, data.checking_before),
            (State::Implementing, Some(work)) => Self::Implementing(work),
            (State::AwaitingValidation, Some(work)) => Self::AwaitingValidation(work),
            (State::AwaitingCompletionApproval, Some(work)) => Self::WorkPassed(work, findings()),
            (State::AwaitingUserDecision, Some(work)) => Self::WorkFailed(work, findings()),
        }
    }

    pub fn data(&self) -> StageData {
        StageData {
            work: self.work().cloned(),
            checking_before: self.checking_before(),
            findings: self.findings().cloned(),
        }
    }

    pub fn checking_before(&self) -> Option<Process> {
        match self {
            Self::Approved(_, process) => *process,
            _ => None,
        }
    }

    /// The name that users and agents see.
    pub fn state(&self) -> State {
        match self {
            Self::Discovery => State::Discovery,
            Self::DesignDraft => State::DesignDraft,
            Self::AwaitingReview => State::AwaitingReview,
            Self::AwaitingApproval => State::AwaitingApproval,
            Self::DesignRejected | Self::WorkFailed(..) => State::AwaitingUserDecision,
            Self::Approved(..) => State::Approved,
            Self::Implementing(_) => State::Implementing,
            Self::AwaitingValidation(_) => State::AwaitingValidation,
            Self::WorkPassed(..) => State::AwaitingCompletionApproval,
            Self::Completed(..) => State::Completed,
            Self::Cancelled(..) => State::Cancelled,
        }
    }

    pub fn work(&self) -> Option<&Work> {
        match self {
            Self::Discovery
            | Self::DesignDraft
            | Self::AwaitingReview
            | Self::AwaitingApproval
            | Self::DesignRejected => None,
            Self::Approved(work, _)
            | Self::Implementing(work)
            | Self::AwaitingValidation(work)
            | Self::WorkPassed(work, _)
            | Self::WorkFailed(work, _) => Some(work),
            Self::Completed(work, _) | Self::Cancelled(work, _) => work.as_ref(),
        }
    }

    pub fn findings(&self) -> Option<&Findings> {
        match self {
            Self::WorkPassed(_, findings) | Self::WorkFailed(_, findings) => Some(findings),
            Self::Completed(_, findings) | Self::Cancelled(_, findings) => findings.as_ref(),
            _ => None,
        }
    }

    /// Empty unless there is a verdict on the recorded tree.
    pub fn judgements(&self) -> &[Judgement] {
        match self.findings() {
            Some(Findings::Current(judgements)) => judgements,
            Some(Findings::Stale) | None => &[],
        }
    }
}
