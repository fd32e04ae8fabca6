//! Which stages a task has left behind without passing them. The state alone does not tell.

use kah_proto::{
    EventKind, NotPassed, ReviewVerdict, StageName, StageOutcome, State, ValidationVerdict,
};

use super::{Event, Stage, Task};

/// In the order of the stages. A stage that the task has been sent back to, or before, starts anew.
pub fn not_passed(task: &Task) -> Vec<NotPassed> {
    let mut found = Vec::new();
    for &stage in stages_behind(task) {
        let outcome = match stage {
            StageName::Design | StageName::Approval => None,
            StageName::Review => review(task),
            StageName::Implementation => implementation(task),
            StageName::Validation => validation(task),
            StageName::Completion => completion(task),
        };
        found.extend(outcome.map(|outcome| NotPassed { stage, outcome }));
    }
    found
}

/// A cancelled or unverified task has none: no view says of it that anything passed.
fn stages_behind(task: &Task) -> &'static [StageName] {
    let present = match task.stage {
        _ if task.unverified => return &[],
        Stage::Cancelled(..) => return &[],
        Stage::Completed(..) => return StageName::ALL,
        Stage::Discovery | Stage::DesignDraft => StageName::Design,
        Stage::AwaitingReview => StageName::Review,
        Stage::AwaitingApproval | Stage::DesignRejected => StageName::Approval,
        Stage::Approved(..) | Stage::Implementing(_) => StageName::Implementation,
        Stage::AwaitingValidation(_) => StageName::Validation,
        Stage::WorkPassed(..) | Stage::WorkFailed(..) => StageName::Completion,
    };
    &StageName::ALL[..present as usize]
}

/// Whether `event` took the task from one of `states` to a state that is not among them.
fn leaves(event: &Event, states: &[State]) -> bool {
    let was_inside = event.from.is_some_and(|from| states.contains(&from));
    was_inside && !states.contains(&event.to)
}

fn last_to_leave<'a>(task: &'a Task, states: &[State]) -> Option<&'a Event> {
    task.events.iter().rfind(|event| leaves(event, states))
}

fn review(task: &Task) -> Option<StageOutcome> {
    // A broken seal takes a task past the review from any state.
    let ends_review = |event: &&Event| {
        let is_seal_failure = matches!(event.kind, EventKind::SealFailed { .. });
        is_seal_failure || leaves(event, &[State::AwaitingReview])
    };
    let ending = task.events.iter().rfind(ends_review);
    let is_approved = task.stage.work().is_some();
    match ending.map(|event| &event.kind) {
        Some(EventKind::SubmitDesignReview { verdict }) => match verdict {
            ReviewVerdict::Approve => None,
            ReviewVerdict::RequestChanges if is_approved => Some(StageOutcome::Overruled),
            ReviewVerdict::RequestChanges => Some(StageOutcome::Failed),
        },
        Some(EventKind::SealFailed { .. }) => Some(StageOutcome::Unproven),
        _ => Some(StageOutcome::Skipped),
    }
}

fn implementation(task: &Task) -> Option<StageOutcome> {
    let ending = last_to_leave(task, &[State::Approved, State::Implementing]);
    match ending.map(|event| &event.kind) {
        Some(EventKind::ReportImplementation) => None,
        _ => Some(StageOutcome::Skipped),
    }
}

fn validation(task: &Task) -> Option<StageOutcome> {
    let ending = last_to_leave(task, &[State::AwaitingValidation]);
    match ending.map(|event| &event.kind) {
        Some(EventKind::SubmitValidation { verdict }) => match verdict {
            ValidationVerdict::Pass => None,
            ValidationVerdict::Fail => Some(StageOutcome::Failed),
        },
        _ => Some(StageOutcome::Skipped),
    }
}

fn completion(task: &Task) -> Option<StageOutcome> {
    let is_override = |event: &Event| event.kind == EventKind::Complete { overridden: true };
    let is_overridden = task.events.iter().any(is_override);
    is_overridden.then_some(StageOutcome::Overridden)
}
