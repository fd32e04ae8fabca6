//! When the tree may be put back: by `task restore`, and by `task cancel --restore`.

use kah_proto::text::some_of;
use kah_proto::{Code, EventKind, Refusal, Result, State};

use super::task::has_work_in;
use super::{Event, Task, TreeFacts};

const CHANGED_AGAIN: &str = "The tree has changed again since the paths were shown.";

fn other_slots_work(tree: &TreeFacts) -> Option<String> {
    let slot = tree.implementing_slot.as_ref()?;
    Some(format!(
        "Slot `{slot}` is implementing in this same tree, and a restore would undo its work."
    ))
}

/// No `paths` means all. `differs_from_shown` is set if the user confirmed another list than the present one.
pub fn restore_is_safe(paths: &[String], differs_from_shown: bool, tree: &TreeFacts) -> Result<()> {
    if let Some(message) = other_slots_work(tree) {
        return Err(Refusal::new(
            Code::WrongState,
            message,
            "Keep the changes with `kahctl task accept-changes`. A worktree for each slot avoids this: `kahctl up --worktree`.",
        ));
    }
    let refuse = |message: String, hint: &str| {
        let refusal = Refusal::new(Code::TreeChanged, message, hint);
        Err(refusal.with_paths(tree.changes.clone()))
    };
    let undoes_everything = paths.is_empty() && !tree.changes.is_empty();
    if undoes_everything && let Some(activity) = &tree.git_activity {
        return refuse(
            format!("{activity}, so restoring everything would undo what Git has brought in."),
            "Keep the changes with `kahctl task accept-changes`, or name what to undo: `kahctl task restore -- PATH…`.",
        );
    }
    if differs_from_shown {
        return refuse(CHANGED_AGAIN.into(), "Run `kahctl task restore` again.");
    }
    Ok(())
}

/// For `task cancel --restore`. `tree.changes` lead from the baseline to the present tree.
pub fn undoing_work_is_safe(task: &Task, differs_from_shown: bool, tree: &TreeFacts) -> Result<()> {
    let id = &task.id;
    let refuse = |code, message: String, hint: String| Err(Refusal::new(code, message, hint));
    if differs_from_shown {
        return refuse(
            Code::TreeChanged,
            CHANGED_AGAIN.into(),
            format!(
                "Stop what is writing to it, and run `kahctl task cancel {id} --restore` again."
            ),
        );
    }
    if tree.changes.is_empty() {
        return Ok(());
    }
    let by_hand =
        format!("Run `kahctl task cancel {id}` without `--restore`, and undo the work with Git.");
    if let Some(message) = other_slots_work(tree) {
        return refuse(Code::WrongState, message, by_hand);
    }
    if let Some(activity) = &tree.git_activity {
        let message = format!("{activity}, so a restore would undo what Git has brought in.");
        return refuse(Code::TreeChanged, message, by_hand);
    }
    Ok(())
}

/// For the same command. The tree does not say whose each change is, so none of `others` may have worked in it since.
pub fn work_is_its_own(task: &Task, others: &[Task]) -> Result<()> {
    let before_work = task
        .events
        .iter()
        .take_while(|event| !has_work_in(event.to));
    let approvals = before_work.filter(|event| matches!(event.kind, EventKind::Approve { .. }));
    let Some(approval) = approvals.last().filter(|_| task.has_begun_work()) else {
        return Ok(());
    };
    let ends_work = |event: &Event| {
        let was_working = matches!(event.from, Some(State::Approved | State::Implementing));
        was_working && event.to == State::AwaitingValidation && event.time > approval.time
    };
    for other in others {
        if other.id != task.id
            && other.state() != State::Cancelled
            && other.events.iter().any(ends_work)
        {
            return Err(Refusal::new(
                Code::WrongState,
                format!(
                    "Task {} in slot `{}` has been implemented in this same tree meanwhile, and a restore would undo that too.",
                    other.id, other.slot
                ),
                "Run `kahctl task cancel` without `--restore`, and undo the work with Git.",
            ));
        }
    }
    Ok(())
}

/// After that restore. The task must not end while there is more to undo, because its records end with it.
pub fn work_is_undone(task: &Task, tree: &TreeFacts) -> Result<()> {
    if tree.changes.is_empty() {
        return Ok(());
    }
    let paths = some_of(tree.changed_paths(), 5);
    let refusal = Refusal::new(
        Code::TreeChanged,
        format!(
            "The tree changed while it was being restored, so the task is not cancelled: {paths}."
        ),
        format!(
            "Stop what is writing to it, and run `kahctl task cancel {} --restore` again.",
            task.id
        ),
    );
    Err(refusal.with_paths(tree.changes.clone()))
}
