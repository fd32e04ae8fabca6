//! A real service would need administrator rights. So a script in the Startup folder starts kahd, which watches itself.

use std::path::{Path, PathBuf};
use std::process::Command;

use kah_proto::Result;
use kah_proto::home::{path_from_env, user_home};

use super::run;

/// Whether [`enable`] and [`disable`] stop the daemon of the service.
pub const STOPS_THE_DAEMON: bool = false;
/// What the user is told if [`enable`] fails.
pub const LEFT_TO_DO: &str = "It starts when you next log on.";

pub fn file() -> Result<PathBuf> {
    let roaming = match path_from_env("APPDATA") {
        Some(folder) => folder,
        None => user_home()?.join(r"AppData\Roaming"),
    };
    Ok(roaming.join(r"Microsoft\Windows\Start Menu\Programs\Startup\kahd.cmd"))
}

/// A path in the syntax of the service file.
pub fn escaped(path: &str) -> String {
    path.replace('%', "%%")
}

pub fn enable(program: &Path) -> Result<(), String> {
    start(program)
}

/// There is no manager to tell: removing the script is enough.
pub fn disable() -> Result<(), String> {
    Ok(())
}

pub fn start(program: &Path) -> Result<(), String> {
    run(Command::new(program).args(["--service", "--detach"]))
}
