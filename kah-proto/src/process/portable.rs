use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::Process;

fn look<T>(
    pid: u32,
    details: ProcessRefreshKind,
    read: impl FnOnce(&sysinfo::Process) -> T,
) -> Option<T> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new().ok()?);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    system.process(pid).map(read)
}

pub fn with_parent(pid: u32) -> Option<(Process, u32)> {
    look(pid, ProcessRefreshKind::nothing(), |found| {
        (
            Process {
                pid,
                started: found.start_time(),
            },
            found.parent().map_or(u32::MAX, Pid::as_u32),
        )
    })
}

pub fn command_line(pid: u32) -> Vec<String> {
    let words = |found: &sysinfo::Process| {
        found
            .cmd()
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect()
    };
    look(
        pid,
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always),
        words,
    )
    .unwrap_or_default()
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    look(
        pid,
        ProcessRefreshKind::nothing().with_exe(UpdateKind::Always),
        |found| found.exe().map(Path::to_owned),
    )?
}

/// Whether keys sent to `leader`'s terminal would reach `pid`: it runs on that terminal, in the foreground.
#[cfg(unix)]
pub fn owns_terminal_of(pid: u32, leader: u32) -> bool {
    let ask = |pid: u32| {
        let output = std::process::Command::new("/bin/ps")
            .args(["-o", "tty=,stat=", "-p", &pid.to_string()])
            .output();
        let text = String::from_utf8(output.ok()?.stdout).ok()?;
        text.trim()
            .split_once(' ')
            .map(|(terminal, state)| (terminal.to_owned(), state.trim().to_owned()))
    };
    ask(pid)
        .zip(ask(leader))
        .is_some_and(|((terminal, state), (leaders, _))| {
            terminal == leaders
                && !terminal.starts_with('?')
                && state.contains('+')
                && !state.starts_with('T')
        })
}

/// A Windows console has no foreground job. Ancestry and the screen must do.
#[cfg(windows)]
pub fn owns_terminal_of(_: u32, _: u32) -> bool {
    true
}

/// From the environment that the process started with.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let value = |entry: &std::ffi::OsString| {
        entry
            .to_str()?
            .strip_prefix(name)?
            .strip_prefix('=')
            .map(String::from)
    };
    look(
        pid,
        ProcessRefreshKind::nothing().with_environ(UpdateKind::Always),
        |found| found.environ().iter().find_map(value),
    )?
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
