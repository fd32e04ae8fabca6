//! Waking Codex with `codex queue`, which puts a message in a thread's queue without touching its window.

use std::process::{Command, Stdio};

use kah_proto::process::{self, Process};
use kah_proto::text::excerpt;
use kah_proto::{Pane, WakeFailure};

use super::PROGRAM;
#[cfg(unix)]
use super::server::Server;
use crate::clients::Session;
use crate::multiplexer;

pub struct CodexSession {
    pub process: Process,
    /// The process is Codex's shared server, and not a window.
    pub is_shared: bool,
}

impl CodexSession {
    #[cfg(unix)]
    fn server(&self) -> Option<Server> {
        if !self.is_shared {
            return None;
        }
        Server::connect(self.process).ok()
    }

    /// The window that shows `thread` under the shared server. It is found by the port that it listens on.
    #[cfg(unix)]
    fn window(&self, thread: &str) -> Option<Process> {
        process::listening_on(self.server()?.window_port(thread)?)
    }

    #[cfg(windows)]
    fn window(&self, _thread: &str) -> Option<Process> {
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

    fn wake(&self, text: &str, thread: Option<&str>) -> Result<(), WakeFailure> {
        let Some(thread) = thread else {
            let why = "it has no thread to queue to before its first prompt";
            return Err(WakeFailure::Failed(why.into()));
        };
        #[cfg(unix)]
        if let Some(mut server) = self.server() {
            // A queued message would still run, with nobody watching.
            if server.window_is_closed(thread) {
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
            let window = self.window(thread?)?;
            return multiplexer::pane_of(window, |name| process::variable(window.pid, name));
        }
        multiplexer::pane_of(self.process, |name| {
            let inherited = std::env::var(name).ok();
            inherited.or_else(|| process::variable(self.process.pid, name))
        })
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
