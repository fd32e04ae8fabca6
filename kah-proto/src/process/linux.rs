//! Facts about processes, from `/proc`.

use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::Process;

/// The fields of `/proc/PID/stat` that kah uses.
struct Stat {
    state: char,
    parent: u32,
    group: i64,
    terminal: i64,
    foreground_group: i64,
    started: u64,
}

fn stat(pid: u32) -> Option<Stat> {
    let mut bytes = [0; 1024];
    let mut file = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?;
    let length = file.read(&mut bytes).ok()?;
    let line = &bytes[..length];
    // The program's name comes before these fields, in brackets, and may hold anything.
    let name_end = line.iter().rposition(|&byte| byte == b')')?;
    let fields = &line[name_end + 1..];
    let fields: Vec<_> = str::from_utf8(fields)
        .ok()?
        .split_ascii_whitespace()
        .take(20)
        .collect();
    let number = |index: usize| fields.get(index)?.parse::<i64>().ok();
    Some(Stat {
        state: fields.first()?.chars().next()?,
        parent: number(1)? as u32,
        group: number(2)?,
        terminal: number(4)?,
        foreground_group: number(5)?,
        started: number(19)? as u64,
    })
}

/// The process and its parent's id. A zombie counts as gone.
pub fn with_parent(pid: u32) -> Option<(Process, u32)> {
    let stat = stat(pid)?;
    if stat.state == 'Z' {
        return None;
    }
    let process = Process {
        pid,
        started: stat.started,
    };
    Some((process, stat.parent))
}

pub fn command_line(pid: u32) -> Vec<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes)
        .split_terminator('\0')
        .map(String::from)
        .collect()
}

pub fn executable(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/exe")).ok()
}

pub fn current_folder(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// Returns early if the kernel cannot watch a process, or a signal comes.
pub fn wait_for_exit(process: Process) {
    let Some(pid) = Pid::from_raw(process.pid as i32) else {
        return;
    };
    let Ok(watch) = pidfd_open(pid, PidfdFlags::empty()) else {
        return;
    };
    // The id may have been another process's by the time that it was opened.
    if process.is_alive() {
        let _ = poll(&mut [PollFd::new(&watch, PollFlags::IN)], None);
    }
}

/// Whether keys sent to `leader`'s terminal would reach `pid`: it runs on that terminal, in the foreground.
pub fn owns_terminal_of(pid: u32, leader: u32) -> bool {
    let Some(own) = stat(pid) else {
        return false;
    };
    let Some(leader) = stat(leader) else {
        return false;
    };
    let is_on_terminal = own.terminal != 0 && own.terminal == leader.terminal;
    let is_stopped = own.state == 'T';
    is_on_terminal && own.group == own.foreground_group && !is_stopped
}

/// From the environment that the process started with.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
    let prefix = format!("{name}=");
    let environment = String::from_utf8_lossy(&bytes);
    let value = environment
        .split('\0')
        .find_map(|entry| entry.strip_prefix(&prefix))?;
    Some(value.to_owned())
}

/// The process of this user that listens on a loopback port.
pub fn listening_on(port: u16) -> Option<Process> {
    let socket = listening_socket(port)?;
    let pid = all().into_iter().find(|&pid| has_open(pid, &socket))?;
    Process::find(pid)
}

/// The socket that listens on a loopback port, named as in `/proc/PID/fd`.
fn listening_socket(port: u16) -> Option<PathBuf> {
    const LISTENING: &str = "0A";
    // 127.0.0.1 and the port, as the table writes them.
    let address = format!("0100007F:{port:04X}");
    let table = std::fs::read_to_string("/proc/self/net/tcp").ok()?;
    for row in table.lines() {
        let columns: Vec<_> = row.split_ascii_whitespace().collect();
        if columns.len() > 9 && columns[1] == address && columns[3] == LISTENING {
            let inode = columns[9];
            return Some(format!("socket:[{inode}]").into());
        }
    }
    None
}

fn has_open(pid: u32, socket: &Path) -> bool {
    let Ok(descriptors) = std::fs::read_dir(format!("/proc/{pid}/fd")) else {
        return false;
    };
    descriptors.flatten().any(|descriptor| {
        let target = descriptor.path().read_link();
        target.is_ok_and(|target| target == socket)
    })
}

/// The id of every process.
pub fn all() -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}
