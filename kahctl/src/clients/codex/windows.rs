//! What the system says of Codex's windows, without the help of its shared server.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpStream};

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

/// Whether the window that listened on this loopback port has closed.
pub fn has_given_up_port(port: u16) -> bool {
    let connection = TcpStream::connect((Ipv4Addr::LOCALHOST, port));
    connection.is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
}

/// Only a window that runs outside the shared server has one.
fn has_own_shim(window: Process) -> bool {
    let shim = std::env::current_exe().ok();
    let children = process::children(window.pid);
    children
        .into_iter()
        .any(|child| process::executable(child) == shim)
}
