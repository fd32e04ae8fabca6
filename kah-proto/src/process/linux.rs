use std::io::Read;
use std::path::PathBuf;

use super::Process;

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
    let length = std::fs::File::open(format!("/proc/{pid}/stat"))
        .ok()?
        .read(&mut bytes)
        .ok()?;
    // The program's name comes before these fields, in brackets, and may hold anything.
    let fields = &bytes[bytes[..length].iter().rposition(|&byte| byte == b')')? + 1..length];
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

pub fn with_parent(pid: u32) -> Option<(Process, u32)> {
    let stat = stat(pid).filter(|stat| stat.state != 'Z')?;
    Some((
        Process {
            pid,
            started: stat.started,
        },
        stat.parent,
    ))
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

/// Whether keys sent to `leader`'s terminal would reach `pid`: it runs on that terminal, in the foreground.
pub fn owns_terminal_of(pid: u32, leader: u32) -> bool {
    stat(pid).zip(stat(leader)).is_some_and(|(own, leader)| {
        own.terminal != 0
            && own.terminal == leader.terminal
            && own.group == own.foreground_group
            && own.state != 'T'
    })
}

/// From the environment that the process started with.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let bytes = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
    let value = |entry: &str| {
        entry
            .strip_prefix(name)?
            .strip_prefix('=')
            .map(String::from)
    };
    String::from_utf8_lossy(&bytes).split('\0').find_map(value)
}

/// The process of this user that listens on a loopback port.
pub fn listening_on(port: u16) -> Option<Process> {
    let (address, table) = (
        format!("0100007F:{port:04X}"),
        std::fs::read_to_string("/proc/self/net/tcp").ok()?,
    );
    let mut rows = table
        .lines()
        .map(|row| row.split_ascii_whitespace().collect::<Vec<_>>());
    let row = rows.find(|row| row.len() > 9 && row[1] == address && row[3] == "0A")?;
    let socket = PathBuf::from(format!("socket:[{}]", row[9]));
    let holds_it = |process: &std::fs::DirEntry| {
        let mut descriptors = process
            .path()
            .join("fd")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        descriptors.any(|descriptor| {
            descriptor
                .path()
                .read_link()
                .is_ok_and(|target| target == socket)
        })
    };
    let holder = std::fs::read_dir("/proc").ok()?.flatten().find(holds_it)?;
    Process::find(holder.file_name().to_str()?.parse().ok()?)
}

pub fn all() -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}
