//! Finding Codex's windows without the help of its shared server.

use kah_proto::process::{self, Process};

use super::PROGRAM;
use crate::clients::common::windows::open_windows;

const WITHOUT_WINDOW: [&str; 7] = [
    "app-server",
    "exec",
    "exec-server",
    "login",
    "queue",
    "review",
    "sandbox",
];

pub fn all() -> Vec<Process> {
    open_windows(PROGRAM, &WITHOUT_WINDOW)
}

/// The window in this folder that uses the shared server, unless there are several.
pub fn only_shared_one_here() -> Option<Process> {
    let here = std::env::current_dir().ok()?;
    let mut windows = all();
    windows.retain(|window| process::current_folder(window.pid).as_ref() == Some(&here));
    windows.retain(|&window| !has_own_shim(window));
    match windows[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// Only a window that runs outside the shared server has one.
fn has_own_shim(window: Process) -> bool {
    let shim = std::env::current_exe().ok();
    let children = process::children(window.pid);
    children
        .into_iter()
        .any(|child| process::executable(child) == shim)
}
