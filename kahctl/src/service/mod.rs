//! The daemon as a service of the user's own session.

#[cfg_attr(all(unix, not(target_os = "macos")), path = "systemd.rs")]
#[cfg_attr(target_os = "macos", path = "launchd.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod manager;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use kah_proto::home::Home;
use kah_proto::{Refusal, Result};
pub use manager::{LEFT_TO_DO, disable, enable, file};

use crate::daemon::launch::{on_path, sibling};
use crate::daemon::running_daemon;
use crate::project::as_text;

pub const START_TIMEOUT: Duration = Duration::from_secs(4);

pub fn program() -> Result<PathBuf> {
    let beside = sibling("kahd")?;
    Ok(on_path("kahd", &beside).unwrap_or(beside))
}

/// The values for `@KAHD@` and `@KAH_HOME@`.
fn values(home: &Home) -> Result<[String; 2]> {
    let paths = [as_text(program()?)?, as_text(home.folder().into())?];
    match paths
        .iter()
        .find(|path| path.contains(char::is_control) || path.contains("@KAH"))
    {
        Some(path) => Err(Refusal::invalid(
            format!("A service file cannot hold the path {path:?}."),
            "Rename the folder.",
        )),
        None => Ok(paths.map(|path| manager::escaped(&path))),
    }
}

pub fn fill_in(template: &str, home: &Home) -> Result<String> {
    let [program, home] = values(home)?;
    let line_end = if cfg!(windows) { "\r\n" } else { "\n" };
    Ok(template
        .lines()
        .map(|line| {
            line.replace("@KAHD@", &program)
                .replace("@KAH_HOME@", &home)
                + line_end
        })
        .collect())
}

/// Whether `text` is the template, filled in with any paths.
pub fn is_unedited(text: &str, template: &str) -> bool {
    let is_filled_in = |line: &str, pattern: &str| match pattern
        .split_once("@KAHD@")
        .or_else(|| pattern.split_once("@KAH_HOME@"))
    {
        Some((start, end)) => line.starts_with(start) && line.ends_with(end),
        None => line == pattern,
    };
    text.lines()
        .all(|line| template.lines().any(|pattern| is_filled_in(line, pattern)))
}

/// Returns whether a daemon runs now because a service is installed for this very program and home.
pub fn start(home: &Home) -> bool {
    let installed = file()
        .ok()
        .and_then(|file| std::fs::read_to_string(file).ok());
    let is_whole_in = |text: &str, value: &String| {
        ["\"", "<"]
            .iter()
            .any(|end| text.contains(&format!("{value}{end}")))
    };
    let is_ours = installed.is_some_and(|text| {
        values(home).is_ok_and(|values| values.iter().all(|value| is_whole_in(&text, value)))
    });
    // A manager ignores a start while the last daemon is still stopping, so it is asked again.
    let mut asking =
        (0..START_TIMEOUT.as_secs()).take_while(|_| is_ours && manager::start().is_ok());
    asking.any(|_| await_daemon(home, None, Duration::from_secs(1)).is_some())
}

/// The process id of the running daemon, once that is another than `old`.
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

/// Fails with what the program said.
fn run(command: &mut Command) -> Result<(), String> {
    let name = Path::new(command.get_program()).display().to_string();
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!(
            "{name}: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )),
        Err(error) => Err(format!("{name}: {error}")),
    }
}
