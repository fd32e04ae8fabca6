use std::process::ExitCode;

use kah_proto::{Request, Result, TaskReply, TaskView};

use super::Target;
use crate::client::Client;
use crate::output::{BOLD, DIM, Format, Text};

/// Enough of a hash to tell two designs apart, and to pass to `--hash`.
pub fn short_hash(hash: &str) -> &str {
    hash.get(..12).unwrap_or(hash)
}

pub fn state_of(task: &TaskView) -> String {
    format!("{}{}", task.state, if task.paused { " (paused)" } else { "" })
}

pub fn heading(task: &TaskView, text: &mut Text) {
    text.styled(BOLD, &task.title).styled(DIM, format_args!("  {} in slot {}", task.id, task.slot)).end();
    text.field("State", state_of(task));
    if let Some(hash) = &task.design_hash {
        let approved = if task.approved { ", approved" } else { "" };
        text.field("Design", format_args!("version {}, hash {}{approved}", task.design_version, short_hash(hash)));
    }
}

/// What a command that changed the task prints.
pub fn brief(reply: &TaskReply, text: &mut Text) {
    if let Some(task) = &reply.task {
        heading(task, text);
        text.field("Next", &task.next_action);
    }
    reply.notice.iter().for_each(|notice| _ = text.end().line(notice));
}

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let reply: TaskReply = Client::here()?.call(Request::Task(target.selector()))?;
    format.report(&reply, |reply, text| {
        let Some(task) = &reply.task else {
            text.line("No active task. Start one with `kahctl task create`.");
            return reply.notice.iter().for_each(|notice| _ = text.line(notice));
        };
        heading(task, text);
        for (index, artifact) in task.artifacts.iter().enumerate() {
            text.field(if index == 0 { "Artifacts" } else { "" }, &artifact.path);
        }
        text.field("Next", reply.notice.as_ref().unwrap_or(&task.next_action));
    })
}
