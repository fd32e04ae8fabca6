use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use clap::Args;
use kah_proto::{AgentStatus, Code, Presence, Refusal, Request, Result, SlotStatus};
use serde::Serialize;

use super::SlotOption;
use crate::daemon::Daemon;
use crate::output::{BOLD, DIM, Format, Text, YELLOW, finish_write, json_text, local_time};
use crate::project::Hints;
use crate::terminal::task::state_of;

/// How often a watcher looks for projects that are new.
const NEW_PROJECTS: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Arguments {
    /// Show it again whenever it changes; with --json, one to a line
    #[arg(long, short)]
    watch: bool,
    /// Every project and slot
    #[arg(long, short, conflicts_with = "slot")]
    all: bool,
    #[command(flatten)]
    slot: SlotOption,
}

#[derive(Default, Serialize)]
pub struct Overview {
    pub slots: Vec<SlotStatus>,
    /// Projects that could not be opened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Refusal>,
}

/// Every slot of `projects`.
pub fn overview(
    projects: &[String],
    daemon: impl Fn(Option<String>) -> Result<Daemon>,
) -> Overview {
    let mut overview = Overview::default();
    for project in projects {
        let request = Request::Status {
            slot: None,
            all: true,
        };
        match daemon(Some(project.clone()))
            .and_then(|mut daemon| daemon.call::<Vec<SlotStatus>>(request))
        {
            Ok(slots) => overview.slots.extend(slots),
            Err(refusal) => overview.problems.push(refusal),
        }
    }
    overview
}

impl Arguments {
    /// The JSON, the text, and the projects that they are of.
    fn look(
        &self,
        daemon: impl Fn(Option<String>) -> Result<Daemon>,
    ) -> Result<(serde_json::Value, Text, Vec<String>)> {
        let mut text = Text::default();
        if !self.all {
            let project = Hints::from_env().project()?;
            let request = Request::Status {
                slot: self.slot.chosen(),
                all: false,
            };
            let slots: Vec<SlotStatus> = daemon(Some(project.clone()))?.call(request)?;
            slots.iter().for_each(|slot| describe(slot, &mut text));
            return Ok((serde_json::json!(slots.first()), text, vec![project]));
        }
        let projects: Vec<String> = daemon(None)?.call(Request::Projects)?;
        let overview = overview(&projects, daemon);
        for slot in &overview.slots {
            describe(slot, &mut text);
            text.end();
        }
        overview
            .problems
            .iter()
            .for_each(|problem| _ = text.refusal(problem));
        if projects.is_empty() {
            text.line("No project is set up. Run `kahctl init --workflow` in one.");
        }
        Ok((serde_json::json!(overview), text, projects))
    }
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let (mut json, mut text, mut projects) = arguments.look(Daemon::new)?;
    if !arguments.watch {
        return format.report(&json, |_, shown| *shown = text);
    }
    let (changed, changes) = mpsc::sync_channel(1);
    let (mut watched, mut shown) = (Vec::new(), None);
    loop {
        if shown.replace(json.clone()).as_ref() != Some(&json) {
            match format.json {
                true => say!("{}", json_text(&json, false)),
                false if std::io::stdout().is_terminal() => {
                    finish_write(
                        anstream::AutoStream::always(std::io::stdout()),
                        b"\x1b[H\x1b[2J",
                    );
                    text.print();
                }
                false => text.end().print(),
            }
        }
        for project in projects.drain(..) {
            if !watched.contains(&project) {
                watched.push(project.clone());
                let changed = changed.clone();
                std::thread::spawn(move || {
                    crate::daemon::changes(&project).for_each(|()| _ = changed.try_send(()));
                });
            }
        }
        let _ = changes.recv_timeout(NEW_PROJECTS);
        // A burst of changes is drawn once.
        std::thread::sleep(Duration::from_millis(50));
        match arguments.look(|project| Ok(Daemon::new(project)?.passive(NEW_PROJECTS))) {
            Ok(looked) => (json, text, projects) = looked,
            Err(refusal) if refusal.code == Code::DaemonUnavailable => {
                (json, text) = (
                    serde_json::json!(refusal),
                    Text::default().refusal(&refusal).clone(),
                );
            }
            Err(refusal) => return Err(refusal),
        }
    }
}

fn describe(status: &SlotStatus, text: &mut Text) {
    text.styled(BOLD, &status.project)
        .styled(DIM, format_args!("  slot {}", status.slot))
        .end();
    if let Some(task) = &status.task {
        text.field("Task", format_args!("{}  {}", task.title, task.id))
            .field("Stage", state_of(task));
    }
    status
        .agents
        .iter()
        .for_each(|agent| describe_agent(agent, text));
    text.styled(YELLOW.bold(), &status.summary).end();
    status
        .problems
        .iter()
        .for_each(|problem| _ = text.refusal(problem));
}

fn describe_agent(status: &AgentStatus, text: &mut Text) {
    let mut facts = vec![status.presence.to_string()];
    facts.extend(status.model.clone());
    facts.push(format!("{} unread", status.unread));
    if status.presence != Presence::NotConnected {
        facts.push(format!("wake route: {}", status.wake_route));
    }
    if status.bystanders > 0 {
        facts.push(kah_proto::text::count(status.bystanders, "other window"));
    }
    text.field(status.agent.title(), facts.join(" · "));
    if let Some(wake) = &status.last_wake {
        let time = local_time(&wake.time);
        let detail = if wake.detail.is_empty() {
            String::new()
        } else {
            format!(" ({})", wake.detail)
        };
        text.field(
            "",
            format_args!(
                "last wake-up {}: {}{detail}",
                time.rsplit(' ').next().unwrap_or_default(),
                wake.outcome
            ),
        );
    }
    status
        .last_words
        .iter()
        .flat_map(|words| words.lines())
        .for_each(|line| _ = text.field("", format_args!("> {line}")));
}
