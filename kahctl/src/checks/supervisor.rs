//! A process between `kahctl` and a check. It ends all that the check started, even if `kahctl` is killed outright.
//! Input tells it to stop the check, and the end of its input tells it that `kahctl` has died.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, test_kill_process_group,
    wait,
};

/// Not `kahctl`, so that `pkill kahctl` leaves it to do its work.
pub const NAME: &str = "kah-check";
pub const ARGUMENT: &str = "--supervise";

/// How long processes get to tidy up before they are killed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// Why the supervisor stops waiting.
enum Event {
    Ended(ExitStatus),
    Stop,
    CallerDied,
}

/// Runs `program`, ends all that it started, and exits as it did.
pub fn run(program: &OsString, arguments: &[OsString]) -> ExitCode {
    let mut shell = match start(program, arguments) {
        Ok(shell) => shell,
        Err(error) => {
            eprintln!("cannot start {}: {error}", program.display());
            return ExitCode::from(127);
        }
    };
    let group = Pid::from_child(&shell);
    let (sender, events) = mpsc::channel();
    let from_shell = sender.clone();
    std::thread::spawn(move || {
        if let Ok(status) = shell.wait() {
            let _ = from_shell.send(Event::Ended(status));
        }
    });
    std::thread::spawn(move || {
        let event = match io::stdin().read_exact(&mut [0]) {
            Ok(()) => Event::Stop,
            Err(_) => Event::CallerDied,
        };
        let _ = sender.send(event);
    });

    let event = events.recv().unwrap_or(Event::CallerDied);
    if !matches!(event, Event::CallerDied) {
        signal_all(group, Signal::TERM);
    }
    signal_all(group, Signal::KILL);
    if let Event::Ended(status) = event
        && let Some(code) = status.code()
    {
        return ExitCode::from(code as u8);
    }
    // A signal ended the check, which the caller learns from the lack of an exit code.
    let _ = kill_process(getpid(), Signal::KILL);
    ExitCode::FAILURE
}

fn start(program: &OsString, arguments: &[OsString]) -> io::Result<Child> {
    #[cfg(target_os = "linux")]
    {
        rustix::thread::set_name(&std::ffi::CString::new(NAME)?)?;
        // A process that leaves the group is still found, because it becomes our child when its parent ends.
        rustix::process::set_child_subreaper(Some(getpid()))?;
    }
    let detach = || {
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // With no terminal of its own, a check that asks for a password fails at once.
        rustix::process::setsid()?;
        Ok(())
    };
    let mut command = Command::new(program);
    // SAFETY: `detach` only makes system calls.
    unsafe { command.pre_exec(detach) };
    command.args(arguments).stdin(Stdio::null()).spawn()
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

/// Sends `signal` to all of the check's processes. Returns once they have ended, or their time is up.
fn signal_all(group: Pid, signal: Signal) {
    let deadline = Instant::now() + EXIT_TIMEOUT;
    let mut signalled = Vec::new();
    let _ = kill_process_group(group, signal);
    while Instant::now() < deadline {
        let any_left = has_children() || test_kill_process_group(group).is_ok();
        if !any_left {
            return;
        }
        for child in kah_proto::process::children(std::process::id()) {
            if let Some(pid) = Pid::from_raw(child as i32)
                && !signalled.contains(&pid)
            {
                signalled.push(pid);
                let _ = kill_process(pid, signal);
            }
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
