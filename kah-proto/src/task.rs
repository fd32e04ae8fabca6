//! A task as the daemon shows it.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    Cast, CheckRun, Criterion, EventView, Flag, Judgement, OwnWork, Party, Policy, Role, Run,
    Situation,
};

named_enum! {
    State {
        Discovery = "discovery",
        DesignDraft = "design_draft",
        AwaitingReview = "awaiting_review",
        AwaitingApproval = "awaiting_approval",
        Approved = "approved",
        Implementing = "implementing",
        AwaitingValidation = "awaiting_validation",
        AwaitingCompletionApproval = "awaiting_completion_approval",
        AwaitingUserDecision = "awaiting_user_decision",
        Completed = "completed",
        Cancelled = "cancelled",
    }
}

impl State {
    pub fn is_active(self) -> bool {
        !matches!(self, Self::Completed | Self::Cancelled)
    }

    pub fn is_read_only(self) -> bool {
        self.is_active() && self != Self::Implementing
    }
}

named_enum! {
    TaskType { Greenfield = "greenfield", ExistingChange = "existing-change" }
}

named_enum! {
    ArtifactKind {
        Brief = "brief",
        Requirements = "requirements",
        RepositoryFacts = "repository-facts",
        Architecture = "architecture",
        ImplementationPlan = "implementation-plan",
        AcceptanceCriteria = "acceptance-criteria",
        TestPlan = "test-plan",
        Risks = "risks",
        DesignReview = "codex-review",
        DesignChangeRequest = "design-change-request",
        ImplementationReport = "implementation-report",
        ValidationReport = "validation-report",
        Verification = "verification",
        /// What the user added to the brief, or answered.
        Note = "note",
    }
}

impl ArtifactKind {
    /// Whether this is one of the seven sections that the design hash covers.
    pub fn is_design(self) -> bool {
        (Self::Requirements..=Self::Risks).contains(&self)
    }
}

named_enum! {
    ChangeKind {
        Added = "added",
        Modified = "modified",
        Deleted = "deleted",
        Mode = "mode",
        Renamed = "renamed",
        /// Git will not commit it: a new rule hides it, or the design plans a file that an old rule hides.
        Ignored = "ignored",
        /// Git ignored it, and would commit it now.
        NoLongerIgnored = "no longer ignored",
    }
}

named_enum! {
    /// What gave a file its present content, where that was not the implementer.
    Origin {
        CreatedByChecks = "created_by_checks",
        RewrittenByChecks = "rewritten_by_checks",
        /// It changes in every run of the checks.
        Output = "output",
        Pulled = "pulled",
    }
}

impl Origin {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::CreatedByChecks => "created while the checks ran",
            Self::RewrittenByChecks => "rewritten while the checks ran",
            Self::Output => "output of the checks",
            Self::Pulled => "came with a pull",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub change: ChangeKind,
    /// For a change of mode, the one to go back to, in octal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded_mode: Option<String>,
    /// Whether the design plans this path; in a list of changes to accept, whether it cites or plans it.
    pub in_design: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// `git add -A` passes over this change: it is in a repository below the project, or Git was told to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_staged: bool,
}

impl Change {
    pub fn new(path: String, change: ChangeKind) -> Self {
        Self {
            path,
            change,
            recorded_mode: None,
            in_design: false,
            renamed_from: None,
            origin: None,
            not_staged: false,
        }
    }

    /// In an implementation: nothing accounts for this change.
    pub fn is_unplanned(&self) -> bool {
        !self.in_design && self.origin != Some(Origin::Pulled)
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct ArtifactView {
    pub kind: ArtifactKind,
    pub version: u32,
    /// Relative to the project.
    pub path: String,
    pub sha256: String,
}

/// What every workflow tool and `kahctl task … --json` return.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct TaskView {
    pub id: String,
    pub title: String,
    #[serde(rename = "type")]
    pub kind: TaskType,
    pub slot: String,
    pub state: State,
    pub paused: bool,
    pub design_version: u32,
    pub design_hash: Option<String>,
    pub approved: bool,
    /// The task is finished and its seal fails, so nothing that it says of itself is proven.
    pub unverified: bool,
    pub roles: Cast,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_work: Vec<OwnWork>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_passed: Vec<crate::NotPassed>,
    pub waiting_on: Option<Party>,
    /// The role in which an agent is waited on.
    pub waiting_on_role: Option<Role>,
    pub next_action: String,
    /// Only for the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub situation: Option<Box<Situation>>,
    /// Empty in the result of an agent's step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<ArtifactView>,
    pub created_at: String,
    pub updated_at: String,
}

impl TaskView {
    /// The choice, if the user has it now, be it open or blocked.
    pub fn offer(&self, choice: crate::Choice) -> Option<&crate::Offer> {
        self.situation.as_ref()?.offer(choice)
    }

    pub fn forward_offer(&self) -> Option<&crate::Offer> {
        self.offer(self.situation.as_ref()?.forward?)
    }
}

#[derive(Clone, Debug, Default, Encode, Decode, Serialize)]
pub struct TaskReply {
    pub task: Option<TaskView>,
    /// For an agent: how many messages `check_messages` would return.
    #[serde(skip_serializing_if = "is_zero")]
    pub unread_messages: usize,
    /// Something the caller should know that is not part of the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct TaskList {
    pub tasks: Vec<TaskView>,
    /// Tasks that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<crate::Refusal>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// All that a person deciding on a task may want to see, but for the artifacts' texts.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct TaskDetail {
    pub task: TaskView,
    pub policy: Policy,
    pub criteria: Vec<Criterion>,
    pub planned_files: Vec<String>,
    /// Empty unless they are about the recorded tree.
    pub judgements: Vec<Judgement>,
    /// There was a validation, and the tree has changed since.
    pub verdict_is_stale: bool,
    pub tree_hash: String,
    pub evidence: Option<crate::EvidenceView>,
    /// An approval now can be followed by a run of the checks.
    pub can_check_before: bool,
    /// That run is going on.
    pub is_checking_before: bool,
    /// Its results.
    pub before: Option<Run>,
    pub flags: Vec<Flag>,
    /// The user's globs, from the policy and from `accept-changes`.
    pub ignore: Vec<String>,
    /// Globs of the files that the user has called the checks' output.
    pub outputs: Vec<String>,
    pub events: Vec<EventView>,
}

impl TaskDetail {
    /// Who ran a criterion's check, and the result, if the newest run counts.
    pub fn run_of(&self, criterion: &Criterion) -> Option<(Party, &CheckRun)> {
        let evidence = self.evidence.as_ref().filter(|evidence| evidence.counts)?;
        Some((
            evidence.caller,
            crate::run_of(&evidence.run.checks, criterion)?,
        ))
    }

    pub fn run_before(&self, criterion: &Criterion) -> Option<&CheckRun> {
        crate::run_of(&self.before.as_ref()?.checks, criterion)
    }
}

/// Which task a request means: `id` or a unique prefix of it, else the active one of `slot`.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Selector {
    pub id: Option<String>,
    pub slot: Option<String>,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct ArtifactText {
    #[serde(flatten)]
    pub artifact: ArtifactView,
    pub text: String,
    /// False where the file no longer has its recorded hash.
    pub intact: bool,
}
