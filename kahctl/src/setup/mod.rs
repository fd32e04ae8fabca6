//! What `init` writes into the clients' configuration.

pub mod claude;
pub mod codex;
mod edit;
mod hooks;
pub mod json;
pub mod statusline;

use std::path::Path;

use kah_proto::home::Home;
use kah_proto::{Agent, Result};

pub use edit::{Edit, Planned, replace};

use crate::daemon::launch::{on_path, sibling};
use crate::project::as_text;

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
        let on_path = on_path("kahctl", &beside);
        Ok(Self {
            home: Home::from_env()?,
            on_path: on_path.is_some(),
            program: as_text(on_path.unwrap_or(beside))?,
        })
    }

    /// Every edit that sets up the project at `root`.
    pub fn edits(&self, root: &Path) -> Result<Vec<Edit<'_>>> {
        let mut edits = vec![
            claude::registration(self, root),
            claude::settings(self, root)?,
        ];
        edits.extend(statusline::repairs(root, &edits[1].path.clone())?);
        edits.extend(claude::exclusion(root));
        edits.extend([codex::registration(self)?, codex::hooks(self)?]);
        Ok(edits)
    }
}

fn shim_arguments(agent: Agent) -> [&'static str; 3] {
    ["mcp", "--agent", agent.name()]
}

/// Whether a command in a client's configuration is some installation of ours.
fn is_our_program(command: &str) -> bool {
    Path::new(command)
        .file_stem()
        .is_some_and(|name| name == "kahctl")
}

/// A `bridge` entry is replaced only if it is ours or the original's, which ran under Bun or Node.
fn check_replaceable(command: Option<&str>, entry: &str, exists: bool) -> Result<(), String> {
    let program = command.and_then(|command| command.rsplit(['/', '\\']).next()?.split('.').next());
    let is_known =
        program.is_some_and(|program| ["kahctl", "kah", "bun", "bunx", "node"].contains(&program));
    if !exists || is_known || entry.contains("kyw-agent-harness") {
        return Ok(());
    }
    Err(format!(
        "another server is already registered as `{SERVER}`; give it another name"
    ))
}
