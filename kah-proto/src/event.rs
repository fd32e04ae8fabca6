//! A task's history.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    Agent, ArtifactKind, ArtifactView, Cast, Party, Question, ReviewVerdict, Role, State,
    ValidationVerdict,
};

/// What happened. In JSON, `action` has the name of the tool or command, and the fields stand beside it.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum EventKind {
    Create {
        roles: Cast,
    },
    BeginDesign,
    SubmitDesign,
    SubmitDesignReview {
        verdict: ReviewVerdict,
    },
    StartImplementation,
    RequestDesignChange,
    ReportImplementation,
    SubmitValidation {
        verdict: ValidationVerdict,
    },
    AskUser(Question),
    Answer {
        in_window: bool,
    },
    Note,
    Approve {
        overruled_review: bool,
        accepted: SomePaths,
    },
    /// The run of the checks before the work has ended.
    #[serde(rename = "check-before")]
    CheckBefore {
        checks: Tally,
        undone: Option<Undone>,
    },
    #[serde(rename = "request-changes")]
    RequestChanges {
        /// The work was sent back, and the design stays approved.
        implementation: bool,
    },
    Complete {
        overridden: bool,
    },
    Edit {
        section: ArtifactKind,
    },
    Skip,
    #[serde(rename = "accept-changes")]
    AcceptChanges {
        accepted: SomePaths,
        ignore: Vec<String>,
        outputs: Vec<String>,
    },
    Verify {
        checks: Tally,
        /// With any such path, the run does not count.
        kept_changing: SomePaths,
    },
    Restore {
        undone: Option<Undone>,
    },
    Pause,
    Resume {
        accepted: SomePaths,
    },
    Cancel {
        undone: Option<Undone>,
    },
    Assign {
        role: Role,
        previous: Agent,
        agent: Agent,
        /// For an implementer who takes over half way.
        work: Option<WorkSoFar>,
    },
    /// `task.json` was not as this user's daemon had written it. The roles go back to the project's.
    #[serde(rename = "seal-failed")]
    SealFailed {
        roles: Cast,
    },
}

impl EventKind {
    /// The value of `action`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Create { .. } => "create",
            Self::BeginDesign => "begin_design",
            Self::SubmitDesign => "submit_design",
            Self::SubmitDesignReview { .. } => "submit_design_review",
            Self::StartImplementation => "start_implementation",
            Self::RequestDesignChange => "request_design_change",
            Self::ReportImplementation => "report_implementation",
            Self::SubmitValidation { .. } => "submit_validation",
            Self::AskUser(_) => "ask_user",
            Self::Answer { .. } => "answer",
            Self::Note => "note",
            Self::Approve { .. } => "approve",
            Self::CheckBefore { .. } => "check-before",
            Self::RequestChanges { .. } => "request-changes",
            Self::Complete { .. } => "complete",
            Self::Edit { .. } => "edit",
            Self::Skip => "skip",
            Self::AcceptChanges { .. } => "accept-changes",
            Self::Verify { .. } => "verify",
            Self::Restore { .. } => "restore",
            Self::Pause => "pause",
            Self::Resume { .. } => "resume",
            Self::Cancel { .. } => "cancel",
            Self::Assign { .. } => "assign",
            Self::SealFailed { .. } => "seal-failed",
        }
    }

    /// Whether the user added to the brief with it.
    pub fn is_note(&self) -> bool {
        matches!(self, Self::Note | Self::Answer { .. })
    }

    /// Whether the step turned down a design or an implementation.
    pub fn is_objection(&self) -> bool {
        match self {
            Self::SubmitDesignReview { verdict } => *verdict == ReviewVerdict::RequestChanges,
            Self::SubmitValidation { verdict } => *verdict == ValidationVerdict::Fail,
            Self::RequestDesignChange | Self::RequestChanges { .. } => true,
            _ => false,
        }
    }
}

/// A list of paths that may be long: how many it has, and the first few.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct SomePaths {
    pub count: usize,
    pub first: Vec<String>,
}

impl SomePaths {
    const KEPT: usize = 20;

    pub fn of<'a>(paths: impl ExactSizeIterator<Item = &'a String>) -> Self {
        Self {
            count: paths.len(),
            first: paths.take(Self::KEPT).cloned().collect(),
        }
    }

    /// "a, b and 3 more", naming at most `shown`.
    pub fn in_words(&self, shown: usize) -> String {
        let first = &self.first[..self.first.len().min(shown)];
        let named = crate::text::some_of(first, shown);
        match self.count.saturating_sub(first.len()) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }
}

/// An implementation that has not been reported yet.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct WorkSoFar {
    pub changed: SomePaths,
    pub tree_hash: String,
}

/// How many of a run's checks passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Tally {
    pub passed: usize,
    pub run: usize,
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let checks = crate::text::count(self.run, "check");
        write!(f, "{} of {checks} passed", self.passed)
    }
}

/// Changes to the tree that kah took back.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Undone {
    pub paths: SomePaths,
    /// The folder with what was there, relative to `KAH_HOME`.
    pub safety_copy: String,
}

/// An event as `task log` and the page show it.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct EventView {
    pub time: String,
    pub actor: Party,
    #[serde(flatten)]
    pub kind: EventKind,
    pub from: Option<State>,
    pub to: State,
    pub design_version: u32,
    pub artifacts: Vec<ArtifactView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// For people to read: the reason that was given, and what `kind` holds. No program should parse it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}
