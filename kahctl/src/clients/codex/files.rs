//! Where Codex keeps its files.

use std::path::PathBuf;

use kah_proto::Result;
use kah_proto::home::{path_from_env, user_home};

pub const HOME_VARIABLE: &str = "CODEX_HOME";

pub fn home() -> Result<PathBuf> {
    match path_from_env(HOME_VARIABLE) {
        Some(folder) => Ok(folder),
        None => Ok(user_home()?.join(".codex")),
    }
}

/// The user's settings, with the MCP servers of all projects.
pub fn config() -> Result<PathBuf> {
    Ok(home()?.join("config.toml"))
}
