//! Runs of a design's checks, what the implementation changed, and putting the tree back.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{Change, Criterion, Party, TaskView};

/// The checks to run, and what ties their results to a design and a tree.
#[derive(Clone, Debug, Encode, Decode)]
pub struct CheckPlan {
    pub task: String,
    pub design_hash: String,
    pub tree_hash: String,
    pub criteria: Vec<Criterion>,
    pub timeout_s: u32,
}

named_enum! {
    CheckOutcome { Passed = "passed", Failed = "failed", TimedOut = "timed out", Interrupted = "interrupted" }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct CheckRun {
    /// The criterion's.
    pub id: String,
    pub command: String,
    pub outcome: CheckOutcome,
    /// `None` where a signal ended it.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// The end of standard output and error together.
    pub output: String,
}

impl CheckRun {
    /// "failed, exit 1, 0.4 s".
    pub fn summary(&self) -> String {
        let code = self.exit_code.map(|code| format!(", exit {code}")).unwrap_or_default();
        format!("{}{code}, {:.1} s", self.outcome, self.duration_ms as f64 / 1000.0)
    }
}

/// The newest run of the approved design's checks.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct EvidenceView {
    pub caller: Party,
    pub tree_hash: String,
    /// Whether the run is of the recorded tree, and not void.
    pub counts: bool,
    /// The first few of the files that the run changed. Any makes it void.
    pub changed: Vec<String>,
    /// With short ends of their output; the `verification` artifact has more.
    pub checks: Vec<CheckRun>,
}

/// What the daemon itself saw change since the implementation began.
#[derive(Clone, Debug, Default, Encode, Decode, Serialize)]
pub struct CodeChanges {
    /// `in_design` is false for a file outside `planned_files`.
    pub files: Vec<Change>,
    pub patch: String,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Unrestorable {
    pub path: String,
    pub reason: String,
}

/// What `task restore` would do, or has done.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct Restoration {
    pub task: TaskView,
    pub restored: Vec<Change>,
    pub not_restored: Vec<Unrestorable>,
    /// The folder with all that was replaced or removed.
    pub safety_copy: Option<String>,
    /// Other slots whose unfinished implementations are in this tree, and may be among the changes.
    pub work_of_slots: Vec<String>,
}
