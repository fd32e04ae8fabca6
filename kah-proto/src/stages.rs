//! The six stages that people think in, and how one can end other than by passing.

use std::fmt;

use bincode::{Decode, Encode};
use serde::Serialize;

named_enum! {
    StageName {
        Design = "design",
        Review = "review",
        Approval = "approval",
        Implementation = "implementation",
        Validation = "validation",
        Completion = "completion",
    }
}

named_enum! {
    StageOutcome {
        Skipped = "skipped",
        /// Its last round ended in a rejection or a failure.
        Failed = "failed",
        /// The user approved a design that the review rejected.
        Overruled = "overruled",
        /// The user completed the task with `--override`.
        Overridden = "overridden",
        /// It lies before a broken seal.
        Unproven = "unproven",
    }
}

/// A stage that the task has left behind, and that did not pass.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct NotPassed {
    pub stage: StageName,
    pub outcome: StageOutcome,
}

/// "review skipped".
impl fmt::Display for NotPassed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.stage, self.outcome)
    }
}
