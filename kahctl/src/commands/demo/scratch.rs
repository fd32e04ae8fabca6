//! The demo's own home, repository and daemon, all gone when it ends.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use kah_proto::home::Home;
use kah_proto::{IoContext, Result};
use tempfile::TempDir;

use crate::daemon::launch::{self, sibling};
use crate::daemon::running_daemon;

/// Nothing else is passed on, so nothing can lead to the user's real configuration or terminal multiplexer.
const KEPT_VARIABLES: [&str; 12] = [
    "PATH",
    "TERM",
    "LANG",
    "TZ",
    "NO_COLOR",
    "CLICOLOR_FORCE",
    "SystemRoot",
    "COMSPEC",
    "PATHEXT",
    "ProgramFiles",
    "LOCALAPPDATA",
    "CLAUDE_CODE_GIT_BASH_PATH",
];

/// Dropping this stops the daemon and removes the folder.
pub struct Scratch {
    folder: TempDir,
    daemon: Option<Child>,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("kah-demo-")
            .tempdir()
            .cannot("make a scratch folder")?;
        let mut scratch = Self {
            folder,
            daemon: None,
        };
        std::fs::create_dir_all(scratch.project().join("tests"))
            .cannot("make the scratch project")?;
        // kah works without Git too, so the demo does not insist on it.
        let _ = scratch
            .command("git")
            .args(["init", "--quiet"])
            .stderr(Stdio::null())
            .status();

        scratch.start_daemon()?;
        Ok(scratch)
    }

    /// Returns when the daemon answers, or has ended. It runs in the foreground, so that Ctrl-C ends it with the demo.
    fn start_daemon(&mut self) -> Result<()> {
        let home = self.home();
        let daemon = self
            .command(sibling("kahd")?)
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .cannot("start kahd")?;
        let daemon = self.daemon.insert(daemon);
        while running_daemon(&home)?.is_none() && matches!(daemon.try_wait(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    pub fn project(&self) -> PathBuf {
        self.folder.path().join("greeter")
    }

    fn home(&self) -> Home {
        Home::at(self.folder.path().join("kah"))
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear();
        for name in KEPT_VARIABLES {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        command
            .env("HOME", self.folder.path())
            .env("USERPROFILE", self.folder.path());
        command
            .env("KAH_HOME", self.home().folder())
            .current_dir(self.project());
        command
    }

    pub fn kahctl(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = self.command(std::env::current_exe().cannot("find this program")?);
        command.args(arguments);
        Ok(command)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        std::fs::write(self.project().join(name), text).cannot(format_args!("write {name}"))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let stopped = launch::stop(&self.home());
        if let Some(daemon) = &mut self.daemon {
            if stopped != Ok(true) {
                let _ = daemon.kill();
            }
            let _ = daemon.wait();
        }
    }
}
