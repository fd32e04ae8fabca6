//! `kahctl task status`: where a task stands, and the command to run next.

use std::process::ExitCode;

use kah_proto::{Party, Request, Result, TaskReply, TaskView};

use super::target::Target;
use crate::daemon::Daemon;
use crate::output::{BOLD, Format};
use crate::terminal::task::heading;

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let reply: TaskReply = Daemon::here()?.call(Request::Task(target.selector()))?;
    format.report(&reply, |reply, text| {
        let Some(task) = &reply.task else {
            if let Some(notice) = &reply.notice {
                text.line(notice);
            }
            text.line("No active task. Start one with `kahctl task create`.");
            return;
        };
        heading(task, text);
        for (index, artifact) in task.artifacts.iter().enumerate() {
            let label = if index == 0 { "Artifacts" } else { "" };
            text.field(label, &artifact.path);
        }
        let situation = reply.notice.as_ref().unwrap_or(&task.next_action);
        text.end().line(situation);
        text.end().plain("Next: ");
        text.styled_line(BOLD, next_command(task, target));
    })
}

/// If the user named the task, the command names it too.
fn next_command(task: &TaskView, target: &Target) -> String {
    let mut id = String::new();
    let mut slot = String::new();
    if target.is_named() {
        id = format!(" {}", task.id);
        slot = format!(" --slot {}", task.slot);
    }
    match task.waiting_on {
        None => format!("kahctl task export {}", task.id),
        Some(Party::User) if task.paused => format!("kahctl task resume{id}"),
        Some(Party::User) => format!("kahctl task review{id}"),
        Some(_) => format!("kahctl status --watch{slot}"),
    }
}
