use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use kah_proto::{BRIDGE_DIR, Init, Initialised, Outcome, Policy, Request, Result, limits};
use serde::Serialize;

use crate::client::{Client, running_daemon};
use crate::output::{BOLD, DIM, Format, GREEN, Text};
use crate::project::Hints;
use crate::setup::{Installation, Planned};

#[derive(Args, Default)]
pub struct Arguments {
    /// Turn on tasks, with claude-fable-5 as the designer
    #[arg(long)]
    fable5: bool,
    /// Turn on tasks
    #[arg(long)]
    pub workflow: bool,
    /// The project's default slot
    #[arg(long, value_name = "NAME")]
    slot: Option<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Report {
    project: String,
    dry_run: bool,
    /// `None` in a dry run that would have had to start the daemon.
    bridge: Option<Initialised>,
    files: Vec<Planned>,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let Arguments { fable5, workflow, slot, dry_run } = arguments;
    let slot = slot.as_deref().map(limits::slot_name).transpose()?;
    let project = Hints::from_env().place_for_init()?;
    let installation = Installation::find()?;
    let home = &installation.home;
    let edits = installation.edits(Path::new(&project))?;
    let files = edits.iter().map(|edit| edit.plan_adding(home)).collect::<Result<Vec<_>>>()?;

    let designer_model = fable5.then(|| "claude-fable-5".into());
    let request = Request::Init(Init { workflow: workflow || fable5, designer_model, slot, dry_run });
    let ask_daemon = !dry_run || running_daemon(home)?.is_some();
    let bridge = ask_daemon.then(|| Client::new(Some(project.clone()))?.call(request)).transpose()?;
    if !dry_run {
        files.iter().try_for_each(|file| file.apply(home))?;
    }
    format.report(&Report { project, dry_run, bridge, files }, describe)
}

pub fn describe_file(text: &mut Text, outcome: Outcome, path: &Path, purpose: &str) {
    text.styled(if outcome == Outcome::Unchanged { DIM } else { GREEN }, format_args!("  {outcome:<10}"));
    text.plain(path.display()).styled(DIM, format_args!("  {purpose}")).end();
}

fn describe(report: &Report, text: &mut Text) {
    let verb = if report.dry_run { "A dry run, which changed nothing, for" } else { "kah is set up in" };
    text.styled(BOLD, format_args!("{verb} {}", report.project)).end();
    let root = Path::new(&report.project);
    let unasked = if root.join(BRIDGE_DIR).exists() { Outcome::Unchanged } else { Outcome::Created };
    let outcome = report.bridge.as_ref().map_or(unasked, |bridge| bridge.outcome);
    describe_file(text, outcome, Path::new(".bridge/"), "messages, tasks and workflow.json");
    for file in &report.files {
        describe_file(text, file.outcome, file.path.strip_prefix(root).unwrap_or(&file.path), file.purpose);
    }
    let Some(bridge) = &report.bridge else {
        text.end().line("kahd is not running, so changes inside .bridge/ are not shown.");
        return;
    };
    if let Some(folder) = &bridge.set_aside {
        text.end().line(format!("Old messages and files of another format are not served. They are in {folder}."));
    }
    if bridge.outcome == Outcome::Adopted {
        text.end()
            .line("This .bridge/ came from elsewhere. Check its policy:")
            .line(format!("{:#}", serde_json::json!(bridge.policy)));
    }
    if !report.dry_run {
        next_steps(&bridge.policy, text);
    }
}

fn next_steps(policy: &Policy, text: &mut Text) {
    text.end().line("Start `claude` and `codex` in this project. Each asks once whether to trust the folder.");
    if policy.enabled {
        text.line("Then: kahctl task create --type existing-change --title TITLE --goal TEXT");
    } else {
        text.line("They can then message each other. For gated tasks too, run `kahctl init --workflow`.");
    }
}
