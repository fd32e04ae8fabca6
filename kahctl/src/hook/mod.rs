//! The one hook handler. It reports the event and prints the daemon's verdict. Whatever goes wrong, the agent's call
//! passes, because the check of the tree still finds a forbidden edit later.

mod paths;

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use kah_proto::{Agent, BRIDGE_DIR, EditDenial, HookEvent, HookReport, Request};

use crate::clients::{self, HookInput, Hooks};
use crate::daemon::{Daemon, exit_after};
use crate::output::finish_write;
use crate::project::Hints;

const VERDICT_TIMEOUT: Duration = Duration::from_secs(1);

pub fn run(agent: Agent) -> ExitCode {
    let hooks = clients::hooks(agent);
    if let Some(reason) = reason_to_deny(agent, hooks) {
        let line = hooks.denial(&reason) + "\n";
        finish_write(std::io::stdout(), line.as_bytes());
    }
    ExitCode::SUCCESS
}

fn reason_to_deny(agent: Agent, hooks: &dyn Hooks) -> Option<String> {
    let mut input = Vec::with_capacity(8192);
    std::io::stdin().read_to_end(&mut input).ok()?;
    let HookInput { mut report, folder } = hooks.parse(agent, &input)?;
    let folder = folder.or_else(|| std::env::current_dir().ok())?;
    if let HookEvent::BeforeEdit(edited) = &mut report.event {
        for path in edited {
            *path = paths::resolve(&folder.join(&path));
        }
    }
    let start = hooks.start_folder().unwrap_or(folder);
    let project = find_project(&start, &report.event)?;
    ask_daemon(project, report)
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

/// Only an edit is worth starting the daemon for.
fn ask_daemon(project: String, report: HookReport) -> Option<String> {
    let is_edit = matches!(report.event, HookEvent::BeforeEdit(_));
    let mut daemon = Daemon::new(Some(project)).ok()?;
    if !is_edit {
        daemon = daemon.passive(VERDICT_TIMEOUT);
    }
    // The socket's time limit does not cover the daemon's start, and a named pipe has none.
    if is_edit || cfg!(windows) {
        exit_after(VERDICT_TIMEOUT, || {});
    }
    daemon.call::<EditDenial>(Request::Hook(report)).ok()?.0
}
