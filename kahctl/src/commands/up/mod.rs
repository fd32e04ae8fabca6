//! `kahctl up`: sets the project up, and opens the agents that hold roles in tmux.

mod agents;
mod environment;
mod tmux;
mod worktree;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use kah_proto::home::Home;
use kah_proto::{Init, Policy, Refusal, Request, Result, limits};
use serde_json::json;

use super::{SlotOption, init, installation};
use crate::clients::{self, Client};
use crate::daemon::Daemon;
use crate::multiplexer;
use crate::output::{Format, Text, is_interactive};
use crate::project::Hints;
use agents::Lineup;
use environment::Environment;
use tmux::TmuxSession;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    slot: SlotOption,
    /// Work in a Git worktree beside this project, on the branch kah/SLOT
    #[arg(long)]
    worktree: bool,
    /// Open the session without attaching to it
    #[arg(long, short)]
    detach: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let chosen = arguments.slot.chosen();
    let mut slot = chosen.as_deref().map(limits::slot_name).transpose()?;
    let mut project = Hints::from_env().root_for_init()?;
    Daemon::new(None)?.call::<()>(Request::RequireUser {
        command: "up".into(),
        during_task: false,
    })?;
    let tmux = find_multiplexer()?;
    let clients = clients_to_set_up(&project, slot.as_deref())?;

    let mut request = Init {
        workflow: true,
        ..Init::default()
    };
    if arguments.worktree {
        let mut daemon = Daemon::new(Some(project.clone()))?;
        request.inherit = daemon.call(Request::Policy).ok();
        let name = slot.as_deref().unwrap_or("work");
        project = worktree::prepare(Path::new(&project), name)?;
        // In the worktree this slot is the project's default, so no pane needs to be told.
        request.slot = slot.take();
    }
    let policy = set_up(&project, request, clients, format)?;
    if slot.as_ref() == Some(&policy.default_slot) {
        slot = None;
    }

    let environment = Environment::of_user(slot.as_deref(), arguments.worktree);
    let session = TmuxSession::new(tmux, &project, slot.as_deref(), environment);
    let is_new = !session.exists();
    let lineup = Lineup::of_slot(&project, slot.as_deref())?;
    let mut present = Vec::new();
    if !is_new {
        present = session.agents()?;
        present.extend(agents::connected(&project, slot.as_deref())?);
    }
    let plan = lineup.plan(Path::new(&project), &present, slot.is_some())?;
    if is_new {
        session.create()?;
    } else if !plan.to_open.is_empty() {
        session.pass_on_environment()?;
    }
    for (agent, command_line) in &plan.to_open {
        session.add(*agent, command_line)?;
    }

    let opened: Vec<_> = plan.to_open.iter().map(|(agent, _)| agent.name()).collect();
    let report = json!({
        "session": session.name,
        "project": project,
        "created": is_new,
        "opened": opened,
        "notices": plan.notices,
    });
    format.print(&report, |_, text| {
        let verb = if is_new { "Opened" } else { "Found" };
        text.line(format_args!("{verb} session {}.", session.name));
        if !is_new && !opened.is_empty() {
            text.line(format_args!("Added {}.", opened.join(", ")));
        }
        for notice in &plan.notices {
            text.line(notice);
        }
    });
    if !arguments.detach && is_interactive() {
        session.attach()?;
    }
    Ok(ExitCode::SUCCESS)
}

fn find_multiplexer() -> Result<PathBuf> {
    multiplexer::program().ok_or_else(|| {
        let name = multiplexer::NAME;
        Refusal::invalid(
            format!("{name} is not on PATH."),
            format!("Install {name}, or start the agents yourself in this project."),
        )
    })
}

/// Those that `project` has already, so that a worktree gets the same. The first time, those that hold roles.
fn clients_to_set_up(project: &str, slot: Option<&str>) -> Result<Vec<&'static dyn Client>> {
    if !installation::is_set_up(&Home::from_env()?, project) {
        return Ok(clients::of_cast(&Lineup::of_slot(project, slot)?.cast));
    }
    let mut registered = clients::ALL.to_vec();
    registered.retain(|client| client.is_registered(Path::new(project)));
    Ok(registered)
}

/// Does what `init` does, but prints only if something has changed. Returns the project's policy.
fn set_up(
    project: &str,
    request: Init,
    clients: Vec<&'static dyn Client>,
    format: Format,
) -> Result<Policy> {
    let report = init::set_up(project.into(), request, clients)?;
    if !format.json && report.has_changes() {
        let mut text = Text::default();
        init::describe_changes(&report, &mut text);
        text.print();
    }
    let policy = report.bridge.map(|bridge| bridge.policy);
    Ok(policy.unwrap_or_default())
}
