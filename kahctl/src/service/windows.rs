//! A real service would need administrator rights. So a script in the Startup folder starts kahd, which watches itself.

use std::path::PathBuf;
use std::process::Command;

use kah_proto::Result;
use kah_proto::home::{Home, path_from_env, user_home};

use crate::daemon::launch;

pub const LEFT_TO_DO: &str = "It starts when you next log on.";

pub fn file() -> Result<PathBuf> {
    let roaming = path_from_env("APPDATA")
        .map_or_else(|| user_home().map(|home| home.join(r"AppData\Roaming")), Ok)?;
    Ok(roaming.join(r"Microsoft\Windows\Start Menu\Programs\Startup\kahd.cmd"))
}

pub fn escaped(path: &str) -> String {
    path.replace('%', "%%")
}

pub fn enable() -> Result<(), String> {
    disable().and_then(|()| start())
}

pub fn disable() -> Result<(), String> {
    Home::from_env()
        .and_then(|home| launch::stop(&home))
        .map(drop)
        .map_err(|refusal| refusal.message)
}

pub fn start() -> Result<(), String> {
    super::run(
        Command::new(super::program().map_err(|refusal| refusal.message)?)
            .args(["--service", "--detach"]),
    )
}
