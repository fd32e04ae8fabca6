use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use kah_proto::{BRIDGE_DIR, Init, Initialised, Outcome, Policy, Request, Result, limits};
use serde::Serialize;

use crate::daemon::{Daemon, running_daemon};
use crate::output::{BOLD, DIM, Format, GREEN, Text};
use crate::project::Hints;
use crate::setup::{Installation, Planned};

#[derive(Args)]
pub struct Arguments {
    /// Turn on tasks, with claude-fable-5 as the designer
    #[arg(long)]
    fable5: bool,
    /// Turn on tasks
    #[arg(long)]
    workflow: bool,
    /// The project's default slot
    #[arg(long, value_name = "NAME")]
    slot: Option<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
pub struct Report {
    project: String,
    dry_run: bool,
    /// `None` in a dry run that would have had to start the daemon.
    pub bridge: Option<Initialised>,
    pub files: Vec<Planned>,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let Arguments {
        fable5,
        workflow,
        slot,
        dry_run,
    } = arguments;
    let slot = slot.as_deref().map(limits::slot_name).transpose()?;
    let designer_model = fable5.then(|| "claude-fable-5".into());
    let request = Init {
        workflow: workflow || fable5,
        designer_model,
        slot,
        inherit: None,
        dry_run,
    };
    format.report(
        &set_up(Hints::from_env().place_for_init()?, request)?,
        |report, text| {
            describe_changes(report, text);
            report
                .bridge
                .iter()
                .filter(|_| !dry_run)
                .for_each(|bridge| next_steps(&bridge.policy, text));
        },
    )
}

pub fn set_up(project: String, request: Init) -> Result<Report> {
    let (installation, dry_run) = (Installation::find()?, request.dry_run);
    let home = &installation.home;
    let edits = installation.edits(Path::new(&project))?;
    let plan = || {
        edits
            .iter()
            .map(|edit| edit.plan_adding(home))
            .collect::<Result<Vec<_>>>()
    };
    let mut files = plan()?;
    let mut daemon = Daemon::new(Some(project.clone()))?;
    if !dry_run {
        files.iter().try_for_each(Planned::check_writable)?;
    }
    let ask_daemon = !dry_run || running_daemon(home)?.is_some();
    let bridge = ask_daemon
        .then(|| daemon.call(Request::Init(request)))
        .transpose()?;
    if !dry_run {
        daemon.name_ignore_file()?;
        // The daemon has added a line of its own to Git's `info/exclude`.
        files = plan()?;
        files.iter().try_for_each(|file| file.apply(home))?;
    }
    Ok(Report {
        project,
        dry_run,
        bridge,
        files,
    })
}

pub fn describe_file(text: &mut Text, outcome: Outcome, path: &Path, purpose: &str) {
    text.styled(
        if outcome == Outcome::Unchanged {
            DIM
        } else {
            GREEN
        },
        format_args!("  {outcome:<10}"),
    );
    text.plain(path.display())
        .styled(DIM, format_args!("  {purpose}"))
        .end();
}

pub fn describe_changes(report: &Report, text: &mut Text) {
    let verb = if report.dry_run {
        "A dry run, which changed nothing, for"
    } else {
        "kah is set up in"
    };
    text.styled(BOLD, format_args!("{verb} {}", report.project))
        .end();
    let root = Path::new(&report.project);
    let unasked = if root.join(BRIDGE_DIR).exists() {
        Outcome::Unchanged
    } else {
        Outcome::Created
    };
    let outcome = report
        .bridge
        .as_ref()
        .map_or(unasked, |bridge| bridge.outcome);
    describe_file(
        text,
        outcome,
        Path::new(".bridge/"),
        "messages, tasks and workflow.json",
    );
    for file in &report.files {
        describe_file(
            text,
            file.outcome,
            file.path.strip_prefix(root).unwrap_or(&file.path),
            file.purpose,
        );
    }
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
    if report
        .files
        .iter()
        .any(|file| file.outcome != Outcome::Unchanged)
    {
        text.end().line("The clients will ask you once:");
        text.line("  Claude: \"Trust this folder?\" Its default is No; choose Yes.");
        text.line(
            "  Codex: whether to trust the folder, then \"Hooks need review\". Trust kah's hooks.",
        );
        text.line("Restart any that is open.");
    }
}

fn next_steps(policy: &Policy, text: &mut Text) {
    text.end()
        .line("Open both agents with `kahctl up`, or start `claude` and `codex` here yourself.");
    if policy.enabled {
        text.line("Then: kahctl task create --type existing-change --title TITLE --goal TEXT");
    } else {
        text.line(
            "They can then message each other. For gated tasks too, run `kahctl init --workflow`.",
        );
    }
}
