//! The one hook handler. It reports the event and prints the daemon's reply. Whatever goes wrong, the agent's call
//! passes, because the check of the tree still finds a forbidden edit later.

mod paths;

use std::io::{Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use kah_proto::{Agent, BRIDGE_DIR, HookEvent, HookReply, HookReport, Request};

use crate::clients::{self, HookInput, Hooks};
use crate::daemon::{Daemon, exit_after};
use crate::project::Hints;

const VERDICT_TIMEOUT: Duration = Duration::from_secs(1);

pub fn run(agent: Agent) -> ExitCode {
    report_event(agent, clients::hooks(agent));
    ExitCode::SUCCESS
}

/// `None` if anything went wrong.
fn report_event(agent: Agent, hooks: &dyn Hooks) -> Option<()> {
    let mut input = Vec::with_capacity(8192);
    std::io::stdin().read_to_end(&mut input).ok()?;
    let HookInput {
        mut report,
        folder,
        event_name,
    } = hooks.parse(agent, &input)?;
    let folder = folder.or_else(|| std::env::current_dir().ok())?;
    if let HookEvent::BeforeEdit(edited) = &mut report.event {
        for path in edited {
            *path = paths::resolve(&folder.join(&path));
        }
    }
    let start = hooks.start_folder().unwrap_or(folder);
    let project = find_project(&start, &report.event)?;
    let mut daemon = connect(project, &report.event)?;
    let printed = HookReport {
        thread: report.thread.clone(),
        model: None,
        event: HookEvent::Printed,
        ..report
    };
    let reply: HookReply = daemon.call(Request::Hook(report)).ok()?;

    if let Some(reason) = reply.denial {
        print(hooks.denial(&reason))?;
    } else if let Some(text) = reply.context {
        print(hooks.context(&event_name, &text))?;
        daemon.call::<HookReply>(Request::Hook(printed)).ok()?;
    }
    Some(())
}

fn print(line: String) -> Option<()> {
    let mut stdout = std::io::stdout();
    stdout.write_all((line + "\n").as_bytes()).ok()?;
    stdout.flush().ok()
}

/// The project that `start` is in. A session outside any project is still kept out of a project's `.bridge/`.
fn find_project(start: &Path, event: &HookEvent) -> Option<String> {
    let hints = Hints::from_env();
    if let Ok(project) = hints.project_from(start) {
        return Some(project);
    }
    let HookEvent::BeforeEdit(edited) = event else {
        return None;
    };
    let bridge = edited
        .iter()
        .flat_map(|path| Path::new(path).ancestors())
        .find(|folder| folder.ends_with(BRIDGE_DIR))?;
    hints.project_from(bridge.parent()?).ok()
}

/// Only a call that may be denied is worth starting the daemon for.
fn connect(project: String, event: &HookEvent) -> Option<Daemon> {
    let may_be_denied = matches!(event, HookEvent::BeforeEdit(_) | HookEvent::BeforeShell);
    let mut daemon = Daemon::new(Some(project)).ok()?;
    if !may_be_denied {
        daemon = daemon.passive(VERDICT_TIMEOUT);
    }
    // The socket's time limit does not cover the daemon's start, and a named pipe has none.
    if may_be_denied || cfg!(windows) {
        exit_after(VERDICT_TIMEOUT, || {});
    }
    Some(daemon)
}
