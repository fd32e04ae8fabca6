//! `kahctl task create`: starts a task from the user's brief.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use kah_proto::{Agent, CastChoices, NewTask, Request, Result, TaskReply, TaskType};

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
    /// Who writes the design [default: from `roles` in workflow.json]
    #[arg(long, value_name = "AGENT")]
    designer: Option<Agent>,
    /// Who reviews the design [default: from `roles` in workflow.json]
    #[arg(long, value_name = "AGENT")]
    reviewer: Option<Agent>,
    /// Who writes the code [default: from `roles` in workflow.json]
    #[arg(long, value_name = "AGENT")]
    implementer: Option<Agent>,
    /// Who validates the code [default: from `roles` in workflow.json]
    #[arg(long, value_name = "AGENT")]
    validator: Option<Agent>,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut daemon = Daemon::here()?;
    let brief = match &arguments.brief {
        Some(file) => read_text("brief", file)?,
        None => arguments.goal.unwrap_or_default(),
    };
    let create = |brief| {
        daemon.name_ignore_file()?;
        let request = Request::CreateTask(NewTask {
            kind: arguments.kind,
            title: arguments.title,
            brief,
            roles: CastChoices {
                designer: arguments.designer,
                reviewer: arguments.reviewer,
                implementer: arguments.implementer,
                validator: arguments.validator,
            },
            slot: arguments.slot.chosen(),
        });
        with_progress("Recording the working tree", || daemon.call(request))
    };
    let is_from_standard_input = arguments.brief.is_some_and(|file| file.as_os_str() == "-");
    let mut reply: TaskReply = if is_from_standard_input {
        keeping_typed("brief", brief, create)?
    } else {
        create(brief)?
    };
    if let Some(task) = &reply.task {
        let agents = task.roles.agents();
        super::step::doubt_names(&mut daemon, &mut reply, &agents);
    }
    format.report(&reply, super::step::describe)
}
