use std::process::ExitCode;

use kah_proto::{Party, Request, Result, TaskReply, TaskView};

use super::Target;
use crate::daemon::Daemon;
use crate::output::{BOLD, Format, Text};
use crate::terminal::task::heading;

/// What a command that changed the task prints.
pub fn brief(reply: &TaskReply, text: &mut Text) {
    if let Some(task) = &reply.task {
        heading(task, text);
        text.field("Next", &task.next_action);
    }
    reply
        .notice
        .iter()
        .for_each(|notice| _ = text.end().line(notice));
}

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let reply: TaskReply = Daemon::here()?.call(Request::Task(target.selector()))?;
    format.report(&reply, |reply, text| {
        let Some(task) = &reply.task else {
            reply.notice.iter().for_each(|notice| _ = text.line(notice));
            text.line("No active task. Start one with `kahctl task create`.");
            return;
        };
        heading(task, text);
        for (index, artifact) in task.artifacts.iter().enumerate() {
            text.field(if index == 0 { "Artifacts" } else { "" }, &artifact.path);
        }
        text.end()
            .line(reply.notice.as_ref().unwrap_or(&task.next_action));
        text.end()
            .plain("Next: ")
            .styled(BOLD, next_command(task, target))
            .end();
    })
}

fn next_command(task: &TaskView, target: &Target) -> String {
    let is_named = target.id.is_some() || target.slot.slot.is_some();
    let (id, slot) = if is_named {
        (format!(" {}", task.id), format!(" --slot {}", task.slot))
    } else {
        Default::default()
    };
    match task.waiting_on {
        None => format!("kahctl task export {}", task.id),
        Some(Party::User) if task.paused => format!("kahctl task resume{id}"),
        Some(Party::User) => format!("kahctl task review{id}"),
        Some(_) => format!("kahctl status --watch{slot}"),
    }
}
