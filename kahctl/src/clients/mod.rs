//! The clients that kah knows. All that is particular to one is in its folder, behind [`Client`].
//!
//! To add a client, give it a folder and put it in [`ALL`]. Nothing in here talks to the daemon or searches for the
//! project, so that the modules which do can use this one.

pub mod claude;
mod codex;
mod common;
mod generic;
mod spec;

use std::path::Path;
use std::sync::Arc;

use kah_proto::process::{self, Process};
use kah_proto::{Agent, Result};

use crate::setup::{Edit, Installation};

pub use common::doctor::PROBE_CLIENT;
pub use common::history::PromptLine;
pub use spec::{
    CallMeta, Check, Client, Finding, HookInput, Hooks, JsonObject, Launch, ProjectFinder,
    PromptHistory, Session,
};

/// In the order in which commands set them up, check them and list them.
pub const ALL: &[&dyn Client] = &[&claude::Claude, &codex::Codex];

/// The agent that designs and validates. Any other reviews and implements.
pub fn designer() -> Agent {
    claude::Claude.agent()
}

/// Every edit that sets up the clients for the project at `root`.
pub fn edits<'a>(installation: &'a Installation, root: &Path) -> Result<Vec<Edit<'a>>> {
    let mut edits = Vec::new();
    for client in ALL {
        edits.extend(client.edits(installation, root)?);
    }
    Ok(edits)
}

/// How to read and answer the hooks that run as `kahctl hook --agent AGENT`.
pub fn hooks(agent: Agent) -> &'static dyn Hooks {
    match ALL.iter().find(|client| client.agent() == agent) {
        Some(client) => client.hooks(),
        None => &generic::GenericHooks,
    }
}

/// The session of a shim that `process` started, and that gave `mcp_name` as its `clientInfo.name`.
pub fn session(mcp_name: &str, process: Process) -> Arc<dyn Session> {
    match ALL.iter().find(|client| client.has_mcp_name(mcp_name)) {
        Some(client) => client.session(process),
        None => generic::session(process),
    }
}

/// What a tool call's `_meta` says. Each client has keys of its own, so the caller's name is not needed.
pub fn call_meta(meta: &JsonObject) -> Option<CallMeta<'_>> {
    ALL.iter().find_map(|client| client.call_meta(meta))
}

/// Whether this process may have inherited its `BRIDGE_*` variables from another window.
pub fn has_foreign_variables() -> bool {
    let mut ancestors = process::lineage(std::process::id()).skip(1);
    ancestors.any(|ancestor| ALL.iter().any(|client| client.shares_variables(ancestor)))
}

/// The programs of all clients for use in a sentence, as in "`claude` and `codex`".
pub fn program_list() -> String {
    let programs: Vec<_> = ALL
        .iter()
        .map(|client| format!("`{}`", client.program()))
        .collect();
    programs.join(" and ")
}
