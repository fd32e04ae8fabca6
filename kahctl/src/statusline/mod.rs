//! Claude Code's status line. It starts no daemon, and waits for nothing for long.

mod layout;
mod parts;

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use kah_proto::home::path_from_env;
use kah_proto::{Request, SlotStatus};
use serde_json::Value;

use crate::daemon::{Daemon, exit_after};
use crate::output::finish_write;
use crate::project::Hints;

/// With the start and end of the process, this stays within 100 ms.
const TIMEOUT: Duration = Duration::from_millis(70);
const LARGEST_INPUT: u64 = 1 << 20;

/// With `segment`, only the bridge's part.
pub fn render(segment: bool) -> ExitCode {
    // Whoever takes the parts prints them: this thread when it has them all, or the other when time is up.
    let known = Arc::new(Mutex::new(Some(Vec::new())));
    let print = |known: &Mutex<Option<Vec<layout::Part>>>, more: Vec<layout::Part>| {
        let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(parts) = known.take() {
            finish_write(
                std::io::stdout(),
                layout::line(parts.into_iter().chain(more).collect()).as_bytes(),
            );
        }
    };
    let so_far = known.clone();
    exit_after(TIMEOUT, move || {
        print(&so_far, vec![parts::trouble("no answer")])
    });

    let (mut input, stdin) = (Vec::with_capacity(4096), std::io::stdin());
    if !stdin.is_terminal() {
        let _ = stdin.take(LARGEST_INPUT).read_to_end(&mut input);
    }
    let input: Value = serde_json::from_slice(&input).unwrap_or_default();
    if !segment {
        known
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter_mut()
            .for_each(|known| *known = parts::session(&input));
    }
    print(&known, bridge(&input).unwrap_or_default());
    ExitCode::SUCCESS
}

/// `None` outside a project.
fn bridge(input: &Value) -> Option<Vec<layout::Part>> {
    let named = input["workspace"]["project_dir"]
        .as_str()
        .or(input["cwd"].as_str())
        .map(PathBuf::from);
    let folder = named
        .or_else(|| path_from_env("CLAUDE_PROJECT_DIR"))
        .or_else(|| std::env::current_dir().ok())?;
    let hints = Hints::from_env();
    // The daemon knows the slot of the session that runs this.
    let mut daemon = Daemon::new(Some(hints.project_from(&folder).ok()?))
        .ok()?
        .passive(2 * TIMEOUT);
    Some(
        match daemon.call::<Vec<SlotStatus>>(Request::Status {
            slot: None,
            all: false,
        }) {
            Ok(slots) => parts::bridge(slots.first()?),
            Err(refusal) if refusal.code == kah_proto::Code::DaemonUnavailable => {
                vec![parts::trouble(if daemon.found_no_daemon() {
                    "daemon off"
                } else {
                    "no answer"
                })]
            }
            Err(_) => vec![parts::trouble("run kahctl doctor")],
        },
    )
}
