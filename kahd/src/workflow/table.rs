//! Who may do what, in which stage, and where it leads.

use kah_proto::{
    Action, ArtifactKind, Code, Party, Refusal, Result, ReviewVerdict, Role, State,
    ValidationVerdict,
};

use super::task::role_in;
use super::{Stage, Task, Turn};

/// Who may take an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    User,
    Role(Role),
    /// The agent that holds the role of the present stage.
    Worker,
    Anyone,
}

pub fn owner(action: &Action) -> Owner {
    match action {
        Action::BeginDesign | Action::SubmitDesign(_) => Owner::Role(Role::Designer),
        Action::SubmitDesignReview(_) => Owner::Role(Role::Reviewer),
        Action::StartImplementation
        | Action::RequestDesignChange { .. }
        | Action::ReportImplementation { .. } => Owner::Role(Role::Implementer),
        Action::SubmitValidation(_) => Owner::Role(Role::Validator),
        Action::AskUser(_) => Owner::Worker,
        Action::Verify { .. } => Owner::Anyone,
        Action::Approve { .. }
        | Action::Answer { .. }
        | Action::Note { .. }
        | Action::CheckBefore(_)
        | Action::RequestChanges { .. }
        | Action::Complete { .. }
        | Action::Edit { .. }
        | Action::Skip { .. }
        | Action::AcceptChanges { .. }
        | Action::Restore { .. }
        | Action::Pause
        | Action::Resume
        | Action::Cancel { .. }
        | Action::Assign { .. } => Owner::User,
    }
}

/// Returns the state that the action leads to, if `actor` may take it now.
pub fn admit(task: &Task, actor: Party, action: &Action) -> Result<State> {
    require_owner(task, actor, action)?;
    let is_stopped = !task.state().is_active() || (task.paused && actor != Party::User);
    match destination(task, action) {
        Some(state) if !is_stopped => Ok(state),
        _ => Err(not_possible_now(task, actor, action)),
    }
}

fn require_owner(task: &Task, actor: Party, action: &Action) -> Result<()> {
    let owner = match (owner(action), role_in(task.state())) {
        (Owner::Worker, Some(role)) => Owner::Role(role),
        (owner, _) => owner,
    };
    let (code, owner) = match owner {
        Owner::User if actor != Party::User => (Code::UserOnly, "the user".to_owned()),
        Owner::Role(role) if actor != task.cast.agent(role).into() => {
            let agent = task.cast.agent(role).title();
            (Code::WrongRole, format!("the {role}, which is {agent}"))
        }
        _ => return Ok(()),
    };
    let message = format!(
        "`{}` is for {owner}. {}",
        action.name(),
        where_it_stands(task)
    );
    Err(Refusal::new(code, message, what_now(actor)))
}

fn destination(task: &Task, action: &Action) -> Option<State> {
    use Action::*;
    use Stage::*;

    let here = task.state();
    let is_checking_before = task.checking_before().is_some();
    let has_question = task.open_question().is_some();
    let state = match (&task.stage, action) {
        // Questions and notes.
        (_, AskUser(_)) if task.agent_on_turn().is_some() => here,
        (_, Answer { .. }) if has_question => here,
        // Work is not handed on with its question open.
        (
            _,
            SubmitDesign(_)
            | SubmitDesignReview(_)
            | RequestDesignChange { .. }
            | ReportImplementation { .. }
            | SubmitValidation(_),
        ) if has_question => return None,
        // The work has not been judged against the note.
        (WorkPassed(..), Note { .. }) => State::AwaitingValidation,
        (_, Note { .. }) => here,

        // The design.
        (Discovery, BeginDesign) => State::DesignDraft,
        (DesignDraft, SubmitDesign(_)) => State::AwaitingReview,
        (AwaitingReview, SubmitDesignReview(review)) => after_review(task, review.verdict),
        (AwaitingReview, Skip { .. }) => State::AwaitingApproval,
        (AwaitingApproval | DesignRejected, Approve { .. }) => State::Approved,

        // The work.
        (Approved(..), CheckBefore(_)) if is_checking_before => here,
        (_, StartImplementation | RequestDesignChange { .. }) if is_checking_before => return None,
        (Approved(..), StartImplementation) => State::Implementing,
        (Approved(..) | Implementing(_), RequestDesignChange { .. }) => State::DesignDraft,
        (Approved(..) | Implementing(_), Skip { .. }) => State::AwaitingValidation,
        (Implementing(_), ReportImplementation { .. }) => State::AwaitingValidation,
        (Implementing(_), Verify { .. }) => here,

        // Judging the work.
        (_, Verify { .. }) if task.is_being_judged() => here,
        (AwaitingValidation(_), SubmitValidation(validation)) => {
            after_validation(task, validation.verdict)
        }
        (WorkPassed(..), Complete { .. }) => State::Completed,
        (_, Complete { override_reason })
            if override_reason.is_some() && task.is_being_judged() =>
        {
            State::Completed
        }

        // The user's ways back.
        (_, RequestChanges { implementation, .. }) if *implementation => {
            return task.is_being_judged().then_some(State::Implementing);
        }
        (Discovery | DesignDraft, RequestChanges { .. }) => return None,
        (_, RequestChanges { .. }) => State::DesignDraft,
        (_, Edit { kind, .. }) if *kind == ArtifactKind::Brief => State::DesignDraft,
        (_, Edit { .. }) if task.design.is_some() => State::AwaitingReview,

        // The user's steps in any stage.
        (WorkPassed(..), AcceptChanges { .. }) => State::AwaitingValidation,
        // The implementer's changes need no accepting.
        (Implementing(_), AcceptChanges { ignore, outputs })
            if ignore.is_empty() && outputs.is_empty() =>
        {
            return None;
        }
        (_, AcceptChanges { .. } | Assign { .. }) => here,
        (_, Restore { .. }) if here.is_read_only() => here,
        (_, Pause) if !task.paused => here,
        (_, Resume) if task.paused => here,
        (_, Cancel { .. }) => State::Cancelled,
        _ => return None,
    };
    Some(state)
}

