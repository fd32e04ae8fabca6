//! Finding, starting and stopping the daemon.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use kah_proto::handshake::Version;
use kah_proto::home::Home;
use kah_proto::{Code, IoContext, Refusal, Result};

use super::greeting::{GREETING_TIMEOUT, Purpose, greet};
use super::obstacle::Obstacle;
use crate::project::canonical;
use crate::service;

/// How long a service manager gets to start the daemon.
pub const SERVICE_TIMEOUT: Duration = Duration::from_secs(4);

/// One of kah's programs, installed beside this one.
pub fn sibling(name: &str) -> Result<PathBuf> {
    let this = std::env::current_exe().cannot("find this program")?;
    let this = canonical(&this).unwrap_or(this);
    let file_name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    Ok(this.with_file_name(file_name))
}

/// Where `PATH` has that very program. The name there may be a link that outlives upgrades, which the real path would not.
pub fn on_path(name: &str, program: &Path) -> Option<PathBuf> {
    let found = which::which(name).ok()?;
    if canonical(&found).ok()? != program {
        return None;
    }
    Some(found)
}

/// The path of `kahd` as a service file names it.
pub fn program_for_service() -> Result<PathBuf> {
    let beside = sibling("kahd")?;
    Ok(on_path("kahd", &beside).unwrap_or(beside))
}

/// The version and process id of the running daemon, whichever version that is.
pub fn running_daemon(home: &Home) -> Result<Option<(Version, u32)>> {
    match greet(home, Purpose::Look, None).map_err(Obstacle::from) {
        Ok((_, daemon)) => Ok(Some((daemon.version, daemon.pid))),
        Err(Obstacle::NotRunning | Obstacle::Lost(_)) => Ok(None),
        Err(obstacle) => Err(obstacle.refusal(home)),
    }
}

/// Waits until a daemon runs whose process id is not `old`, and returns its id.
pub fn await_daemon(home: &Home, old: Option<u32>, timeout: Duration) -> Option<u32> {
    let deadline = Instant::now() + timeout;
    while Instant::now() < deadline {
        match running_daemon(home) {
            Ok(Some((_, pid))) if Some(pid) != old => return Some(pid),
            _ => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    None
}

/// Returns when a daemon is ready, whether this call started it or a racing one did.
pub fn start(home: &Home) -> Result<()> {
    if start_as_service(home)? {
        return Ok(());
    }
    start_detached(home)
}

/// Returns whether a daemon runs now because a service is installed for this very program and home.
fn start_as_service(home: &Home) -> Result<bool> {
    let program = program_for_service()?;
    if !service::is_installed_for(&program, home) {
        return Ok(false);
    }
    // A manager ignores a start while the last daemon is still stopping, so it is asked again each second.
    for _ in 0..SERVICE_TIMEOUT.as_secs() {
        if service::start(&program).is_err() {
            break;
        }
        if await_daemon(home, None, Duration::from_secs(1)).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn start_detached(home: &Home) -> Result<()> {
    let mut program = sibling("kahd")?;
    if !program.exists() {
        program = which::which("kahd").unwrap_or(program);
    }
    let output = Command::new(&program)
        .arg("--detach")
        .env("KAH_HOME", home.folder())
        .stdin(Stdio::null())
        .output()
        .map_err(|error| {
            Refusal::new(
                Code::DaemonUnavailable,
                format!("Cannot start {}: {error}.", program.display()),
                "Install kahd beside kahctl.",
            )
        })?;
    if output.status.success() {
        return Ok(());
    }
    // kahd prints its message, then a hint on the last line.
    let said = String::from_utf8_lossy(&output.stderr);
    let (message, hint) = said
        .trim()
        .rsplit_once('\n')
        .unwrap_or((&said, "See `kahctl daemon logs`."));
    Err(Refusal::new(
        Code::DaemonUnavailable,
        format!("kahd did not start. {message}"),
        hint,
    ))
}

/// Returns once the daemon has gone, with whether there was one.
pub fn stop(home: &Home) -> Result<bool> {
    let greeted = greet(home, Purpose::Stop, Some(GREETING_TIMEOUT));
    // The daemon says nothing more, so the read returns when it exits.
    let stopped = greeted.and_then(|(mut stream, _)| stream.read(&mut [0]));
    match stopped.map_err(Obstacle::from) {
        Ok(_) | Err(Obstacle::Lost(_)) => Ok(true),
        Err(Obstacle::NotRunning) => Ok(false),
        Err(obstacle) => Err(obstacle.refusal(home)),
    }
}
