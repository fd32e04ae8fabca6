//! The service file that runs the daemon in the user's own session, and the system's manager that reads it.
//! Nothing here talks to the daemon.

#[cfg_attr(all(unix, not(target_os = "macos")), path = "systemd.rs")]
#[cfg_attr(target_os = "macos", path = "launchd.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod manager;

use std::path::Path;
use std::process::{Command, Stdio};

use kah_proto::home::Home;
use kah_proto::{Refusal, Result};
pub use manager::{LEFT_TO_DO, STOPS_THE_DAEMON, disable, enable, file, start};

use crate::project::as_text;

/// The places in the template for the daemon's path and for its home.
const PROGRAM: &str = "@KAHD@";
const HOME: &str = "@KAH_HOME@";

/// A path as it is written in the service file.
fn value_of(path: &Path) -> Result<String> {
    let path = as_text(path.to_owned())?;
    if path.contains(char::is_control) || path.contains("@KAH") {
        return Err(Refusal::invalid(
            format!("A service file cannot hold the path {path:?}."),
            "Rename the folder.",
        ));
    }
    Ok(manager::escaped(&path))
}

/// The text of the service file that runs `program` in `home`.
pub fn fill_in(template: &str, program: &Path, home: &Home) -> Result<String> {
    let program = value_of(program)?;
    let home = value_of(home.folder())?;
    let line_end = if cfg!(windows) { "\r\n" } else { "\n" };
    let mut text = String::new();
    for line in template.lines() {
        text += &line.replace(PROGRAM, &program).replace(HOME, &home);
        text += line_end;
    }
    Ok(text)
}

/// Whether `text` is the template, filled in with any paths.
pub fn is_unedited(text: &str, template: &str) -> bool {
    let is_from_template = |line| template.lines().any(|pattern| fits(line, pattern));
    text.lines().all(is_from_template)
}

/// Whether `line` is that line of the template, filled in with any path.
fn fits(line: &str, pattern: &str) -> bool {
    for place in [PROGRAM, HOME] {
        if let Some((start, end)) = pattern.split_once(place) {
            return line.starts_with(start) && line.ends_with(end);
        }
    }
    line == pattern
}

/// Whether a service is installed for this very program and home.
pub fn is_installed_for(program: &Path, home: &Home) -> bool {
    let Ok(file) = file() else {
        return false;
    };
    let Ok(text) = std::fs::read_to_string(file) else {
        return false;
    };
    names(&text, program) && names(&text, home.folder())
}

/// Whether a service file has the whole path, and not only a longer one that starts the same.
fn names(text: &str, path: &Path) -> bool {
    let Ok(value) = value_of(path) else {
        return false;
    };
    // A quote or an XML tag ends each value.
    text.contains(&format!("{value}\"")) || text.contains(&format!("{value}<"))
}

/// Fails with what the program said.
fn run(command: &mut Command) -> Result<(), String> {
    let name = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("{name}: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(format!("{name}: {}", said.trim()))
}
