//! The second half of a step: all that depends on what was observed in the working tree.

use kah_proto::text::count;
use kah_proto::{
    Action, ArtifactKind, EventKind, Party, Result, SomePaths, State, Undone, ValidationVerdict,
};

use super::file_kinds::is_source;
use super::next_task::{Decision, NextTask};
use super::{
    Findings, Implementation, NewRecord, Observation, Plan, Task, TreeFacts, evidence, gates,
    undoing, validation,
};

/// How many paths a note names.
const NAMED_PATHS: usize = 10;

/// `tree` is what the plan's observation found.
pub fn decide(mut plan: Plan, tree: &TreeFacts) -> Result<Decision> {
    plan.check_tree(tree)?;
    plan.take_record(tree);
    plan.apply_results(tree)?;
    describe_changes(&mut plan.next, tree);
    Ok(plan.next.enter(plan.to))
}

/// Completes what [`create`](super::create) returned.
pub fn with_first_record(mut created: Decision, record: NewRecord) -> Decision {
    created.task.record = record.id;
    created.task.tree_hash = record.tree_hash;
    created
}

impl Plan<'_> {
    fn check_tree(&self, tree: &TreeFacts) -> Result<()> {
        let shown = self.facts.seen.changes.as_ref();
        let differs_from_shown = shown.is_some_and(|shown| *shown != tree.changes);
        let must_be_unchanged = match &self.observation {
            Observation::PlanRestore(paths) => {
                return undoing::restore_is_safe(paths, differs_from_shown, tree);
            }
            Observation::PlanUndoWork(_) => {
                return undoing::undoing_work_is_safe(self.task, differs_from_shown, tree);
            }
            Observation::Compare | Observation::CompareAndRecord(_) => true,
            // The user accepts the changes that were on screen, and no others.
            _ => differs_from_shown,
        };
        if must_be_unchanged {
            gates::tree_is_unchanged(self.task, self.actor, self.action, tree)?;
        }
        gates::validator_has_read_it(self.task, self.action, self.facts)
    }

    /// Makes a new record the task's own. A verdict on other work than that does not count any more.
    fn take_record(&mut self, tree: &TreeFacts) {
        if let Some(record) = &tree.new_record {
            self.next.task.record = record.id.clone();
            self.next.task.tree_hash = record.tree_hash.clone();
            self.next.task.implementation = record.implementation.clone();
            if self.task.is_being_judged() && is_other_work(self.task, record, tree) {
                self.drop_verdict(tree);
            }
        }
        let leaves_validation =
            self.task.state() == State::AwaitingValidation && self.to != State::AwaitingValidation;
        if leaves_validation && self.actor == Party::User {
            self.next.make_validator_reread();
        }
        // It is set at the approval already, for work that the user does by hand in the implementer's place.
        let begins_work = matches!(
            self.action,
            Action::Approve { .. } | Action::StartImplementation
        );
        if begins_work && !self.task.has_begun_work() {
            self.next.task.baseline = Some(self.next.task.record.clone());
        }
    }

    fn drop_verdict(&mut self, tree: &TreeFacts) {
        if let Some(findings) = &mut self.next.data.findings {
            *findings = Findings::Stale;
        }
        if self.to == State::AwaitingCompletionApproval {
            self.to = State::AwaitingValidation;
        }
        // `verify` names the files to its caller, which is enough for by-products but not for code.
        let is_validator = self.actor == self.task.cast.validator.into();
        let wrote_code = tree.run.created.iter().any(|path| is_source(path));
        let has_been_told = is_validator && tree.run.rewritten.is_empty() && !wrote_code;
        if !has_been_told {
            self.next.make_validator_reread();
        }
    }

    /// The parts of an action that rest on the tree: runs of the checks, and verdicts.
    fn apply_results(&mut self, tree: &TreeFacts) -> Result<()> {
        let task = self.task;
        let next = &mut self.next;
        // After such a step the tree may hold work that is not the run's, and must not be undone with it.
        if !matches!(self.action, Action::Assign { .. } | Action::Note { .. }) {
            next.data.checking_before = None;
        }
        match self.action {
            Action::Approve { check_before, .. } if !task.has_begun_work() => {
                // The run would be undone, and with it what another slot wrote meanwhile.
                let is_alone = tree.implementing_slot.is_none();
                next.task.before = None;
                if *check_before && is_alone && evidence::can_check_before(task) {
                    next.data.checking_before = self.facts.process;
                }
            }
            Action::CheckBefore(run) => evidence::take_before(next, run),
            Action::Verify { run, .. } => evidence::take(next, run, tree),
            Action::SubmitValidation(submitted) => {
                let (judgements, document) = validation::check(task, submitted)?;
                if submitted.verdict == ValidationVerdict::Pass {
                    evidence::require_passed(task, self.actor)?;
                }
                next.data.findings = Some(Findings::Current(judgements));
                next.task.reread_after = None;
                next.write(ArtifactKind::ValidationReport, document);
            }
            Action::Complete { override_reason } if override_reason.is_none() => {
                evidence::require_passed(task, self.actor)?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether `record` has other work in it than the task's validator has been shown.
fn is_other_work(task: &Task, record: &NewRecord, tree: &TreeFacts) -> bool {
    let paths = |work: &Option<Implementation>| Some(work.as_ref()?.paths_sha256.clone());
    let has_other_paths = paths(&record.implementation) != paths(&task.implementation);
    // A run may rewrite its own output at any time.
    let run = &tree.run;
    let is_only_output =
        !run.outputs.is_empty() && run.created.is_empty() && run.rewritten.is_empty();
    let has_other_content = record.tree_hash != task.tree_hash && !is_only_output;
    has_other_paths || has_other_content || tree.record_lost
}

/// Puts the paths that the step accepted, undid or found into its event.
fn describe_changes(next: &mut NextTask, tree: &TreeFacts) {
    let paths = SomePaths::of(tree.changed_paths());
    let named = paths.in_words(NAMED_PATHS);
    let mut lines = Vec::new();
    match &mut next.event().kind {
        EventKind::Approve { accepted, .. }
        | EventKind::AcceptChanges { accepted, .. }
        | EventKind::Resume { accepted } => {
            if paths.count > 0 {
                let number = count(paths.count, "changed path");
                lines.push(format!("Accepted {number}: {named}"));
            }
            *accepted = paths;
        }
        EventKind::CheckBefore { undone, .. }
        | EventKind::Restore { undone }
        | EventKind::Cancel { undone } => {
            if let Some(folder) = &tree.safety_copy {
                lines.push(format!("Restored {}: {named}", count(paths.count, "path")));
                lines.push(format!("Safety copy: KAH_HOME/{folder}"));
                *undone = Some(Undone {
                    paths,
                    safety_copy: folder.clone(),
                });
            }
        }
        EventKind::Verify { kept_changing, .. } => *kept_changing = paths,
        EventKind::Assign { work, .. } => *work = tree.work_so_far.clone(),
        _ => {}
    }
    for line in lines {
        next.note(&line);
    }
}
