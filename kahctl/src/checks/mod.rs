//! Running one check in the caller's environment, and ending all that it started.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use kah_proto::limits::CHECK_OUTPUT_BYTES;
use kah_proto::{CheckOutcome, CheckRun, IoContext, Result};

use crate::interrupt::Deferred;

/// How long output may still come once the check's processes have been ended.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

/// An interruption ends the check and not this process, so that the run can still be stored.
pub fn run(root: &Path, id: &str, command: &str, limit: Duration, interruption: &Deferred) -> Result<CheckRun> {
    let started = Instant::now();
    let (outcome, exit_code, output) = match interruption.has_come() {
        true => (CheckOutcome::Interrupted, None, String::new()),
        false => execute(root, command, started + limit, interruption).cannot(format_args!("run the check of {id}"))?,
    };
    let duration_ms = started.elapsed().as_millis() as u64;
    Ok(CheckRun { id: id.into(), command: command.into(), outcome, exit_code, duration_ms, output })
}

fn execute(
    root: &Path,
    command: &str,
    deadline: Instant,
    interruption: &Deferred,
) -> io::Result<(CheckOutcome, Option<i32>, String)> {
    let (reader, writer) = io::pipe()?;
    let mut shell = crate::shell::command(command);
    shell.current_dir(root).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut group = os::Group::start(shell)?;
    let (tail, (reading, output_ended)) = (Arc::new(Mutex::default()), mpsc::channel::<()>());
    let filled = tail.clone();
    std::thread::spawn(move || {
        keep_tail(reader, &filled);
        drop(reading);
    });
    let started = Instant::now();
    let (outcome, exit_code) = loop {
        match group.leader.try_wait()? {
            Some(status) if status.success() => break (CheckOutcome::Passed, status.code()),
            Some(status) => break (CheckOutcome::Failed, status.code()),
            None if interruption.has_come() => break (CheckOutcome::Interrupted, None),
            None if Instant::now() >= deadline => break (CheckOutcome::TimedOut, None),
            None => std::thread::sleep(
                (started.elapsed() / 16).clamp(Duration::from_micros(200), Duration::from_millis(20)),
            ),
        }
    };
    drop(group);
    let _ = output_ended.recv_timeout(LAST_OUTPUT);
    let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
    let output = String::from_utf8_lossy(tail.make_contiguous());
    Ok((outcome, exit_code, anstream::adapter::strip_str(&output).to_string()))
}

fn keep_tail(mut output: PipeReader, tail: &Mutex<VecDeque<u8>>) {
    let mut chunk = vec![0; CHECK_OUTPUT_BYTES];
    loop {
        let length = match output.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(length) => length,
        };
        let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        let excess = (tail.len() + length).saturating_sub(CHECK_OUTPUT_BYTES);
        tail.drain(..excess);
        tail.extend(&chunk[..length]);
    }
}
