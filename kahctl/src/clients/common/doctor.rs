//! Checks that `doctor` can make of any client's configuration.

use std::path::Path;
use std::process::Command;

use kah_proto::{Agent, Outcome, Refusal, Result};
use serde_json::{Value, json};

use super::talk::Talk;
use crate::clients::Finding;
use crate::setup::{Edit, Installation};

/// The MCP client name of `kahctl doctor`, whose session must never hold a slot.
pub const PROBE_CLIENT: &str = "kah-doctor";

/// Refusals that show the shim to work. Under one agent, the shim of another is refused by the daemon, which it has
/// therefore reached. A broken policy has a check of its own.
const HARMLESS_CODES: [&str; 2] = ["wrong_role", "invalid_input"];

fn needs_init(agent: Agent, problem: String) -> Refusal {
    let hint = format!("Run `kahctl init --agent {agent}`, then restart the agent.");
    Refusal::invalid(problem, hint)
}

/// Whether `init` would leave the file as it is. Fails if the file cannot be edited.
fn is_current(edit: &Edit, installation: &Installation) -> Result<bool> {
    Ok(edit.plan_adding(&installation.home)?.outcome == Outcome::Unchanged)
}

/// Checks that the hooks which `edit` adds are in place.
pub fn hooks(agent: Agent, edit: &Edit, installation: &Installation) -> Finding {
    let path = edit.path.display();
    if !is_current(edit, installation)? {
        return Err(needs_init(
            agent,
            format!(
                "{path} lacks them, has an older form of them, or names a program that has moved."
            ),
        ));
    }
    Ok(format!("in {path}"))
}

/// Checks the shim's entry, which `edit` adds. `registered` starts the shim as the client would with the present entry.
pub fn registration(
    agent: Agent,
    registered: Option<Command>,
    edit: &Edit,
    installation: &Installation,
    root: &Path,
) -> Finding {
    let path = edit.path.display();
    let is_current = is_current(edit, installation)?;
    let Some(mut shim) = registered else {
        return Err(needs_init(
            agent,
            format!("{path} has no `bridge` entry of ours."),
        ));
    };
    let health = ask_health(shim.current_dir(root)).map_err(|why| {
        needs_init(
            agent,
            format!("The registered command fails, perhaps because it has moved: {why}."),
        )
    })?;
    if let Some(code) = health["code"].as_str()
        && !HARMLESS_CODES.contains(&code)
    {
        let message = health["message"].as_str().unwrap_or_default();
        return Err(needs_init(agent, format!("It starts, and says: {message}")));
    }
    if !is_current {
        return Err(needs_init(
            agent,
            format!("The entry in {path} is out of date."),
        ));
    }
    let program = shim.get_program().display();
    Ok(format!("{program} starts and answers"))
}

/// Starts a shim, and returns the result of its `health_check`.
fn ask_health(shim: &mut Command) -> Result<Value, String> {
    let mut shim = Talk::start(shim)?;
    let greeting = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": PROBE_CLIENT, "version": "1"},
    });
    shim.ask("initialize", greeting)?;
    let call = json!({"name": "health_check", "arguments": {}});
    let result = shim.ask("tools/call", call)?;
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    Ok(serde_json::from_str(text).unwrap_or_default())
}
