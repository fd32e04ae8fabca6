//! `kahctl status`: whose turn it is, and what each agent is doing.

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use clap::Args;
use kah_proto::{AgentStatus, Code, Presence, Refusal, Request, Result, SlotStatus};
use serde_json::{Value, json};

use super::SlotOption;
use crate::daemon::{self, Daemon};
use crate::output::{
    BOLD, DIM, Format, Text, YELLOW, finish_write, is_terminal, json_text, local_time,
};
use crate::project::Hints;
use crate::review::overview::Overview;
use crate::review::stages::not_passed_in_words;
use crate::terminal::situation;
use crate::terminal::task::{own_work, state_of};

/// How often `--watch` looks again without a change, to find new projects and edited files.
const REFRESH_INTERVAL: Duration = Duration::from_secs(5);
/// Changes that come within this time are drawn once.
const REDRAW_DELAY: Duration = Duration::from_millis(50);
const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[2J";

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

/// The status at one moment, in both formats.
struct Report {
    json: Value,
    text: Text,
    /// The projects that it is about.
    projects: Vec<String>,
}

/// Makes the connection for a project, or for the daemon itself.
type Connect = fn(Option<String>) -> Result<Daemon>;

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let report = Report::new(&arguments, false, Daemon::new)?;
    if arguments.watch {
        return watch(report, &arguments, format);
    }
    format.report(&report.json, |_, text| *text = report.text)
}

impl Report {
    fn new(arguments: &Arguments, is_quick: bool, connect: Connect) -> Result<Self> {
        if arguments.all {
            Self::of_all_projects(is_quick, connect)
        } else {
            Self::of_slot(arguments.slot.chosen(), is_quick, connect)
        }
    }

    fn of_slot(slot: Option<String>, is_quick: bool, connect: Connect) -> Result<Self> {
        let project = Hints::from_env().project()?;
        let mut daemon = connect(Some(project.clone()))?;
        let slots: Vec<SlotStatus> = daemon.call(Request::Status {
            slot,
            all: false,
            is_quick,
        })?;
        let mut text = Text::default();
        for slot in &slots {
            describe(slot, &mut text);
        }
        Ok(Self {
            json: json!(slots.first()),
            text,
            projects: vec![project],
        })
    }

    fn of_all_projects(is_quick: bool, connect: Connect) -> Result<Self> {
        let projects: Vec<String> = connect(None)?.call(Request::Projects)?;
        let overview = Overview::of(&projects, is_quick, connect);
        let mut text = Text::default();
        for slot in &overview.slots {
            describe(slot, &mut text);
            text.end();
        }
        for problem in &overview.problems {
            text.refusal(problem);
        }
        if projects.is_empty() {
            text.line("No project is set up. Run `kahctl init --workflow` in one.");
        }
        Ok(Self {
            json: json!(overview),
            text,
            projects,
        })
    }

    fn of_refusal(refusal: &Refusal) -> Self {
        let mut text = Text::default();
        text.refusal(refusal);
        Self {
            json: json!(refusal),
            text,
            projects: Vec::new(),
        }
    }

    /// Prints this as one of the many reports of `--watch`.
    fn draw(&mut self, format: Format) {
        if format.json {
            say!("{}", json_text(&self.json, false));
        } else if is_terminal() {
            let stdout = anstream::AutoStream::always(std::io::stdout());
            finish_write(stdout, CLEAR_SCREEN);
            self.text.print();
        } else {
            self.text.end().print();
        }
    }
}

