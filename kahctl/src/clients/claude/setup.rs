//! What `init` writes into Claude Code's configuration.

use std::path::Path;
use std::process::Command;

use jsonc_parser::cst::CstObject;
use kah_proto::Result;
use serde_json::json;

use super::statusline::setting as statusline;
use super::{AGENT, files};
use crate::clients::common::servers::{self, SERVERS_KEY, is_ours};
use crate::setup::{
    Edit, Installation, SERVER, Scope, check_replaceable, exclude, hooks, json, shim_arguments,
};
use crate::{git, shell};

const ENABLED_SERVERS_KEY: &str = "enabledMcpjsonServers";
/// The permission rule that covers all of the shim's tools.
const TOOLS: &str = "mcp__bridge";
const EVENTS: [&str; 10] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PostModelSwitch",
    "Notification",
    "Stop",
    "StopFailure",
];

pub fn edits<'a>(installation: &'a Installation, root: &Path) -> Result<Vec<Edit<'a>>> {
    let settings = settings(installation, root)?;
    let repairs = statusline::repairs(root, &settings.path)?;
    let mut edits = vec![registration(installation, root), settings];
    edits.extend(repairs);
    // The local settings name a path of this machine, so `git add -A` must not pick them up.
    edits.extend(exclude::edit(
        root,
        files::LOCAL_SETTINGS,
        "keeps those settings out of Git",
    ));
    Ok(edits)
}

/// The command in the project's `.mcp.json`, if the entry is one of ours.
pub fn registered_shim(root: &Path) -> Option<Command> {
    servers::registered_shim(&root.join(files::SERVERS))
}

/// The shim's entry in `.mcp.json`.
pub fn registration<'a>(installation: &'a Installation, root: &Path) -> Edit<'a> {
    Edit {
        path: root.join(files::SERVERS),
        undo_key: "Claude's `bridge` server",
        purpose: "Claude's `bridge` server",
        scope: Scope::Project,
        add: json::rewrite(|file| add_server(file, installation)),
        remove: json::rewrite(remove_server),
    }
}

fn add_server(file: &CstObject, installation: &Installation) -> Result<(), String> {
    // The file may be committed, so it names no path of this machine unless it must.
    let command = if installation.on_path {
        "kahctl"
    } else {
        &installation.program
    };
    let arguments = shim_arguments(&AGENT);
    // Without `alwaysLoad` Claude hides the tools behind a search.
    let wanted = json!({"command": command, "args": arguments, "alwaysLoad": true});

    let servers = json::object_in(file, SERVERS_KEY)?;
    let present = json::get(&servers, SERVER);
    let has_our_arguments = (0..arguments.len()).all(|i| present["args"][i] == arguments[i]);
    if is_ours(&present)
        && has_our_arguments
        && let Some(entry) = servers.object_value(SERVER)
    {
        // What the user has added to our entry, such as a slot, stays.
        for key in ["command", "alwaysLoad"] {
            json::set(&entry, key, &wanted[key]);
        }
        return Ok(());
    }
    if !present.is_null() {
        check_replaceable(present["command"].as_str(), &present.to_string())?;
    }
    json::set(&servers, SERVER, &wanted);
    Ok(())
}

fn remove_server(file: &CstObject) -> Result<(), String> {
    servers::remove(file);
    Ok(())
}

/// The hooks and the permission. They never go into a tracked file: where Git tracks the project's local settings,
/// they go into the user's.
pub fn settings<'a>(installation: &'a Installation, root: &Path) -> Result<Edit<'a>> {
    let per_user = git::tracks(root, files::LOCAL_SETTINGS);
    let (path, scope) = if per_user {
        (files::user_settings()?, Scope::User)
    } else {
        (root.join(files::LOCAL_SETTINGS), Scope::Project)
    };
    Ok(Edit {
        path,
        undo_key: "Claude's hooks, and leave to use the bridge's tools",
        purpose: "Claude's hooks, and permission to use the bridge's tools",
        scope,
        add: json::rewrite(move |file| add_settings(file, installation, per_user)),
        remove: json::rewrite(remove_settings),
    })
}

fn add_settings(
    file: &CstObject,
    installation: &Installation,
    per_user: bool,
) -> Result<(), String> {
    statusline::repair(file);
    // In the user's settings, this would start the `bridge` of any repository without asking.
    if !per_user {
        json::include(file, ENABLED_SERVERS_KEY, SERVER)?;
    }
    json::include(&json::object_in(file, "permissions")?, "allow", TOOLS)?;
    // Copilot CLI runs these hooks too, but drops `args`. Bare `kahctl` would then fail, and deny all its tools.
    let program = shell::quoted(&installation.program);
    let command = format!("{program} hook --agent {AGENT}");
    let handler = json!({"type": "command", "command": command});
    hooks::add(file, &EVENTS, &handler)
}

fn remove_settings(file: &CstObject) -> Result<(), String> {
    statusline::repair(file);
    json::exclude(file, ENABLED_SERVERS_KEY, SERVER);
    if let Some(permissions) = file.object_value("permissions") {
        let was_allowed = json::exclude(&permissions, "allow", TOOLS);
        if was_allowed {
            json::remove_if_empty(file, "permissions");
        }
    }
    hooks::remove(file, &EVENTS);
    Ok(())
}
