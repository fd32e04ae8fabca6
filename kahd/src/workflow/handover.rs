//! Telling an agent that its turn has begun, or has been ended.

use kah_proto::{Agent, EventKind, Party, Role};

use super::task::role_in;
use super::{Event, Task, Turn};

/// kah's message to the agent whose turn it is. It does not wake an agent by being unread.
#[derive(Clone, Debug, PartialEq)]
pub struct Handover {
    pub to: Agent,
    /// The number of the event that it is about. An agent that has not seen that event has news.
    pub event: usize,
    /// The same, but for notes and answers. These need no new assignment.
    pub assigned_at: usize,
    /// The agent took that step itself, in another of its roles, and was told in the step's result.
    pub is_from_itself: bool,
    /// The same for as long as the message says the same, so that it is sent once.
    pub key: String,
    pub text: String,
}

/// The same for an agent whose work the user has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct CallOff {
    pub task: String,
    pub to: Agent,
    pub key: String,
    pub text: String,
}

pub fn handover(task: &Task) -> Option<Handover> {
    let Turn::Agent(agent, role) = task.turn()? else {
        return None;
    };
    let mut events = task.events.iter();
    let index = events.rposition(|event| is_news(event, agent, role))?;
    let event = &task.events[index];
    let assigns = |event: &Event| is_news(event, agent, role) && !event.kind.is_note();
    Some(Handover {
        to: agent,
        event: index + 1,
        assigned_at: task.events.iter().rposition(assigns).unwrap_or(index) + 1,
        is_from_itself: event.actor == agent.into(),
        key: format!("{}/{index}", task.id),
        text: format!(
            "Task {} came to you in `{}` after `{}` by {}. Call `get_active_task` and follow `next_action`.",
            task.id,
            event.to,
            event.kind.name(),
            event.actor,
        ),
    })
}

/// Whether `event` gives `agent` something new to do in `role`.
fn is_news(event: &Event, agent: Agent, role: Role) -> bool {
    if event.actor == agent.into() {
        return event.from.and_then(role_in) != Some(role);
    }
    match event.kind {
        EventKind::Assign { role: assigned, .. } => assigned == role,
        EventKind::Verify { .. } => {
            // The validator may have asked the user for this run.
            let is_asked_for = event.actor == Party::User && role == Role::Validator;
            is_asked_for || event.from != Some(event.to)
        }
        _ => true,
    }
}

/// For an agent that may still be working, when the user's step from `before` to `after` has ended its turn.
pub fn call_off(before: &Task, after: &Task) -> Option<CallOff> {
    let (agent, role) = before.worker()?;
    let event = after.events.last()?;
    let is_edit = matches!(event.kind, EventKind::Edit { .. });
    let goes_on = after.worker() == before.worker() && !is_edit;
    if event.actor != Party::User || goes_on {
        return None;
    }
    let id = &after.id;
    let what = match &event.kind {
        EventKind::Assign { agent: next, .. } => {
            format!("The user has made {next} the {role} of task {id}, in your place.")
        }
        EventKind::Pause => format!("The user has paused task {id}."),
        kind => format!(
            "The user ran `{}` on task {id}, which is now in `{}`.",
            kind.name(),
            event.to
        ),
    };
    let what_now = if after.agent_on_turn() == Some(agent) {
        "Drop what you were doing, and call `get_active_task` for your new assignment."
    } else {
        "Change nothing more, do not clean up, and end your turn."
    };
    let text = format!("Stop. {what} {what_now}");
    Some(CallOff {
        task: id.clone(),
        to: agent,
        key: format!("{id}/stop-{}", after.events.len()),
        text,
    })
}
