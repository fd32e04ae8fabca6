//! Running checks in bash, in the caller's environment, and ending all that they started.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
#[cfg(unix)]
pub mod supervisor;

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use kah_proto::limits::CHECK_OUTPUT_BYTES;
use kah_proto::{CheckOutcome, CheckRun, Code, IoContext, Refusal, Result, Run};

/// A check fails with the first of its commands that fails, also in the middle of a pipeline.
const BASH_OPTIONS: [&str; 3] = ["-e", "-o", "pipefail"];
/// How long output may still come once the check's processes have been ended.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);
/// The limits of the pause between two looks at a running check.
const MIN_PAUSE: Duration = Duration::from_micros(200);
const MAX_PAUSE: Duration = Duration::from_millis(20);

pub fn find_bash() -> Result<PathBuf> {
    os::find_bash().ok_or_else(|| {
        Refusal::new(
            Code::Io,
            "Checks run in bash, and there is none here.",
            os::HOW_TO_GET_BASH,
        )
    })
}

/// The `PATH` that checks get. It is stored with each run.
pub fn path_variable() -> String {
    let path = std::env::var_os("PATH").unwrap_or_default();
    path.to_string_lossy().into_owned()
}

/// Runs checks, one at a time, in the folder `root`.
pub struct Runner {
    pub bash: PathBuf,
    pub root: PathBuf,
    /// For each check.
    pub timeout: Duration,
}

impl Runner {
    /// A run with no checks in it yet.
    pub fn new_run(&self) -> Run {
        let shell = format!("{} {}", self.bash.display(), BASH_OPTIONS.join(" "));
        Run {
            shell,
            path: path_variable(),
            checks: Vec::new(),
        }
    }

    /// Runs one check. An interruption ends the check and not this process, so that the run can still be stored.
    pub fn run(
        &self,
        id: &str,
        command: &str,
        is_interrupted: &dyn Fn() -> bool,
    ) -> Result<CheckRun> {
        let started = Instant::now();
        let mut run = CheckRun {
            id: id.into(),
            command: command.into(),
            outcome: CheckOutcome::Interrupted,
            exit_code: None,
            duration_ms: 0,
            output: String::new(),
        };
        if !is_interrupted() {
            self.execute(&mut run, is_interrupted)
                .cannot(format_args!("run the check of {id}"))?;
        }
        run.duration_ms = started.elapsed().as_millis() as u64;
        Ok(run)
    }

    fn execute(&self, run: &mut CheckRun, is_interrupted: &dyn Fn() -> bool) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        let mut shell = os::command(&self.bash, &run.command)?;
        shell.current_dir(&self.root);
        shell.stdout(writer.try_clone()?);
        shell.stderr(writer);
        let mut group = os::Group::start(shell)?;

        // The reading thread is not joined: a process that escaped can keep the pipe open.
        let tail = Arc::new(Mutex::default());
        let thread_tail = tail.clone();
        let (reading, output_ended) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            keep_tail(reader, &thread_tail);
            drop(reading);
        });

        (run.outcome, run.exit_code) = self.wait(&mut group.leader, is_interrupted)?;
        // This ends all that the check started.
        drop(group);
        let _ = output_ended.recv_timeout(OUTPUT_TIMEOUT);
        let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        let output = String::from_utf8_lossy(tail.make_contiguous());
        run.output = anstream::adapter::strip_str(&output).to_string();
        Ok(())
    }

    /// Returns how the check ended, and its exit code if it has one.
    fn wait(
        &self,
        check: &mut Child,
        is_interrupted: &dyn Fn() -> bool,
    ) -> io::Result<(CheckOutcome, Option<i32>)> {
        let started = Instant::now();
        loop {
            match check.try_wait()? {
                Some(status) if status.success() => {
                    return Ok((CheckOutcome::Passed, status.code()));
                }
                Some(status) => return Ok((CheckOutcome::Failed, status.code())),
                None => {}
            }
            if is_interrupted() {
                return Ok((CheckOutcome::Interrupted, None));
            }
            if started.elapsed() >= self.timeout {
                return Ok((CheckOutcome::TimedOut, None));
            }
            // The pause grows, so a quick check is noticed soon and a long one costs little.
            let pause = started.elapsed() / 16;
            std::thread::sleep(pause.clamp(MIN_PAUSE, MAX_PAUSE));
        }
    }
}

/// Reads all of `output`, and keeps its last bytes in `tail`.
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
