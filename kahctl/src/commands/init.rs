//! `kahctl init`: makes `.bridge/`, and registers the shim and the hooks with the clients.

use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use kah_proto::{
    Agent, BRIDGE_DIR, Cast, Init, Initialised, Outcome, Policy, Request, Result, SlotStatus,
    TaskView, limits,
};
use serde::Serialize;

use super::installation::{self, describe_file, describe_files};
use crate::clients::{self, Client};
use crate::daemon::{Daemon, running_daemon};
use crate::output::{BOLD, Format, Text};
use crate::project::Hints;
use crate::setup::{self, Planned};

/// The model that `--fable5` requires of the designer.
const FABLE_5: &str = "claude-fable-5";

#[derive(Args)]
pub struct Arguments {
    /// Turn on tasks, with claude-fable-5 as the designer
    #[arg(long)]
    fable5: bool,
    /// Turn on tasks
    #[arg(long)]
    workflow: bool,
    /// Set up this client; may be repeated [default: claude and codex]
    #[arg(long, value_name = "NAME")]
    agent: Vec<Agent>,
    /// The project's default slot
    #[arg(long, value_name = "NAME")]
    slot: Option<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// What was changed, or in a dry run would be.
#[derive(Serialize)]
pub struct Report {
    project: String,
    dry_run: bool,
    /// `None` in a dry run that would have had to start the daemon.
    pub bridge: Option<Initialised>,
    files: Vec<Planned>,
    #[serde(skip)]
    clients: Vec<&'static dyn Client>,
    /// The active tasks of the project.
    #[serde(skip)]
    tasks: Vec<TaskView>,
}

impl Report {
    pub fn has_changes(&self) -> bool {
        let bridge = self.bridge.as_ref();
        self.changes_a_client() || bridge.is_some_and(|bridge| bridge.outcome != Outcome::Unchanged)
    }

    fn changes_a_client(&self) -> bool {
        self.files
            .iter()
            .any(|file| file.outcome != Outcome::Unchanged)
    }
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let slot = arguments.slot.as_deref().map(limits::slot_name);
    let mut request = Init {
        workflow: arguments.workflow,
        slot: slot.transpose()?,
        dry_run: arguments.dry_run,
        ..Init::default()
    };
    if arguments.fable5 {
        request.workflow = true;
        request.designer_model = Some(FABLE_5.into());
    }
    let clients = chosen_clients(&arguments.agent)?;
    let report = set_up(Hints::from_env().root_for_init()?, request, clients)?;
    format.report(&report, |report, text| {
        describe_changes(report, text);
        if !report.dry_run
            && let Some(bridge) = &report.bridge
        {
            next_steps(&bridge.policy, report, text);
        }
    })
}

/// Each once. With no name, those that hold the roles by default.
fn chosen_clients(agents: &[Agent]) -> Result<Vec<&'static dyn Client>> {
    if agents.is_empty() {
        return Ok(clients::of_cast(&Cast::default()));
    }
    for &agent in agents {
        if clients::of_agent(agent).is_none() {
            return Err(clients::unknown(agent));
        }
    }
    let mut chosen = clients::ALL.to_vec();
    chosen.retain(|client| agents.contains(&client.agent()));
    Ok(chosen)
}

/// Changes nothing unless every edit to the clients' files is known to apply.
pub fn set_up(project: String, request: Init, clients: Vec<&'static dyn Client>) -> Result<Report> {
    let dry_run = request.dry_run;
    let installation = installation::find()?;
    let home = &installation.home;
    let edits = clients::edits(&clients, &installation, Path::new(&project))?;
    let mut files = setup::plan_adding(&edits, home)?;
    let mut daemon = Daemon::new(Some(project.clone()))?;
    let mut bridge = None;
    let mut tasks = Vec::new();
    if !dry_run {
        setup::check_writable(&files)?;
        bridge = Some(daemon.call(Request::Init(request))?);
        daemon.name_ignore_file()?;
        // The plan is made again, because the daemon has added a line of its own to Git's `info/exclude`.
        files = setup::plan_adding(&edits, home)?;
        for file in &files {
            file.apply(home)?;
        }
        setup::projects::note(home, &project)?;
        let slots: Vec<SlotStatus> = daemon.call(Request::Status {
            slot: None,
            all: true,
            is_quick: true,
        })?;
        tasks.extend(slots.into_iter().filter_map(|slot| slot.task));
    } else if running_daemon(home)?.is_some() {
        bridge = Some(daemon.call(Request::Init(request))?);
    }
    Ok(Report {
        project,
        dry_run,
        bridge,
        files,
        clients,
        tasks,
    })
}

pub fn describe_changes(report: &Report, text: &mut Text) {
    let opening = if report.dry_run {
        "A dry run, which changed nothing, for"
    } else {
        "kah is set up in"
    };
    text.styled(BOLD, format_args!("{opening} {}", report.project))
        .end();
    let root = Path::new(&report.project);
    let outcome = match &report.bridge {
        Some(bridge) => bridge.outcome,
        None if root.join(BRIDGE_DIR).exists() => Outcome::Unchanged,
        None => Outcome::Created,
    };
    let purpose = "messages, tasks and workflow.json";
    describe_file(text, outcome, Path::new(".bridge/"), purpose);
    describe_files(text, &report.files, root);

    let Some(bridge) = &report.bridge else {
        text.end()
            .line("kahd is not running, so changes inside .bridge/ are not shown.");
        return;
    };
    if let Some(folder) = &bridge.set_aside {
        text.end().line(format!(
            "Old messages and files of another format are not served. They are in {folder}."
        ));
    }
    if bridge.outcome == Outcome::Adopted {
        text.end()
            .line("This .bridge/ came from elsewhere. Check its policy:")
            .line(format!("{:#}", serde_json::json!(bridge.policy)));
    }
    if report.changes_a_client() {
        text.end().line("The clients will ask you once:");
        for client in &report.clients {
            if let Some(notice) = client.first_start_notice() {
                text.line(format_args!("  {notice}"));
            }
        }
        text.line("Restart any that is open.");
    }
    let is_changed_in_tree =
        |file: &Planned| file.outcome != Outcome::Unchanged && file.path.starts_with(root);
    if report.files.iter().any(is_changed_in_tree)
        && report.tasks.iter().any(|task| task.state.is_read_only())
    {
        text.end().line(
            "A task is in a read-only stage. If a file above blocks its next step, run `kahctl task accept-changes`.",
        );
    }
}

fn next_steps(policy: &Policy, report: &Report, text: &mut Text) {
    let set_up = &report.clients;
    let programs = clients::program_list(set_up);
    text.end().line(format_args!(
        "Open the agents with `kahctl up`, or start {programs} here yourself."
    ));
    if !report.tasks.is_empty() {
        return;
    }
    let holders = policy.roles.agents();
    let is_set_up = |agent: &Agent| set_up.iter().any(|client| client.agent() == *agent);
    if holders.len() != set_up.len() || !holders.iter().all(is_set_up) {
        let names: Vec<_> = holders.iter().map(Agent::name).collect();
        text.line(format_args!(
            "The roles are held by {}. To change that, set `roles` in .bridge/workflow.json.",
            names.join(" and ")
        ));
    }
    if policy.enabled {
        text.line("Then: kahctl task create --type existing-change --title TITLE --goal TEXT");
    } else {
        text.line(
            "They can then message each other. For gated tasks too, run `kahctl init --workflow`.",
        );
    }
}
