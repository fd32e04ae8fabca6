//! What agents and the user can do to a task. Tool arguments deserialise straight into these types.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{Agent, ArtifactKind, CastChoices, Role, TaskType};

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    #[serde(default)]
    pub id: String,
    #[serde(default)]
    pub text: String,
    /// A shell command that exits 0 when the criterion holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// It should hold before the work too. Left out when false, so that it is no part of such a design's hash.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guard: bool,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepositoryFact {
    #[serde(default)]
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(default)]
    pub fact: String,
}

/// A design or a revision of one. What is `None` carries over.
#[derive(Clone, Debug, Default, Encode, Decode, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub requirements: Option<String>,
    pub architecture: Option<String>,
    pub implementation_plan: Option<String>,
    pub test_plan: Option<String>,
    pub risks: Option<String>,
    pub acceptance_criteria: Option<Vec<Criterion>>,
    pub repository_facts: Option<Vec<RepositoryFact>>,
    pub planned_files: Option<Vec<String>>,
    /// They are applied in order, to the sections as they would be without them.
    pub edits: Option<Vec<SectionEdit>>,
    /// A phrase for each part of the call that could not be taken in. With any, the design is refused.
    #[serde(skip)]
    pub faults: Vec<String>,
}

/// Replaces the one place in a section that has the text `old`.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SectionEdit {
    pub section: String,
    pub old: String,
    pub new: String,
}

named_enum! {
    ReviewVerdict { Approve = "approve", RequestChanges = "request_changes" }
}

#[derive(Clone, Debug, Encode, Decode, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub design_version: u32,
    pub verdict: ReviewVerdict,
    pub review: String,
}

named_enum! {
    ValidationVerdict { Pass = "pass", Fail = "fail" }
}

/// The validator's finding on one criterion.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Judgement {
    pub id: String,
    pub met: bool,
    pub evidence: String,
}

#[derive(Clone, Debug, Encode, Decode, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Validation {
    pub verdict: ValidationVerdict,
    pub report: String,
    #[serde(default)]
    pub criteria: Vec<Judgement>,
}

/// What an agent asks the user.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    pub options: Vec<String>,
}

impl Question {
    /// Whether the user may choose an option by its number, from 1. Among "3", "5" and "10" that would mislead.
    pub fn has_numbers(&self) -> bool {
        let starts_with_digit =
            |option: &String| option.trim().starts_with(|c: char| c.is_ascii_digit());
        !self.options.iter().any(starts_with_digit)
    }

    /// A line for each option, as the user is shown it.
    pub fn option_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (number, option) in (1..).zip(&self.options) {
            let option = option.replace('\n', " ");
            lines.push(if self.has_numbers() {
                format!("{number}. {option}")
            } else {
                format!("- {option}")
            });
        }
        lines
    }
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct NewTask {
    pub kind: TaskType,
    pub title: String,
    pub brief: String,
    pub roles: CastChoices,
    pub slot: Option<String>,
}

/// What a step asks for.
#[derive(Clone, Debug, Encode, Decode)]
pub enum Action {
    BeginDesign,
    SubmitDesign(Box<Draft>),
    SubmitDesignReview(Review),
    StartImplementation,
    RequestDesignChange {
        reason: String,
    },
    ReportImplementation {
        report: String,
    },
    SubmitValidation(Validation),
    AskUser(Question),
    Answer {
        text: String,
        /// The user typed it to the agent, whose hook passed it on.
        in_window: bool,
    },
    Note {
        text: String,
    },
    Approve {
        accept_changes: bool,
        /// The caller will run the checks next. The implementer waits until it has, or has ended.
        check_before: bool,
        note: Option<String>,
    },
    /// Ends that run. Checks that it did not finish are left out.
    CheckBefore(crate::Run),
    RequestChanges {
        reason: String,
        implementation: bool,
    },
    Complete {
        override_reason: Option<String>,
    },
    Edit {
        kind: ArtifactKind,
        text: String,
    },
    Skip {
        reason: String,
    },
    AcceptChanges {
        ignore: Vec<String>,
        outputs: Vec<String>,
    },
    /// Open to agents too. `tree_hash` is the plan's.
    Verify {
        tree_hash: String,
        run: crate::Run,
    },
    /// No paths means all. Until [`Seen::changes`] repeats the answer's list, nothing is touched.
    Restore {
        paths: Vec<String>,
    },
    Pause,
    Resume,
    Cancel {
        reason: Option<String>,
        /// Undo the implementation first. As with `Restore`, nothing is done until the list is repeated.
        restore: bool,
    },
    Assign {
        role: Role,
        agent: Agent,
    },
}

impl Action {
    /// Whether the step puts files back, and is answered with a [`Restoration`](crate::Restoration).
    pub fn restores(&self) -> bool {
        matches!(
            self,
            Self::Restore { .. } | Self::Cancel { restore: true, .. }
        )
    }

    /// The tool's or subcommand's name.
    pub fn name(&self) -> &'static str {
        match self {
            Self::BeginDesign => "begin_design",
            Self::SubmitDesign(_) => "submit_design",
            Self::SubmitDesignReview(_) => "submit_design_review",
            Self::StartImplementation => "start_implementation",
            Self::RequestDesignChange { .. } => "request_design_change",
            Self::ReportImplementation { .. } => "report_implementation",
            Self::SubmitValidation(_) => "submit_validation",
            Self::AskUser(_) => "ask_user",
            Self::Answer { .. } => "answer",
            Self::Note { .. } => "note",
            Self::Approve { .. } => "approve",
            Self::CheckBefore(_) => "check-before",
            Self::RequestChanges { .. } => "request-changes",
            Self::Complete { .. } => "complete",
            Self::Edit { .. } => "edit",
            Self::Skip { .. } => "skip",
            Self::AcceptChanges { .. } => "accept-changes",
            Self::Verify { .. } => "verify",
            Self::Restore { .. } => "restore",
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Cancel { .. } => "cancel",
            Self::Assign { .. } => "assign",
        }
    }
}

/// What the user had on screen. The step is refused if that has moved on.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Seen {
    /// The design's hash, or a prefix of it.
    pub hash: Option<String>,
    /// The open question, for an answer.
    pub question: Option<String>,
    /// The recorded tree's hash, for a decision on the implementation.
    pub tree_hash: Option<String>,
    /// The changes to the tree that the step would accept or undo.
    pub changes: Option<Vec<crate::Change>>,
}

/// One attempt to change a task.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Step {
    pub task: crate::Selector,
    pub action: Action,
    pub seen: Seen,
    /// The caller's model, where its client names it in the call.
    pub model: Option<String>,
}
