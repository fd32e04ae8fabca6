//! Who may do what, in which state, and where it leads.

use kah_proto::{Action, Code, Refusal, Result, ReviewVerdict, State, ValidationVerdict};

use super::{Role, Task};

/// An admitted step: where it leads, and what must be observed before it can be decided.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub to: State,
    /// The tree must match its record.
    pub same_tree: bool,
    /// The present tree becomes the record.
    pub new_record: bool,
}

pub fn admit(task: &Task, role: Role, action: &Action) -> Result<Needs> {
    let is_verify = matches!(action, Action::Verify { .. });
    let owner = if is_verify { role } else { owner(action) };
    if role != owner {
        let code = if owner == Role::User {
            Code::UserOnly
        } else {
            Code::WrongRole
        };
        let message = format!(
            "`{}` is for {}. {}",
            action.name(),
            owner.title(),
            situation(task)
        );
        return Err(Refusal::new(code, message, what_now(role)));
    }
    let to = destination(task, action)
        .filter(|_| task.state.is_active() && (role == Role::User || !task.paused));
    let Some(to) = to else {
        let message = format!(
            "`{}` is not possible now. {}",
            spelled_out(action),
            situation(task)
        );
        let hint = match action {
            Action::Verify { .. } if !task.paused => {
                "Checks run only from `implementing` on, once the user has approved them."
            }
            Action::CheckBefore(_) => {
                "The task moved on while the checks ran, so what they changed was not undone."
            }
            Action::Restore { .. } if task.state == State::Implementing => {
                "To undo an implementation, use Git; `kahctl task pause` stops the implementer."
            }
            _ => what_now(role),
        };
        return Err(Refusal::new(Code::WrongState, message, hint));
    };
    let takes_up_tree = matches!(
        action,
        Action::AcceptChanges { .. }
            | Action::Resume
            | Action::Approve {
                accept_changes: true,
                ..
            }
    );
    let skips_implementing = task.state == State::Approved && to == State::AwaitingValidation;
    let leaves_implementing = task.state == State::Implementing && to.is_read_only();
    // Only a record that knows the design's planned files will do as the baseline.
    let may_be_baseline = matches!(action, Action::Approve { .. })
        || (matches!(action, Action::StartImplementation) && !task.has_begun_work());
    let gated = (role != Role::User && !is_verify)
        || matches!(action, Action::Approve { .. } | Action::Complete { .. });
    Ok(Needs {
        to,
        same_tree: gated && task.state.is_read_only() && !takes_up_tree,
        new_record: takes_up_tree || skips_implementing || leaves_implementing || may_be_baseline,
    })
}

fn owner(action: &Action) -> Role {
    use Action::*;
    match action {
        BeginDesign | SubmitDesign(_) | SubmitValidation(_) => Role::Designer,
        SubmitReview(_)
        | StartImplementation
        | RequestDesignChange { .. }
        | ReportImplementation { .. } => Role::Implementer,
        _ => Role::User,
    }
}

fn destination(task: &Task, action: &Action) -> Option<State> {
    use {Action::*, State::*};
    let last_review = task.review_rounds + 1 >= task.policy.max_review_rounds;
    let last_validation = task.validation_rounds + 1 >= task.policy.max_validation_rounds;
    // `awaiting_user_decision` follows validations if the design is approved, and reviews if it is not.
    let approved = task.is_approved();
    Some(match (task.state, action) {
        (Discovery, BeginDesign) => DesignDraft,
        (DesignDraft, SubmitDesign(_)) => AwaitingReview,
        (AwaitingReview, SubmitReview(review)) => match review.verdict {
            ReviewVerdict::Approve => AwaitingApproval,
            ReviewVerdict::RequestChanges if last_review => AwaitingUserDecision,
            ReviewVerdict::RequestChanges => DesignDraft,
        },
        (AwaitingReview, Skip { .. }) => AwaitingApproval,
        (AwaitingApproval | AwaitingUserDecision, Approve { .. }) if !approved => Approved,
        (Approved, CheckBefore(_)) if task.checking_before().is_some() => Approved,
        (_, StartImplementation | RequestDesignChange { .. })
            if task.checking_before().is_some() =>
        {
            return None;
        }
        (Approved, StartImplementation) if approved => Implementing,
        (Approved | Implementing, RequestDesignChange { .. }) => DesignDraft,
        (Approved | Implementing, Skip { .. }) | (Implementing, ReportImplementation { .. }) => {
            AwaitingValidation
        }
        (AwaitingValidation, SubmitValidation(validation)) => match validation.verdict {
            ValidationVerdict::Pass => AwaitingCompletionApproval,
            ValidationVerdict::Fail if last_validation => AwaitingUserDecision,
            ValidationVerdict::Fail => Implementing,
        },
        (AwaitingCompletionApproval, Complete { .. }) => Completed,
        (
            AwaitingValidation | AwaitingUserDecision,
            Complete {
                override_reason: Some(_),
            },
        ) if approved => Completed,
        (
            AwaitingValidation | AwaitingUserDecision | AwaitingCompletionApproval,
            RequestChanges {
                implementation: true,
                ..
            },
        ) if approved => Implementing,
        (Discovery | DesignDraft, RequestChanges { .. }) => return None,
        (
            _,
            RequestChanges {
                implementation: false,
                ..
            },
        ) => DesignDraft,
        (_, Edit { .. }) if task.design.is_some() => AwaitingReview,
        (AwaitingCompletionApproval, AcceptChanges { .. }) => AwaitingValidation,
        (Implementing, AcceptChanges { ignore, outputs })
            if ignore.is_empty() && outputs.is_empty() =>
        {
            return None;
        }
        (state, AcceptChanges { .. }) => state,
        (
            Implementing | AwaitingValidation | AwaitingCompletionApproval | AwaitingUserDecision,
            Verify { .. },
        ) if approved => task.state,
        (state, Restore { .. }) if state.is_read_only() => state,
        (state, Pause) if !task.paused => state,
        (state, Resume) if task.paused => state,
        (_, Cancel { .. }) => Cancelled,
        _ => return None,
    })
}

fn spelled_out(action: &Action) -> &'static str {
    match action {
        Action::RequestChanges {
            implementation: true,
            ..
        } => "request-changes --implementation",
        Action::Complete {
            override_reason: Some(_),
        } => "complete --override",
        _ => action.name(),
    }
}

/// The state, and whose turn it is.
pub fn situation(task: &Task) -> String {
    let Task { id, state, .. } = task;
    match task.turn() {
        None => format!("Task {id} is `{state}`; it is nobody's turn."),
        Some(_) if task.paused => {
            format!("Task {id} is paused in `{state}`; it is the user's turn.")
        }
        Some(_) if task.checking_before().is_some() => {
            format!(
                "Task {id} is in `{state}`; it is the user's turn until the checks have run once."
            )
        }
        Some(role) => format!("Task {id} is in `{state}`; it is {}'s turn.", role.title()),
    }
}

fn what_now(role: Role) -> &'static str {
    match role {
        Role::User => "Run `kahctl task status` to see what you can do.",
        _ => {
            "Call `get_active_task` and follow `next_action`. If it is not your turn, stop: you will be woken."
        }
    }
}
