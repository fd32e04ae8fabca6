use std::path::PathBuf;
use std::process::Command;

use kah_proto::Result;
use kah_proto::home::user_home;

use super::run;

const UNIT: &str = "kahd.service";
pub const LEFT_TO_DO: &str =
    "In a login session that has systemd, run `systemctl --user enable --now kahd`.";

/// Not under `XDG_CONFIG_HOME`, which a shim under Codex does not see.
pub fn file() -> Result<PathBuf> {
    Ok(user_home()?.join(".config/systemd/user").join(UNIT))
}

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

pub fn enable() -> Result<(), String> {
    [
        &["daemon-reload"][..],
        &["enable", UNIT],
        &["restart", UNIT],
    ]
    .iter()
    .try_for_each(|words| run(&mut systemctl(words)))
}

pub fn disable() -> Result<(), String> {
    run(&mut systemctl(&["disable", "--now", UNIT]))
}

pub fn start() -> Result<(), String> {
    // Codex strips this from the shim, and systemctl finds the manager by it.
    let usual = || format!("/run/user/{}", rustix::process::geteuid().as_raw()).into();
    run(systemctl(&["start", UNIT]).env(
        "XDG_RUNTIME_DIR",
        std::env::var_os("XDG_RUNTIME_DIR").unwrap_or_else(usual),
    ))
}