/// Draws the status again whenever it changes. Only an error ends this.
fn watch(mut report: Report, arguments: &Arguments, format: Format) -> Result<ExitCode> {
    let (changed, changes) = mpsc::sync_channel(1);
    let mut watched = HashSet::new();
    let mut shown = None;
    loop {
        if shown.as_ref() != Some(&report.json) {
            report.draw(format);
            shown = Some(report.json);
        }
        for project in report.projects {
            if watched.insert(project.clone()) {
                let changed = changed.clone();
                std::thread::spawn(move || forward_changes(&project, &changed));
            }
        }
        // Each hook is a change, and a large tree must not be scanned for each.
        let is_quick = changes.recv_timeout(REFRESH_INTERVAL).is_ok();
        std::thread::sleep(REDRAW_DELAY);
        report = match Report::new(arguments, is_quick, connect_without_starting) {
            Ok(report) => report,
            Err(refusal) if refusal.code == Code::DaemonUnavailable => Report::of_refusal(&refusal),
            Err(refusal) => return Err(refusal),
        };
    }
}

/// A view that is left open must not undo `kahctl daemon stop`.
fn connect_without_starting(project: Option<String>) -> Result<Daemon> {
    Ok(Daemon::new(project)?.passive(REFRESH_INTERVAL))
}

fn forward_changes(project: &str, changed: &SyncSender<()>) {
    for () in daemon::changes(project) {
        // If the channel is full, a new report is due already.
        let _ = changed.try_send(());
    }
}

fn describe(status: &SlotStatus, text: &mut Text) {
    text.styled(BOLD, &status.project);
    text.styled_line(DIM, format_args!("  slot {}", status.slot));
    let columns = Columns::fitting(&status.agents);
    if let Some(task) = &status.task {
        let title = format!("{}  {}", task.title, task.id);
        text.wide_field(columns.name, "Task", title);
        text.wide_field(columns.name, "Stage", state_of(task));
    }
    for agent in &status.agents {
        describe_agent(agent, &columns, text);
    }
    if let Some(task) = &status.task {
        own_work(task, text);
        if let Some(stages) = not_passed_in_words(task) {
            text.styled_line(YELLOW, format_args!("! Not passed: {stages}."));
        }
    }
    text.styled_line(YELLOW.bold(), &status.summary);
    if let Some(task) = &status.task {
        situation::question(task, text);
        situation::next_command(task, text);
    }
    for problem in &status.problems {
        text.refusal(problem);
    }
}

/// The widths of the first two columns in the list of agents, each with its gap.
#[derive(Default)]
struct Columns {
    name: usize,
    roles: usize,
}

impl Columns {
    const GAP: usize = 2;

    fn fitting(agents: &[AgentStatus]) -> Self {
        let mut columns = Self::default();
        for status in agents {
            columns.name = columns.name.max(status.agent.name().len() + Self::GAP);
            columns.roles = columns.roles.max(roles_of(status).len() + Self::GAP);
        }
        columns
    }
}

fn roles_of(status: &AgentStatus) -> String {
    if status.roles.is_empty() {
        return "no role".into();
    }
    let names: Vec<_> = status.roles.iter().map(|role| role.name()).collect();
    names.join(", ")
}

fn describe_agent(status: &AgentStatus, columns: &Columns, text: &mut Text) {
    let mut facts = vec![status.presence.to_string()];
    facts.extend(status.model.clone());
    facts.push(format!("{} unread", status.unread));
    if status.presence != Presence::NotConnected {
        facts.push(format!("wake route: {}", status.wake_route));
    }
    if status.bystanders > 0 {
        facts.push(kah_proto::text::count(status.bystanders, "other window"));
    }
    let width = columns.roles;
    let row = format!("{:<width$}{}", roles_of(status), facts.join(" · "));
    text.wide_field(columns.name, &status.agent.title(), row);
    if let Some(wake) = &status.last_wake {
        let date_and_time = local_time(&wake.time);
        let time = date_and_time.rsplit(' ').next().unwrap_or_default();
        let mut line = format!("last wake-up {time}: {}", wake.outcome);
        if !wake.detail.is_empty() {
            line += &format!(" ({})", wake.detail);
        }
        text.wide_field(columns.name, "", line);
    }
    if let Some(words) = &status.last_words {
        for line in words.lines() {
            text.wide_field(columns.name, "", format_args!("> {line}"));
        }
    }
}
