//! Facts about processes on macOS and Windows, from `sysinfo`.

use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::Process;

/// Loads `details` of one process, and passes it to `read`.
fn look<T>(
    pid: u32,
    details: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    system.process(pid).map(read)
}

/// The process and its parent's id.
pub fn with_parent(pid: u32) -> Option<(Process, u32)> {
    look(pid, ProcessRefreshKind::nothing(), |found| {
        let started = found.start_time();
        let parent = found.parent().map_or(u32::MAX, Pid::as_u32);
        (Process { pid, started }, parent)
    })
}

pub fn command_line(pid: u32) -> Vec<String> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let words = look(pid, details, |found| found.cmd().to_vec()).unwrap_or_default();
    words
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    let details = ProcessRefreshKind::nothing().with_exe(UpdateKind::Always);
    look(pid, details, |found| found.exe().map(Path::to_owned))?
}

pub fn current_folder(pid: u32) -> Option<PathBuf> {
    let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    look(pid, details, |found| found.cwd().map(Path::to_owned))?
}

/// Whether keys sent to `leader`'s terminal would reach `pid`: it runs on that terminal, in the foreground.
#[cfg(unix)]
pub fn owns_terminal_of(pid: u32, leader: u32) -> bool {
    let Some((terminal, state)) = terminal_and_state(pid) else {
        return false;
    };
    let Some((leaders_terminal, _)) = terminal_and_state(leader) else {
        return false;
    };
    let is_on_terminal = terminal == leaders_terminal && !terminal.starts_with('?');
    let is_in_foreground = state.contains('+');
    let is_stopped = state.starts_with('T');
    is_on_terminal && is_in_foreground && !is_stopped
}

/// As `ps` prints them.
#[cfg(unix)]
fn terminal_and_state(pid: u32) -> Option<(String, String)> {
    let output = std::process::Command::new("/bin/ps")
        .args(["-o", "tty=,stat=", "-p", &pid.to_string()])
        .output()
        .ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let (terminal, state) = text.trim().split_once(' ')?;
    Some((terminal.to_owned(), state.trim().to_owned()))
}

/// A Windows console has no foreground job. Ancestry and the screen must do.
#[cfg(windows)]
pub fn owns_terminal_of(_: u32, _: u32) -> bool {
    true
}

/// From the environment that the process started with.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let environment = look(pid, details, |found| found.environ().to_vec())?;
    let prefix = format!("{name}=");
    let value = environment
        .iter()
        .find_map(|entry| entry.to_str()?.strip_prefix(&prefix))?;
    Some(value.to_owned())
}

/// Only Linux is asked which process has a port.
pub fn listening_on(_: u16) -> Option<Process> {
    None
}

pub fn all() -> Vec<u32> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    system.processes().keys().map(|pid| pid.as_u32()).collect()
}
