//! Where a task is, with the data that exists only there. A draft has no place for an approval.

use jiff::Timestamp;
use kah_proto::{Judgement, Party, Run, State};

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Discovery,
    DesignDraft,
    AwaitingReview,
    AwaitingApproval,
    /// The last round of review ended in a rejection, so the user decides.
    DesignRejected,
    Approved(Work),
    Implementing(Work),
    AwaitingValidation(Work),
    WorkPassed(Work, Verdict),
    /// The last round of validation ended in a failure, so the user decides.
    WorkFailed(Work, Verdict),
    /// A finished task keeps what it had, as far as it came.
    Completed(Option<Work>, Option<Verdict>),
    Cancelled(Option<Work>, Option<Verdict>),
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

/// The validator's findings.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// They are about the recorded tree.
    Current(Vec<Judgement>),
    /// The tree has changed since, so they were dropped.
    Stale,
}

impl Stage {
    /// The stage that is shown as `state`. What cannot exist in it is dropped. A state that needs an approval and has
    /// none becomes the one that waits for it.
    pub fn new(state: State, work: Option<Work>, verdict: Option<Verdict>) -> Self {
        let findings = || verdict.clone().unwrap_or(Verdict::Stale);
        match (state, work) {
            (State::Discovery, _) => Self::Discovery,
            (State::DesignDraft, _) => Self::DesignDraft,
            (State::AwaitingReview, _) => Self::AwaitingReview,
            (State::Completed, work) => Self::Completed(work, verdict),
            (State::Cancelled, work) => Self::Cancelled(work, verdict),
            (State::AwaitingUserDecision, None) => Self::DesignRejected,
            (State::AwaitingApproval, _) | (_, None) => Self::AwaitingApproval,
            (State::Approved, Some(work)) => Self::Approved(work),
            (State::Implementing, Some(work)) => Self::Implementing(work),
            (State::AwaitingValidation, Some(work)) => Self::AwaitingValidation(work),
            (State::AwaitingCompletionApproval, Some(work)) => Self::WorkPassed(work, findings()),
            (State::AwaitingUserDecision, Some(work)) => Self::WorkFailed(work, findings()),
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
            Self::Approved(_) => State::Approved,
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
            Self::Approved(work)
            | Self::Implementing(work)
            | Self::AwaitingValidation(work)
            | Self::WorkPassed(work, _)
            | Self::WorkFailed(work, _) => Some(work),
            Self::Completed(work, _) | Self::Cancelled(work, _) => work.as_ref(),
        }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        match self {
            Self::WorkPassed(_, verdict) | Self::WorkFailed(_, verdict) => Some(verdict),
            Self::Completed(_, verdict) | Self::Cancelled(_, verdict) => verdict.as_ref(),
            _ => None,
        }
    }

    /// Empty unless there is a verdict on the recorded tree.
    pub fn judgements(&self) -> &[Judgement] {
        match self.verdict() {
            Some(Verdict::Current(judgements)) => judgements,
            Some(Verdict::Stale) | None => &[],
        }
    }
}
