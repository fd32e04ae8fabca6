//! `codex queue`, which puts a message in a thread's queue without touching its window.

use std::process::{Command, Stdio};

use kah_proto::process::{self, Process};
use kah_proto::text::excerpt;
use kah_proto::{Pane, WakeFailure};

#[cfg(unix)]
use super::codex_server::Server;
use super::{Client, pane_of};

pub struct Codex {
    process: Process,
    shared: bool,
}

impl Codex {
    pub fn new(process: Process) -> Self {
        Self {
            process,
            shared: process::command_line(process.pid)
                .iter()
                .any(|word| word == "app-server"),
        }
    }

    #[cfg(unix)]
    fn server(&self) -> Option<Server> {
        self.shared.then(|| Server::connect(self.process).ok())?
    }

    fn queue(&self, thread: &str, text: &str) -> Result<(), String> {
        let own = process::executable(self.process.pid).filter(|program| program.exists());
        let program = own
            .or_else(|| which::which("codex").ok())
            .ok_or("codex is not on PATH")?;
        let mut command = Command::new(program);
        command
            .arg("queue")
            .args(["--thread", thread, "--message", text])
            .stdin(Stdio::null());
        let output = command.output().map_err(|error| error.to_string())?;
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            Ok(())
        } else {
            Err(excerpt(said.trim().lines().last().unwrap_or_default(), 200).into())
        }
    }
}

impl Client for Codex {
    fn route(&self) -> Option<&'static str> {
        Some("codex queue")
    }

    fn wake(&self, text: &str, thread: Option<&str>) -> Result<(), WakeFailure> {
        let thread = thread.ok_or_else(|| {
            WakeFailure::Failed("it has no thread to queue to before its first prompt".into())
        })?;
        #[cfg(unix)]
        if let Some(mut server) = self.server() {
            // A queued message would run all the same, with nobody watching.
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
        self.server()
            .map(|mut server| server.release_held_wake_up(thread));
        Ok(())
    }

    /// The shared server's environment and ancestry are the first window's, so there the window is found by its port.
    fn pane(&self, thread: Option<&str>) -> Option<Pane> {
        if !self.shared {
            return pane_of(self.process, |name| {
                std::env::var(name)
                    .ok()
                    .or_else(|| process::variable(self.process.pid, name))
            });
        }
        #[cfg(unix)]
        let window =
            thread.and_then(|thread| process::listening_on(self.server()?.window_port(thread)?));
        #[cfg(windows)]
        let window = thread.and(None::<Process>);
        pane_of(window?, |name| process::variable(window?.pid, name))
    }

    fn is_shared(&self) -> bool {
        self.shared
    }

    fn identify(&self) {
        #[cfg(unix)]
        self.server()
            .iter_mut()
            .for_each(Server::call_each_window_here);
    }
}
