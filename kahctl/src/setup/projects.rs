//! The notes in `KAH_HOME/set-up` of the projects that `init` has set up and `deinit` has not taken back.
//!
//! A client with one entry for all projects leaves no trace in any of them, so a project's files cannot always tell.

use std::path::PathBuf;

use kah_proto::home::Home;
use kah_proto::{IoContext, Result, sha256_hex};

fn path(home: &Home, project: &str) -> PathBuf {
    let hash = sha256_hex(project);
    home.folder().join("set-up").join(&hash[..16])
}

pub fn is_noted(home: &Home, project: &str) -> bool {
    path(home, project).exists()
}

pub fn note(home: &Home, project: &str) -> Result<()> {
    if is_noted(home, project) {
        return Ok(());
    }
    super::replace(&path(home, project), project.as_bytes()).cannot("note the project")
}

pub fn forget(home: &Home, project: &str) {
    let _ = std::fs::remove_file(path(home, project));
}
