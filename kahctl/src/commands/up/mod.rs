//! `kahctl up`: sets the project up, and opens the agents in tmux.

mod tmux;
mod worktree;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use kah_proto::{Init, Policy, Refusal, Request, Result, limits};
use serde_json::json;

use super::{SlotOption, init};
use crate::clients::{self, Client, Launch};
use crate::daemon::Daemon;
use crate::multiplexer;
use crate::output::{Format, Text, is_interactive};
use crate::project::Hints;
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

/// A client, and where its program is.
struct Installed {
    client: &'static dyn Client,
    program: PathBuf,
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
    let installed = find_clients()?;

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
    let policy = set_up(&project, request, format)?;
    if slot.as_ref() == Some(&policy.default_slot) {
        slot = None;
    }

    let session = TmuxSession::new(tmux, &project, slot.as_deref());
    let is_new = !session.exists();
    if is_new {
        let agents = command_lines(&installed, &policy, slot.is_some());
        let variables = pane_variables(slot.as_deref(), arguments.worktree);
        session.open(&agents, &variables)?;
    }
    let report = json!({"session": session.name, "project": project, "created": is_new});
    format.report(&report, |_, text| {
        let verb = if is_new { "Opened" } else { "Found" };
        text.line(format_args!("{verb} session {}.", session.name));
    })?;
    if !arguments.detach && is_interactive() {
        session.attach()?;
    }
    Ok(ExitCode::SUCCESS)
}

fn find_multiplexer() -> Result<PathBuf> {
    multiplexer::program().ok_or_else(|| {
        let name = multiplexer::NAME;
        let programs = clients::program_list();
        Refusal::invalid(
            format!("{name} is not on PATH."),
            format!("Install {name}, or start {programs} yourself in this project."),
        )
    })
}

fn find_clients() -> Result<Vec<Installed>> {
    let mut installed = Vec::new();
    for &client in clients::ALL {
        let Ok(program) = which::which(client.program()) else {
            return Err(Refusal::invalid(
                format!("`{}` is not on PATH.", client.program()),
                "Install it, and sign in once.",
            ));
        };
        installed.push(Installed { client, program });
    }
    Ok(installed)
}

/// Does what `init` does, but prints only if something has changed. Returns the project's policy.
fn set_up(project: &str, request: Init, format: Format) -> Result<Policy> {
    let report = init::set_up(project.into(), request)?;
    if !format.json && report.has_changes() {
        let mut text = Text::default();
        init::describe_changes(&report, &mut text);
        text.print();
    }
    let policy = report.bridge.map(|bridge| bridge.policy);
    Ok(policy.unwrap_or_default())
}

/// The command that starts each client.
fn command_lines(
    installed: &[Installed],
    policy: &Policy,
    has_named_slot: bool,
) -> Vec<Vec<String>> {
    let mut lines = Vec::new();
    for Installed { client, program } in installed {
        let mut launch = Launch {
            model: None,
            has_named_slot,
        };
        if client.agent() == clients::designer() {
            launch.model = policy.designer_model.as_deref();
        }
        let mut line = vec![program.display().to_string()];
        line.extend(client.arguments(&launch));
        lines.push(line);
    }
    lines
}

/// A tmux server that is already running has the environment of whoever started it, so the panes are given ours.
fn pane_variables(slot: Option<&str>, in_worktree: bool) -> Vec<String> {
    let mut names = vec!["PATH", "KAH_HOME"];
    for client in clients::ALL {
        names.extend(client.variables());
    }
    // In a worktree, this would lead back to the main project.
    if !in_worktree {
        names.push("BRIDGE_WORKSPACE_ROOT");
    }
    let mut variables = Vec::new();
    for name in names {
        if let Ok(value) = std::env::var(name) {
            variables.push(format!("{name}={value}"));
        }
    }
    variables.push(format!("BRIDGE_SLOT={}", slot.unwrap_or_default()));
    variables
}
