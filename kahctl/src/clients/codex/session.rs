//! Waking Codex with `codex queue`, which puts a message in a thread's queue without touching its window.

use std::process::{Command, Stdio};
use std::sync::OnceLock;

use kah_proto::process::{self, Process};
use kah_proto::text::excerpt;
use kah_proto::{Pane, WakeFailure};

#[cfg(unix)]
use super::server::{self, Server};
use super::{PROGRAM, has_argument, is_background_server, windows};
use crate::clients::Session;
use crate::multiplexer;

/// One conversation. Codex starts a shim for each.
pub struct CodexSession {
    process: Process,
    /// The process is Codex's shared server, and not a window.
    is_shared: bool,
    /// Kept from when it was first found, so that it is still known after it has closed.
    window: OnceLock<Process>,
    #[cfg(unix)]
    began: jiff::Timestamp,
}

impl CodexSession {
    pub fn new(process: Process) -> Self {
        Self {
            process,
            is_shared: has_argument(process, "app-server"),
            window: OnceLock::new(),
            #[cfg(unix)]
            began: jiff::Timestamp::now(),
        }
    }

    #[cfg(unix)]
    fn has_control_socket(&self) -> bool {
        self.is_shared && server::socket().is_ok()
    }

    #[cfg(windows)]
    fn has_control_socket(&self) -> bool {
        false
    }

    #[cfg(unix)]
    fn server(&self) -> Option<Server> {
        if !self.is_shared {
            return None;
        }
        Server::connect(self.process).ok()
    }

    fn find_window(&self, thread: Option<&str>) -> Option<Process> {
        if !self.is_shared {
            return Some(self.process);
        }
        if self.has_control_socket() {
            let port = self.window_port(thread?)?;
            // No other system is asked who listens on a port.
            if cfg!(target_os = "linux") {
                return process::listening_on(port);
            }
        }
        if !is_background_server(self.process) {
            return None;
        }
        windows::only_shared_one_here()
    }

    #[cfg(unix)]
    fn window_port(&self, thread: &str) -> Option<u16> {
        self.server()?.window_port(thread)
    }

    #[cfg(windows)]
    fn window_port(&self, _thread: &str) -> Option<u16> {
        None
    }

    fn queue(&self, thread: &str, text: &str) -> Result<(), String> {
        let running = process::executable(self.process.pid).filter(|program| program.exists());
        let program = running
            .or_else(|| which::which(PROGRAM).ok())
            .ok_or("codex is not on PATH")?;
        let output = Command::new(program)
            .args(["queue", "--thread", thread, "--message", text])
            .stdin(Stdio::null())
            .output()
            .map_err(|error| error.to_string())?;
        if output.status.success() {
            return Ok(());
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        let last_line = errors.trim().lines().last().unwrap_or_default();
        Err(excerpt(last_line, 200).into())
    }
}

impl Session for CodexSession {
    fn route(&self) -> Option<&'static str> {
        Some("codex queue")
    }

    /// Without the server, a message waits in a database that Codex reads every ten seconds.
    fn route_is_slow(&self) -> bool {
        !self.has_control_socket()
    }

    fn wake(&self, text: &str, thread: Option<&str>) -> Result<(), WakeFailure> {
        let Some(thread) = thread else {
            let why = "it has no thread to queue to before its first prompt";
            return Err(WakeFailure::Failed(why.into()));
        };
        #[cfg(unix)]
        if let Some(mut server) = self.server() {
            // A queued message would still run, with nobody watching.
            if server.is_out_of_sight(thread, self.began) {
                return Err(WakeFailure::WindowClosed);
            }
            if server.release_held_wake_up(thread) {
                return Ok(());
            }
        }
        self.queue(thread, text)
            .map_err(|why| WakeFailure::Failed(format!("codex queue: {why}")))?;
        #[cfg(unix)]
        if let Some(mut server) = self.server() {
            server.release_held_wake_up(thread);
        }
        Ok(())
    }

    fn pane(&self, thread: Option<&str>) -> Option<Pane> {
        // The shared server has the environment and the ancestors of the first window, which may not be this one.
        if self.is_shared {
            let window = self.window(thread)?;
            return multiplexer::pane_of(window, |name| process::variable(window.pid, name));
        }
        multiplexer::pane_of(self.process, |name| {
            let inherited = std::env::var(name).ok();
            inherited.or_else(|| process::variable(self.process.pid, name))
        })
    }

    fn window(&self, thread: Option<&str>) -> Option<Process> {
        if let Some(&known) = self.window.get() {
            return Some(known);
        }
        let found = self.find_window(thread)?;
        Some(*self.window.get_or_init(|| found))
    }

    fn window_has_closed(&self, thread: Option<&str>) -> bool {
        if let Some(window) = self.window.get() {
            return !window.is_alive();
        }
        // It may have closed before it was found.
        let port = thread.and_then(|thread| self.window_port(thread));
        port.is_some_and(windows::has_given_up_port)
    }

    fn is_shared(&self) -> bool {
        self.is_shared
    }

    fn identify(&self) {
        #[cfg(unix)]
        if let Some(mut server) = self.server() {
            server.call_each_window_here();
        }
    }
}
