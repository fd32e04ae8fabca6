//! `kahctl statusline render`. It starts no daemon, and never waits for long.

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use kah_proto::{Code, Request, SlotStatus};

use crate::clients::claude::statusline::layout::{self, Part};
use crate::clients::claude::statusline::{Input, parts};
use crate::daemon::{Daemon, exit_after};
use crate::output::finish_write;
use crate::project::Hints;

/// With the start and end of the process, this stays within 100 ms.
const TIMEOUT: Duration = Duration::from_millis(70);

/// The parts that are known so far, or `None` once the line is printed. Two threads race to print it: the main one
/// when it has all parts, and the timer's when time is up.
static LINE: Mutex<Option<Vec<Part>>> = Mutex::new(Some(Vec::new()));

/// With `segment`, only the bridge's part.
pub fn render(segment: bool) -> ExitCode {
    exit_after(TIMEOUT, || print_with(vec![parts::trouble("no answer")]));
    let input = Input::read();
    if !segment {
        add(parts::session(&input));
    }
    print_with(bridge(&input).unwrap_or_default());
    ExitCode::SUCCESS
}

fn add(more: Vec<Part>) {
    let mut line = LINE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(parts) = line.as_mut() {
        parts.extend(more);
    }
}

/// The lock is held during the write, so that the other thread cannot end the process in the middle of it.
fn print_with(last: Vec<Part>) {
    let mut line = LINE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(mut parts) = line.take() {
        parts.extend(last);
        finish_write(std::io::stdout(), layout::line(parts).as_bytes());
    }
}

/// `None` outside a project.
fn bridge(input: &Input) -> Option<Vec<Part>> {
    let project = Hints::from_env().project_from(&input.folder()?).ok()?;
    let mut daemon = Daemon::new(Some(project)).ok()?.passive(2 * TIMEOUT);
    // The daemon knows the slot of the session that runs this.
    let request = Request::Status {
        slot: None,
        all: false,
        is_quick: true,
    };
    let trouble = match daemon.call::<Vec<SlotStatus>>(request) {
        Ok(slots) => return slots.first().map(parts::bridge),
        Err(refusal) if refusal.code != Code::DaemonUnavailable => "run kahctl doctor",
        Err(_) if daemon.found_no_daemon() => "daemon off",
        Err(_) => "no answer",
    };
    Some(vec![parts::trouble(trouble)])
}
