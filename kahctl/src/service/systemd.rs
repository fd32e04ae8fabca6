//! Linux: a unit of the user's own systemd.

use std::path::{Path, PathBuf};
use std::process::Command;

use kah_proto::Result;
use kah_proto::home::user_home;

use super::run;

const UNIT: &str = "kahd.service";
/// Whether [`enable`] and [`disable`] stop the daemon of the service.
pub const STOPS_THE_DAEMON: bool = true;
/// What the user is told if [`enable`] fails.
pub const LEFT_TO_DO: &str =
    "In a login session that has systemd, run `systemctl --user enable --now kahd`.";

/// Not under `XDG_CONFIG_HOME`, which a shim under Codex does not see.
pub fn file() -> Result<PathBuf> {
    Ok(user_home()?.join(".config/systemd/user").join(UNIT))
}

/// A path in the syntax of the service file.
pub fn escaped(path: &str) -> String {
    path.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('%', "%%")
}

fn systemctl(words: &[&str]) -> Command {
    let mut command = Command::new("systemctl");
    command.arg("--user").args(words);
    command
}

pub fn enable(_program: &Path) -> Result<(), String> {
    run(&mut systemctl(&["daemon-reload"]))?;
    run(&mut systemctl(&["enable", UNIT]))?;
    run(&mut systemctl(&["restart", UNIT]))
}

pub fn disable() -> Result<(), String> {
    run(&mut systemctl(&["disable", "--now", UNIT]))
}

pub fn start(_program: &Path) -> Result<(), String> {
    let mut command = systemctl(&["start", UNIT]);
    // Codex strips this variable from the shim, and systemctl finds the manager by it.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        let user = rustix::process::geteuid().as_raw();
        command.env("XDG_RUNTIME_DIR", format!("/run/user/{user}"));
    }
    run(&mut command)
}
