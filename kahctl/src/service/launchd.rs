use std::path::PathBuf;
use std::process::Command;

use kah_proto::Result;
use kah_proto::home::user_home;

use super::run;

const LABEL: &str = "kah.kahd";
pub const LEFT_TO_DO: &str = "launchd starts it when you next log in at this Mac's own screen.";

pub fn file() -> Result<PathBuf> {
    Ok(user_home()?.join(format!("Library/LaunchAgents/{LABEL}.plist")))
}

pub fn escaped(path: &str) -> String {
    path.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn domain() -> String {
    format!("gui/{}", rustix::process::geteuid().as_raw())
}

pub fn enable() -> Result<(), String> {
    // An agent that is loaded keeps its old file, and takes a moment to go.
    if disable().is_ok() {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    run(Command::new("launchctl")
        .args(["bootstrap", &domain()])
        .arg(file().map_err(|refusal| refusal.message)?))
}

pub fn disable() -> Result<(), String> {
    run(Command::new("launchctl").args(["bootout", &format!("{}/{LABEL}", domain())]))
}

pub fn start() -> Result<(), String> {
    run(Command::new("launchctl").args(["kickstart", &format!("{}/{LABEL}", domain())]))
}
