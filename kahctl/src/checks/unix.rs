use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, wait};

/// How long processes get to tidy up before they are killed.
const GRACE: Duration = Duration::from_secs(2);

/// A check's processes. Dropping it ends them.
pub struct Group {
    pub leader: Child,
}

impl Group {
    pub fn start(mut command: Command) -> io::Result<Self> {
        // A process that leaves the group is still found, because it becomes our child when its parent ends.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        let detach = || {
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            // With no terminal of its own, a check that asks for a password fails at once.
            Ok(rustix::process::setsid().map(drop)?)
        };
        // SAFETY: `detach` only makes system calls.
        unsafe { command.pre_exec(detach) };
        command.spawn().map(|leader| Self { leader })
    }
}

/// Collects the children that have ended, and returns whether any is left.
fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            other => return other.is_ok(),
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.leader);
        for signal in [Signal::TERM, Signal::KILL] {
            let (deadline, mut told) = (Instant::now() + GRACE, Vec::new());
            let _ = kill_process_group(group, signal);
            while (has_children() || test_kill_process_group(group).is_ok()) && Instant::now() < deadline {
                for stray in kah_proto::process::children(std::process::id()) {
                    if let Some(pid) = Pid::from_raw(stray as i32).filter(|pid| !told.contains(pid)) {
                        told.push(pid);
                        let _ = rustix::process::kill_process(pid, signal);
                    }
                }
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }
}
