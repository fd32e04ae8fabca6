//! Claude Code's configuration.

use std::path::Path;

use kah_proto::Agent;
use serde_json::{Value, json};

use super::{Edit, Installation, SERVER, is_our_program, json, shim_arguments};

fn is_ours(entry: &Value) -> bool {
    entry["command"].as_str().is_some_and(is_our_program)
}

/// The file may be committed, so it names no path of this machine unless it must.
pub fn registration<'a>(installation: &'a Installation, root: &Path) -> Edit<'a> {
    let add = json::rewrite(|file| {
        let servers = json::object_in(file, "mcpServers")?;
        let command = if installation.on_path { "kahctl" } else { &installation.program };
        // Without `alwaysLoad` Claude hides the tools behind a search.
        let wanted = json!({"command": command, "args": shim_arguments(Agent::Claude), "alwaysLoad": true});
        match servers.object_value(SERVER).filter(|_| is_ours(&json::get(&servers, SERVER))) {
            // What the user has added to our entry, such as a slot, stays.
            Some(entry) => ["command", "alwaysLoad"].iter().for_each(|key| json::set(&entry, key, &wanted[key])),
            None => json::set(&servers, SERVER, &wanted),
        }
        Ok(())
    });
    let remove = json::rewrite(|file| {
        if let Some(servers) = file.object_value("mcpServers").filter(|all| is_ours(&json::get(all, SERVER))) {
            json::remove(&servers, SERVER);
        }
        Ok(())
    });
    Edit { path: root.join(".mcp.json"), purpose: "Claude's `bridge` server", per_user: false, add, remove }
}
