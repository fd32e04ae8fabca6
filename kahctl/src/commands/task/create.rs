use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use kah_proto::{NewTask, Request, Result, TaskReply, TaskType};

use crate::commands::{SlotOption, named};
use crate::daemon::Daemon;
use crate::input::{keeping_typed, read_text};
use crate::output::{Format, with_progress};

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
pub struct Arguments {
    /// Something new, or a change to existing code
    #[arg(long = "type", value_name = "TYPE", value_parser = named::<TaskType>(TaskType::NAMES), ignore_case = true)]
    kind: TaskType,
    /// One line that names the task
    #[arg(long, allow_hyphen_values = true)]
    title: String,
    /// What you want; the agents write in its language
    #[arg(long, group = "what", value_name = "TEXT", allow_hyphen_values = true)]
    goal: Option<String>,
    /// The same from a file, or - for standard input
    #[arg(long, group = "what", value_name = "FILE")]
    brief: Option<PathBuf>,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let Arguments {
        kind,
        title,
        goal,
        brief,
        slot,
    } = arguments;
    let mut daemon = Daemon::here()?;
    let is_from_standard_input = brief.as_ref().is_some_and(|file| file.as_os_str() == "-");
    let brief = brief
        .map(|file| read_text("brief", &file))
        .transpose()?
        .or(goal)
        .unwrap_or_default();
    let create = |brief| {
        daemon.name_ignore_file()?;
        let request = Request::CreateTask(NewTask {
            kind,
            title,
            brief,
            slot: slot.chosen(),
        });
        with_progress("Recording the working tree", || daemon.call(request))
    };
    let reply: TaskReply = if is_from_standard_input {
        keeping_typed("brief", brief, create)?
    } else {
        create(brief)?
    };
    format.report(&reply, super::status::brief)
}
