//! Starting and ending a check on Linux and macOS.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::supervisor;

pub const HOW_TO_GET_BASH: &str = "Install the package `bash`, and have it on PATH.";

pub fn find_bash() -> Option<PathBuf> {
    which::which("bash").ok()
}

/// The command that runs `check` under a supervisor.
pub fn command(bash: &Path, check: &str) -> io::Result<Command> {
    // This stays right when the program has been replaced on disk, as under a page that has been open for days.
    let this_program = if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe()?
    };
    let mut command = Command::new(this_program);
    command
        .arg0(supervisor::NAME)
        .arg(supervisor::ARGUMENT)
        .arg(bash)
        .args(super::BASH_OPTIONS)
        .args(["-c", "--", check]);
    Ok(command)
}

/// A check's processes, under their [`supervisor`]. Dropping it ends them.
pub struct Group {
    pub leader: Child,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<Self> {
        // In its own session, the supervisor gets no signal that is meant for
        // this process's group or terminal.
        let detach = || {
            rustix::process::setsid()?;
            Ok(())
        };
        // SAFETY: `detach` only makes a system call.
        unsafe { command.pre_exec(detach) };
        let leader = command.stdin(Stdio::piped()).spawn()?;
        Ok(Self { leader })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(mut input) = self.leader.stdin.take() {
            let _ = input.write_all(b"stop\n");
        }
        let _ = self.leader.wait();
    }
}
