//! What must be found out about the working tree before a step can be decided.

use kah_proto::{Action, Party, Role, State};

use super::task::has_work_in;
use super::{Facts, Task, evidence};

#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    Nothing,
    /// Compare the tree with the record. The step is refused if they differ.
    Compare,
    /// The same, and if they agree, take a new record.
    CompareAndRecord(RecordRules),
    /// List how the tree differs from the record, and take a new one. This is also the way on from a lost record.
    Accept(RecordRules),
    /// Take a new record. There is nothing to compare, because the implementer was free to change the tree.
    Record(RecordRules),
    /// The same, for a step that must not fail.
    RecordIfPossible(RecordRules),
    /// List what the implementer has changed so far.
    ListWork,
    /// Find what a run of the checks did to the tree that had `tree_hash`.
    EndOfRun {
        tree_hash: String,
        /// Only a run in which each check came to its end is worth repeating.
        is_finished: bool,
    },
    /// Undo what the run before the work changed.
    UndoRun,
    /// Work out how to put these paths back. No paths means all.
    PlanRestore(Vec<String>),
    /// Work out how to put the tree back to the baseline. With rules, take a record first, which keeps the diff.
    PlanUndoWork(Option<RecordRules>),
}

/// The slots of a project have one working tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TreeUse {
    Unused,
    /// Other slots may take such steps at the same time.
    Shared,
    /// No other slot may look at the tree, or begin to implement in it.
    Alone,
}

/// How to take a record for a task as it will be after the step.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordRules {
    pub ignore: Vec<String>,
    pub planned: Vec<String>,
    /// Also store how the tree differs from the baseline.
    pub lists_work: bool,
    /// How much content may be copied.
    pub budget_bytes: u64,
}

impl RecordRules {
    /// For a step that leaves `task` in its state.
    pub fn of(task: &Task) -> Self {
        Self::in_state(task, task.state())
    }

    fn in_state(task: &Task, state: State) -> Self {
        let has_work = task.has_begun_work() || has_work_in(state);
        let budget_mib = if state.is_active() {
            task.policy.max_record_mib
        } else {
            0
        };
        Self {
            ignore: task.ignore_globs(),
            planned: task.planned_files().to_vec(),
            lists_work: has_work && state != State::Implementing,
            budget_bytes: u64::from(budget_mib) << 20,
        }
    }
}

/// For an admitted step that takes `task` to the state `to`. `next` has the globs and the design that it will have.
pub fn needed(
    task: &Task,
    actor: Party,
    action: &Action,
    next: &Task,
    to: State,
    facts: &Facts,
) -> Observation {
    let rules = || RecordRules::in_state(next, to);
    let is_implementing = task.state() == State::Implementing;
    match action {
        Action::Verify { tree_hash, run } => Observation::EndOfRun {
            tree_hash: tree_hash.clone(),
            is_finished: evidence::is_finished(run),
        },
        Action::CheckBefore(_) => Observation::UndoRun,
        Action::Restore { paths } => Observation::PlanRestore(paths.clone()),
        Action::Assign { role, .. } if is_implementing && *role == Role::Implementer => {
            Observation::ListWork
        }
        Action::Assign { .. }
        | Action::Pause
        | Action::AskUser(_)
        | Action::Answer { .. }
        | Action::Note { .. } => Observation::Nothing,
        // A cancelled task leaves its diff too.
        Action::Cancel { restore: true, .. } => {
            let is_confirmed = facts.seen.changes.is_some();
            Observation::PlanUndoWork((is_implementing && is_confirmed).then(rules))
        }
        Action::Cancel { .. } if is_implementing => Observation::RecordIfPossible(rules()),
        _ if is_implementing => Observation::Record(rules()),

        Action::AcceptChanges { .. } | Action::Resume => Observation::Accept(rules()),
        Action::Approve { accept_changes, .. } if *accept_changes => Observation::Accept(rules()),
        // The user has done the work by hand.
        Action::Skip { .. } if task.state() == State::Approved => Observation::Accept(rules()),
        // Only a record that knows the design's planned files will do as the baseline.
        Action::Approve { .. } => Observation::CompareAndRecord(rules()),
        Action::StartImplementation if !task.has_begun_work() => {
            Observation::CompareAndRecord(rules())
        }
        Action::Complete { .. } => Observation::Compare,
        // The user's other steps are ways out, which a changed tree must not block.
        _ if actor == Party::User => Observation::Nothing,
        _ => Observation::Compare,
    }
}
