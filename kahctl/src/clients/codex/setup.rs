//! What `init` writes into Codex's configuration. That is the user's, for all projects, so it names no project and no
//! slot.

use std::process::Command;

use kah_proto::Result;
use serde_json::json;
use toml_edit::{Array, DocumentMut, Item, TableLike, Value};

use super::{AGENT, files};
use crate::setup::{
    CALL_TIMEOUT_MS, Edit, Installation, SERVER, Scope, check_replaceable, hooks, is_our_program,
    json, shim_arguments, toml,
};
use crate::shell;

/// Codex trusts a hook by the hash of its command line, so a change here makes every user review the hooks again.
pub const HOOK_ARGUMENTS: &str = "hook --agent codex";
const SERVERS_KEY: &str = "mcp_servers";
/// Codex gives a server only the variables that its entry lists.
const SHIM_VARIABLES: [&str; 4] = [files::HOME_VARIABLE, "BRIDGE_SLOT", "TMUX", "TMUX_PANE"];
const TOOL_TIMEOUT_SECONDS: i64 = (CALL_TIMEOUT_MS / 1000) as i64;
const EVENTS: [&str; 8] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "Interrupt",
    "PostModelRequest",
];

fn command_of(entry: &dyn TableLike) -> Option<&str> {
    entry.get("command")?.as_str()
}

fn is_ours(entry: &dyn TableLike) -> bool {
    command_of(entry).is_some_and(is_our_program)
}

/// The shim's entry, if there is one and it is ours.
fn our_entry(document: &DocumentMut) -> Option<&dyn TableLike> {
    let entry = document.get(SERVERS_KEY)?.get(SERVER)?.as_table_like()?;
    is_ours(entry).then_some(entry)
}

/// The command in the user's `config.toml`, if the entry is one of ours.
pub fn registered_shim() -> Option<Command> {
    let text = std::fs::read_to_string(files::config().ok()?).ok()?;
    let document: DocumentMut = text.parse().ok()?;
    let entry = our_entry(&document)?;
    let arguments = entry.get("args")?.as_array()?;
    let mut shim = Command::new(command_of(entry)?);
    shim.args(arguments.iter().filter_map(Value::as_str));
    // Codex would not pass these on.
    shim.env_remove("KAH_HOME");
    shim.env_remove("BRIDGE_WORKSPACE_ROOT");
    if let Some(variables) = entry.get("env").and_then(Item::as_table_like) {
        for (name, value) in variables.iter() {
            if let Some(value) = value.as_str() {
                shim.env(name, value);
            }
        }
    }
    Some(shim)
}

/// The shim's entry in `config.toml`.
pub fn registration(installation: &Installation) -> Result<Edit<'_>> {
    Ok(Edit {
        path: files::config()?,
        undo_key: "Codex's `bridge` server",
        purpose: "Codex's `bridge` server",
        scope: Scope::User,
        add: toml::rewrite(|document| add_server(document, installation)),
        remove: toml::rewrite(remove_server),
    })
}

fn add_server(document: &mut DocumentMut, installation: &Installation) -> Result<(), String> {
    let servers = toml::table_in(document.as_table_mut(), SERVERS_KEY)?;
    let entry = toml::table_in(servers, SERVER)?;
    // All of the original's entry goes, because it may have set one slot for every project.
    if !is_ours(entry) {
        if !entry.is_empty() {
            let values: String = entry.iter().map(|(_, value)| value.to_string()).collect();
            check_replaceable(command_of(entry), &values)?;
        }
        entry.clear();
    }
    toml::set(entry, "command", &installation.program);
    toml::set(entry, "args", Array::from_iter(shim_arguments(&AGENT)));
    toml::include(entry, "env_vars", &SHIM_VARIABLES)?;
    let timeout = entry.get("tool_timeout_sec").and_then(Item::as_integer);
    if timeout.is_none_or(|seconds| seconds < TOOL_TIMEOUT_SECONDS) {
        toml::set(entry, "tool_timeout_sec", TOOL_TIMEOUT_SECONDS);
    }
    if entry.get("enabled").and_then(Item::as_bool) == Some(false) {
        entry.remove("enabled");
    }
    toml::set(entry, "default_tools_approval_mode", "approve");
    // In code mode Codex drops the result of a call that takes long.
    toml::include(entry, "omit_tools_from", &["code_mode"])?;
    if !installation.home.is_default() {
        let home = installation.home.folder().to_string_lossy();
        toml::set(toml::table_in(entry, "env")?, "KAH_HOME", home.as_ref());
    } else if let Some(variables) = entry.get_mut("env").and_then(Item::as_table_like_mut) {
        variables.remove("KAH_HOME");
    }
    Ok(())
}

fn remove_server(document: &mut DocumentMut) -> Result<(), String> {
    if our_entry(document).is_some()
        && let Some(servers) = document[SERVERS_KEY].as_table_like_mut()
    {
        servers.remove(SERVER);
    }
    Ok(())
}

/// The hooks are in one file for all projects, so that the user trusts them once. Outside a project they end at once.
pub fn hooks(installation: &Installation) -> Result<Edit<'_>> {
    let handler = json!({"type": "command", "command": hook_command(installation)});
    Ok(Edit {
        path: files::home()?.join("hooks.json"),
        undo_key: "Codex's hooks",
        purpose: "Codex's hooks",
        scope: Scope::User,
        add: json::rewrite(move |file| hooks::add(file, &EVENTS, &handler)),
        remove: json::rewrite(|file| {
            hooks::remove(file, &EVENTS);
            Ok(())
        }),
    })
}

fn hook_command(installation: &Installation) -> String {
    let program = shell::quoted(&installation.program);
    // cmd and PowerShell disagree on how a quoted path is run, and agree on a bare name.
    if cfg!(windows) && installation.on_path && program.starts_with('"') {
        return format!("kahctl {HOOK_ARGUMENTS}");
    }
    format!("{program} {HOOK_ARGUMENTS}")
}
