//! The one hook handler. It reports the event and prints the daemon's verdict. Whatever goes wrong, the agent's call
//! passes: the tree check is the backstop.

mod event;

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use kah_proto::{Agent, BRIDGE_DIR, HookEvent, HookVerdict, Request};
use serde_json::json;

use crate::daemon::{Daemon, exit_after};
use crate::output::finish_write;
use crate::project::Hints;

const TIMEOUT: Duration = Duration::from_secs(1);

pub fn run(agent: Agent) -> ExitCode {
    if let Some(reason) = denial(agent) {
        let output = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
        finish_write(
            std::io::stdout(),
            format!("{}\n", json!({"hookSpecificOutput": output})).as_bytes(),
        );
    }
    ExitCode::SUCCESS
}

fn denial(agent: Agent) -> Option<String> {
    let mut input = Vec::with_capacity(8192);
    std::io::stdin().read_to_end(&mut input).ok()?;
    let (report, folder) = event::parse(agent, &input)?;
    // Claude's shell may have wandered since the session began.
    let start =
        kah_proto::home::path_from_env("CLAUDE_PROJECT_DIR").filter(|_| agent == Agent::Claude);
    let hints = Hints::from_env();
    let project = hints
        .project_from(&start.unwrap_or(folder))
        .ok()
        .or_else(|| {
            // A session from elsewhere is kept out of a project's `.bridge/` too.
            let HookEvent::BeforeEdit(paths) = &report.event else {
                return None;
            };
            let bridge = paths.iter().find_map(|path| {
                Path::new(path)
                    .ancestors()
                    .find(|part| part.ends_with(BRIDGE_DIR))
            })?;
            hints.project_from(bridge.parent()?).ok()
        })?;
    let daemon = Daemon::new(Some(project)).ok()?;
    // An edit is worth starting the daemon for. Mere presence is not.
    let mut daemon = match report.event {
        HookEvent::BeforeEdit(_) => {
            exit_after(TIMEOUT, || {});
            daemon
        }
        _ => {
            // A named pipe has no time-outs.
            cfg!(windows).then(|| exit_after(TIMEOUT, || {}));
            daemon.passive(TIMEOUT)
        }
    };
    daemon.call::<HookVerdict>(Request::Hook(report)).ok()?.0
}
