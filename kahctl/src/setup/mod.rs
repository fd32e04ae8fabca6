//! Tools for editing a client's configuration. Each client says in `clients/` what it needs.

mod edit;
pub mod exclude;
pub mod hooks;
pub mod json;
mod lines;
pub mod projects;
pub mod toml;
mod undo;

use std::path::Path;

use kah_proto::Agent;
use kah_proto::home::Home;
use kah_proto::limits::WAIT_MS;

pub use edit::{Edit, Planned, Rewrite, Scope, check_writable, plan_adding, replace};

/// The name under which every client knows the shim.
pub const SERVER: &str = "bridge";

/// How long a client must let a tool call run: longer than the longest wait for messages.
pub const CALL_TIMEOUT_MS: u64 = WAIT_MS + 60_000;

/// The programs that a replaceable `bridge` entry may run: ours, and those that ran the original, kyw-agent-harness.
const REPLACEABLE_PROGRAMS: [&str; 5] = ["kahctl", "kah", "bun", "bunx", "node"];

/// How the clients are to start this installation.
pub struct Installation {
    pub home: Home,
    /// The absolute path of `kahctl`.
    pub program: String,
    /// Whether bare `kahctl` on `PATH` is this one.
    pub on_path: bool,
}

/// The arguments with which `kahctl` is the shim of `agent`.
pub fn shim_arguments(agent: &Agent) -> [&str; 3] {
    ["mcp", "--agent", agent.name()]
}

/// Whether a command in a client's configuration is some installation of ours.
pub fn is_our_program(command: &str) -> bool {
    Path::new(command)
        .file_stem()
        .is_some_and(|name| name == "kahctl")
}

/// Fails if an existing `bridge` entry, with this command and this text, belongs to some other server.
pub fn check_replaceable(command: Option<&str>, entry: &str) -> Result<(), String> {
    let program = command.and_then(program_name).unwrap_or_default();
    if REPLACEABLE_PROGRAMS.contains(&program) || entry.contains("kyw-agent-harness") {
        return Ok(());
    }
    Err(format!(
        "another server is already registered as `{SERVER}`; give it another name"
    ))
}

/// The command without its folder and extension. It may have been written on another system.
fn program_name(command: &str) -> Option<&str> {
    command.rsplit(['/', '\\']).next()?.split('.').next()
}
