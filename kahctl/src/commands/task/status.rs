//! `kahctl task status`: where a task stands, and the command to run next.

use std::process::ExitCode;

use kah_proto::{Request, Result, TaskReply};

use super::target::Target;
use crate::daemon::Daemon;
use crate::output::Format;
use crate::terminal::situation;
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
        situation::describe(task, text.end());
        if let Some(notice) = &reply.notice {
            text.end().line(notice);
        }
        situation::choices(task, text.end());
    })
}
