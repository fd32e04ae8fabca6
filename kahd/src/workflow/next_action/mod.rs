//! What each party is told to do next. An agent's assignment must be enough for a model whose context was just
//! cleared: what to read, what was objected to, what is forbidden, and which tool ends the step.

mod assignment;
mod background;
mod instructions;
mod work;

use kah_proto::{EventKind, Party};

use super::{Stage, Task, Turn};

/// `root` is the project's folder.
pub fn next_action(task: &Task, reader: Party, root: &str) -> String {
    let Some(turn) = task.turn() else {
        return after_the_end(task);
    };
    let stop = instructions::NOT_YOUR_TURN;
    match turn {
        _ if reader == Party::User => for_user(task, turn),
        Turn::Agent(agent, role) if reader == agent.into() => {
            assignment::assignment(task, role, root)
        }
        _ if task.paused => format!("The user has paused the task. {stop}"),
        _ => format!("It is {turn}. {stop}"),
    }
}

fn after_the_end(task: &Task) -> String {
    let state = task.state();
    if task.unverified {
        format!(
            "The task is marked {state}, but its task.json was edited or comes from another machine."
        )
    } else {
        format!("The task is {state}. There is nothing more to do.")
    }
}

fn for_user(task: &Task, turn: Turn) -> String {
    let revise = "`kahctl task request-changes --reason …`";
    let rework = "`kahctl task request-changes --implementation --reason …`";
    let last_event = task.events.last().map(|event| &event.kind);
    let has_lost_its_seal = matches!(last_event, Some(EventKind::SealFailed { .. }));
    match task.stage {
        _ if task.paused => "The task is paused. Go on with `kahctl task resume`.".into(),
        _ if task.checking_before().is_some() => format!(
            "The checks are running once before the work. {} starts when they end.",
            task.cast.implementer.title()
        ),
        Stage::AwaitingApproval if has_lost_its_seal => format!(
            "task.json was edited or comes from another machine, so no earlier approval counts. Read the design and \
             workflow.json, then `kahctl task approve`, or send the design back with {revise}."
        ),
        Stage::AwaitingApproval => format!(
            "Read the design with `kahctl task review`. Then `kahctl task approve`, or {revise}."
        ),
        Stage::DesignRejected => format!(
            "The review rejected the design in its last round. Send it back with {revise}, or overrule the review \
             with `kahctl task approve`."
        ),
        Stage::WorkPassed(..) => format!(
            "Read the evidence with `kahctl task review`. Then `kahctl task complete`, or {rework}."
        ),
        Stage::WorkFailed(..) => format!(
            "Validation failed in its last round. Send the work back with {rework}, or accept it with \
             `kahctl task complete --override --reason …`."
        ),
        _ => format!("It is {turn}. Nothing is needed from you."),
    }
}
