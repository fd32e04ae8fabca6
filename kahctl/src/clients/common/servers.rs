//! The `mcpServers` object, which several clients lay out alike.

use std::path::Path;
use std::process::Command;

use jsonc_parser::cst::CstObject;
use serde_json::Value;

use crate::setup::{SERVER, is_our_program, json};

pub const SERVERS_KEY: &str = "mcpServers";

pub fn is_ours(entry: &Value) -> bool {
    entry["command"].as_str().is_some_and(is_our_program)
}

/// The command of the shim's entry in `file`, if the entry is one of ours.
pub fn registered_shim(file: &Path) -> Option<Command> {
    let file = json::read(file)?;
    let entry = &file[SERVERS_KEY][SERVER];
    if !is_ours(entry) {
        return None;
    }
    let mut shim = Command::new(entry["command"].as_str()?);
    if let Some(arguments) = entry["args"].as_array() {
        shim.args(arguments.iter().filter_map(Value::as_str));
    }
    for (name, value) in entry["env"].as_object().into_iter().flatten() {
        if let Some(value) = value.as_str() {
            shim.env(name, value);
        }
    }
    Some(shim)
}

/// Takes out the shim's entry, if it is one of ours.
pub fn remove(file: &CstObject) {
    if let Some(servers) = file.object_value(SERVERS_KEY)
        && is_ours(&json::get(&servers, SERVER))
    {
        json::remove(&servers, SERVER);
    }
}
