//! Sending a step to the daemon, and reporting where the task stands after it.

use std::process::ExitCode;

use kah_proto::{
    Action, Agent, AgentStatus, Change, Presence, Request, Result, Seen, Selector, SlotStatus,
    TaskReply,
};

use crate::clients;
use crate::daemon::Daemon;
use crate::output::{Format, Text, with_progress};
use crate::review::{LoadedTask, step_request};
use crate::terminal::situation;
use crate::terminal::task::heading;

/// The spinner's label while the daemon observes the tree.
pub const CHECKING_THE_TREE: &str = "Checking the working tree";

/// Sends the step and reports the result.
pub fn run(
    loaded: &mut LoadedTask,
    action: Action,
    seen: Seen,
    format: Format,
) -> Result<ExitCode> {
    let task = loaded.selector();
    let reply = send(&mut loaded.daemon, task, action, seen)?;
    format.report(&reply, describe)
}

pub fn send(daemon: &mut Daemon, task: Selector, action: Action, seen: Seen) -> Result<TaskReply> {
    // These steps can make a new record, for which the daemon needs Git's ignore rules.
    if matches!(
        action,
        Action::Approve { .. }
            | Action::Complete { .. }
            | Action::AcceptChanges { .. }
            | Action::Resume
    ) {
        daemon.name_ignore_file()?;
    }
    let request = step_request(task, action, seen);
    with_progress(CHECKING_THE_TREE, || daemon.call(request))
}

/// Adds a line to the notice for each of `agents` that is neither a known client nor connected. Its name may be a slip.
pub fn doubt_names(daemon: &mut Daemon, reply: &mut TaskReply, agents: &[Agent]) {
    let mut unknown = agents.to_vec();
    unknown.retain(|&agent| clients::of_agent(agent).is_none());
    let (Some(task), Some(notice)) = (&reply.task, &mut reply.notice) else {
        return;
    };
    if unknown.is_empty() {
        return;
    }
    let request = Request::Status {
        slot: Some(task.slot.clone()),
        all: false,
        is_quick: true,
    };
    // The step has been taken, so a failure here must not look like its own.
    let slots: Vec<SlotStatus> = daemon.call(request).unwrap_or_default();
    for AgentStatus {
        agent, presence, ..
    } in slots.iter().flat_map(|slot| &slot.agents)
    {
        if unknown.contains(agent) && *presence == Presence::NotConnected {
            *notice += &format!(
                "\nkah knows no client named `{agent}`, so start that one yourself. If the name is a slip, run \
                 `kahctl task assign {} ROLE AGENT`.",
                task.id
            );
        }
    }
}

/// The changes to show before the user decides on a step.
pub fn tree_changes(loaded: &mut LoadedTask) -> Result<Vec<Change>> {
    with_progress(CHECKING_THE_TREE, || loaded.tree_changes())
}

/// For a step that must be refused unless the design's hash starts with `hash`.
pub fn seen_design(hash: Option<String>) -> Seen {
    Seen {
        hash,
        ..Seen::default()
    }
}

/// What a command prints after it changed the task.
pub fn describe(reply: &TaskReply, text: &mut Text) {
    if let Some(task) = &reply.task {
        heading(task, text);
        text.field("Next", &task.next_action);
        situation::question(task, text);
    }
    if let Some(notice) = &reply.notice {
        text.end().line(notice);
    }
}
