//! What `init` writes into the clients' configuration.

mod claude;
mod codex;
mod edit;
mod json;

use std::path::{Path, PathBuf};

use kah_proto::home::Home;
use kah_proto::{Agent, Result};

pub use edit::{Edit, Planned};

use crate::client::launch::sibling;
use crate::project::{as_text, canonical};

/// The name under which both clients know the shim.
pub const SERVER: &str = "bridge";

/// How the clients are to start this installation.
pub struct Installation {
    pub home: Home,
    /// The absolute path of `kahctl`.
    pub program: String,
    /// Whether bare `kahctl` on `PATH` is this one.
    pub on_path: bool,
}

impl Installation {
    pub fn find() -> Result<Self> {
        let beside = sibling("kahctl")?;
        // The name on PATH may be a link that outlives upgrades, which the real path would not.
        let on_path: Option<PathBuf> =
            which::which("kahctl").ok().filter(|found| canonical(found).is_ok_and(|real| real == beside));
        Ok(Self { home: Home::from_env()?, on_path: on_path.is_some(), program: as_text(on_path.unwrap_or(beside))? })
    }

    /// Every edit that sets up the project at `root`.
    pub fn edits(&self, root: &Path) -> Result<Vec<Edit<'_>>> {
        Ok(vec![claude::registration(self, root), codex::registration(self)?])
    }
}

fn shim_arguments(agent: Agent) -> [&'static str; 3] {
    ["mcp", "--agent", agent.name()]
}

/// Whether a command in a client's configuration is some installation of ours.
fn is_our_program(command: &str) -> bool {
    Path::new(command).file_stem().is_some_and(|name| name == "kahctl")
}
