//! Sending a step to the daemon, and reporting where the task stands after it.

use std::process::ExitCode;

use kah_proto::{Action, Change, Result, Seen, Selector, TaskReply};

use crate::daemon::Daemon;
use crate::output::{Format, Text, with_progress};
use crate::review::{LoadedTask, step_request};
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
    }
    if let Some(notice) = &reply.notice {
        text.end().line(notice);
    }
}
