//! Runs of a design's checks, what the implementation changed, and putting the tree back.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::text::excerpt;
use crate::{Change, Criterion, FileDiff, Party, Tally, TaskView};

/// The checks to run, and what ties their results to a design and a tree.
#[derive(Clone, Debug, Encode, Decode)]
pub struct CheckPlan {
    pub task: String,
    pub design_hash: String,
    pub tree_hash: String,
    pub criteria: Vec<Criterion>,
    pub timeout_s: u32,
    /// The results from before the work, if there are any.
    pub before: Vec<CheckRun>,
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
        let code = self
            .exit_code
            .map(|code| format!(", exit {code}"))
            .unwrap_or_default();
        format!(
            "{}{code}, {:.1} s",
            self.outcome,
            self.duration_ms as f64 / 1000.0
        )
    }

    /// Test runners end with their totals, so this shows at a glance how much was tested.
    pub fn last_line(&self) -> Option<String> {
        let line = self
            .output
            .lines()
            .map(str::trim)
            .rfind(|line| !line.is_empty())?;
        Some(excerpt(line, 160).into_owned())
    }

    /// "passed, exit 0, 0.4 s: 714 passed".
    pub fn summary_with_last_line(&self) -> String {
        match self.last_line() {
            Some(line) => format!("{}: {line}", self.summary()),
            None => self.summary(),
        }
    }
}

/// The result of `criterion`'s check among `runs`. It is found by its command, which a new design may have changed.
pub fn run_of<'a>(runs: &'a [CheckRun], criterion: &Criterion) -> Option<&'a CheckRun> {
    let mut same_command = runs
        .iter()
        .filter(|run| Some(&run.command) == criterion.check.as_ref());
    same_command
        .clone()
        .find(|run| run.id == criterion.id)
        .or_else(|| same_command.next())
}

/// One run of all the checks.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Run {
    /// The shell's command line.
    pub shell: String,
    /// The `PATH` that the checks had.
    pub path: String,
    pub checks: Vec<CheckRun>,
}

impl Run {
    /// For a run that was stored in format 1.
    pub const UNKNOWN_SHELL: &str = "the system's shell";

    pub fn tally(&self) -> Tally {
        let has_passed = |check: &&CheckRun| check.outcome == CheckOutcome::Passed;
        Tally {
            passed: self.checks.iter().filter(has_passed).count(),
            run: self.checks.len(),
        }
    }
}

/// The newest run of the approved design's checks.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct EvidenceView {
    pub caller: Party,
    pub tree_hash: String,
    /// Whether the run is of the recorded tree, and left it settled.
    pub counts: bool,
    /// The first few of the files that kept changing. With any, the run does not count.
    pub changed: Vec<String>,
    /// What to do about them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// With short ends of the output; the `verification` artifact has more.
    #[serde(flatten)]
    pub run: Run,
}

named_enum! {
    FlagKind {
        PassedBefore = "passed_before",
        NegatedPipeline = "negated_pipeline",
        TestsRemoved = "tests_removed",
        TestsSkipped = "tests_skipped",
        TestSettings = "test_settings",
        PlansEverything = "plans_everything",
        PlannedButIgnored = "planned_but_ignored",
        NoLongerIgnored = "no_longer_ignored",
        NotStaged = "not_staged",
        PartOfRepository = "part_of_repository",
        OtherShell = "other_shell",
    }
}

/// Something that may make a green result worth less than it seems. It blocks nothing.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Flag {
    pub kind: FlagKind,
    pub text: String,
}

/// What the daemon itself saw change since the implementation began.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct CodeChanges {
    /// `in_design` is false for a file outside `planned_files`.
    pub files: Vec<Change>,
    /// One for each of `files`, in the same order, if they were asked for.
    pub diffs: Vec<FileDiff>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Unrestorable {
    pub path: String,
    pub reason: String,
}

/// What `task restore` or `task cancel --restore` would do, or has done.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct Restoration {
    pub task: TaskView,
    pub restored: Vec<Change>,
    pub not_restored: Vec<Unrestorable>,
    /// The folder with all that was replaced or removed.
    pub safety_copy: Option<String>,
    /// Other slots whose unfinished implementations are in this tree, and may be among the changes.
    pub work_of_slots: Vec<String>,
    /// The agent that may still write to the tree.
    #[serde(skip)]
    pub agent_to_stop: Option<crate::Agent>,
}
