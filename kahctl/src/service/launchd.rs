//! macOS: a launch agent.

use std::path::{Path, PathBuf};
use std::process::Command;

use kah_proto::Result;
use kah_proto::home::user_home;

use super::run;

const LABEL: &str = "kah.kahd";
/// Whether [`enable`] and [`disable`] stop the daemon of the service.
pub const STOPS_THE_DAEMON: bool = true;
/// What the user is told if [`enable`] fails.
pub const LEFT_TO_DO: &str = "launchd starts it when you next log in at this Mac's own screen.";

pub fn file() -> Result<PathBuf> {
    Ok(user_home()?.join(format!("Library/LaunchAgents/{LABEL}.plist")))
}

/// A path in the syntax of the service file.
pub fn escaped(path: &str) -> String {
    path.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// launchd's name for this user's session.
fn domain() -> String {
    format!("gui/{}", rustix::process::geteuid().as_raw())
}

pub fn enable(_program: &Path) -> Result<(), String> {
    // An agent that is loaded keeps its old file, and takes a moment to go.
    if disable().is_ok() {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    let file = file().map_err(|refusal| refusal.message)?;
    run(launchctl("bootstrap", &domain()).arg(file))
}

pub fn disable() -> Result<(), String> {
    run(&mut launchctl("bootout", &service()))
}

pub fn start(_program: &Path) -> Result<(), String> {
    run(&mut launchctl("kickstart", &service()))
}

fn service() -> String {
    format!("{}/{LABEL}", domain())
}

fn launchctl(action: &str, target: &str) -> Command {
    let mut command = Command::new("launchctl");
    command.args([action, target]);
    command
}