fn after_review(task: &Task, verdict: ReviewVerdict) -> State {
    let is_last_round = task.review_rounds + 1 >= task.policy.max_review_rounds;
    match verdict {
        ReviewVerdict::Approve => State::AwaitingApproval,
        ReviewVerdict::RequestChanges if is_last_round => State::AwaitingUserDecision,
        ReviewVerdict::RequestChanges => State::DesignDraft,
    }
}

fn after_validation(task: &Task, verdict: ValidationVerdict) -> State {
    let is_last_round = task.validation_rounds + 1 >= task.policy.max_validation_rounds;
    match verdict {
        ValidationVerdict::Pass => State::AwaitingCompletionApproval,
        ValidationVerdict::Fail if is_last_round => State::AwaitingUserDecision,
        ValidationVerdict::Fail => State::Implementing,
    }
}

fn not_possible_now(task: &Task, actor: Party, action: &Action) -> Refusal {
    let name = match action {
        Action::RequestChanges { implementation, .. } if *implementation => {
            "request-changes --implementation"
        }
        Action::Complete { override_reason } if override_reason.is_some() => "complete --override",
        _ => action.name(),
    };
    let hint = match action {
        Action::Verify { .. } if !task.paused => {
            "Checks run only from `implementing` on, once the user has approved them."
        }
        Action::AskUser(_) if task.open_question().is_some() => {
            "Your last question is still open. End your turn, and ask this one once that is answered."
        }
        _ if actor != Party::User && task.open_question().is_some() => {
            "A question is open. End your turn. If the user has answered only you, they run `kahctl task answer TEXT`."
        }
        Action::Answer { .. } if task.state().is_active() => {
            "No question is open. To add to the brief, use `kahctl task note TEXT`."
        }
        Action::CheckBefore(_) => {
            "The task moved on while the checks ran, so what they changed was not undone."
        }
        Action::Restore { .. } if task.state() == State::Implementing => {
            "To undo the whole implementation, run `kahctl task cancel --restore`. For a part of it, stop the implementer \
             with `kahctl task pause`, and use Git."
        }
        _ => what_now(actor),
    };
    let message = format!("`{name}` is not possible now. {}", where_it_stands(task));
    Refusal::new(Code::WrongState, message, hint)
}

/// A sentence with the state, and whose turn it is.
pub fn where_it_stands(task: &Task) -> String {
    let id = &task.id;
    let state = task.state();
    match task.turn() {
        None => format!("Task {id} is `{state}`; it is nobody's turn."),
        Some(turn) if task.paused => format!("Task {id} is paused in `{state}`; it is {turn}."),
        Some(turn @ Turn::User) if task.checking_before().is_some() => {
            format!("Task {id} is in `{state}`; it is {turn} until the checks have run once.")
        }
        Some(turn) => format!("Task {id} is in `{state}`; it is {turn}."),
    }
}

fn what_now(actor: Party) -> &'static str {
    if actor == Party::User {
        "Run `kahctl task status` to see what you can do."
    } else {
        "Call `get_active_task` and follow `next_action`. If it is not your turn, stop: you will be woken."
    }
}
