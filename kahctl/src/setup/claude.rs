//! Claude Code's configuration.

use std::path::{Path, PathBuf};

use kah_proto::home::{path_from_env, user_home};
use kah_proto::{Agent, Result};
use serde_json::{Value, json};

use super::{
    Edit, Installation, SERVER, check_replaceable, hooks, is_our_program, json, shim_arguments,
};
use crate::git;

pub const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// The purpose of [`exclusion`].
pub const EXCLUSION: &str = "keeps those settings out of Git";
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

pub fn folder() -> Result<PathBuf> {
    path_from_env("CLAUDE_CONFIG_DIR").map_or_else(|| Ok(user_home()?.join(".claude")), Ok)
}

fn is_ours(entry: &Value) -> bool {
    entry["command"].as_str().is_some_and(is_our_program)
}

/// The entry in the project's `.mcp.json`, if it is one of ours.
pub fn registered(root: &Path) -> Option<Value> {
    Some(json::read(&root.join(".mcp.json"))?["mcpServers"][SERVER].take()).filter(is_ours)
}

/// The file may be committed, so it names no path of this machine unless it must.
pub fn registration<'a>(installation: &'a Installation, root: &Path) -> Edit<'a> {
    let add = json::rewrite(|file| {
        let servers = json::object_in(file, "mcpServers")?;
        let command = if installation.on_path {
            "kahctl"
        } else {
            &installation.program
        };
        let arguments = shim_arguments(Agent::Claude);
        // Without `alwaysLoad` Claude hides the tools behind a search.
        let wanted = json!({"command": command, "args": arguments, "alwaysLoad": true});
        let present = json::get(&servers, SERVER);
        match servers.object_value(SERVER) {
            // What the user has added to our entry, such as a slot, stays.
            Some(entry)
                if is_ours(&present)
                    && (0..arguments.len()).all(|i| present["args"][i] == arguments[i]) =>
            {
                ["command", "alwaysLoad"]
                    .iter()
                    .for_each(|key| json::set(&entry, key, &wanted[key]));
            }
            _ => {
                check_replaceable(
                    present["command"].as_str(),
                    &present.to_string(),
                    !present.is_null(),
                )?;
                json::set(&servers, SERVER, &wanted);
            }
        }
        Ok(())
    });
    let remove = json::rewrite(|file| {
        if let Some(servers) = file
            .object_value("mcpServers")
            .filter(|all| is_ours(&json::get(all, SERVER)))
        {
            json::remove(&servers, SERVER);
        }
        Ok(())
    });
    Edit {
        path: root.join(".mcp.json"),
        purpose: "Claude's `bridge` server",
        per_user: false,
        add,
        remove,
    }
}

/// Hooks and permissions never go into a tracked file. Where the project tracks the local one, they go into the user's.
pub fn settings<'a>(installation: &'a Installation, root: &Path) -> Result<Edit<'a>> {
    let per_user = git::tracks(root, LOCAL_SETTINGS);
    let add = json::rewrite(move |file| {
        super::statusline::repair(file);
        // For all projects, that would start any repository's `bridge` unasked.
        if !per_user {
            json::include(file, "enabledMcpjsonServers", SERVER)?;
        }
        json::include(&json::object_in(file, "permissions")?, "allow", TOOLS)?;
        // With `args` no shell is involved.
        hooks::add(
            file,
            &EVENTS,
            &json!({"type": "command", "command": installation.program, "args": ["hook", "--agent", "claude"]}),
        )
    });
    let remove = json::rewrite(|file| {
        super::statusline::repair(file);
        json::exclude(file, "enabledMcpjsonServers", SERVER);
        if file
            .object_value("permissions")
            .is_some_and(|permissions| json::exclude(&permissions, "allow", TOOLS))
        {
            json::remove_if_empty(file, "permissions");
        }
        hooks::remove(file, &EVENTS);
        Ok(())
    });
    let path = if per_user {
        folder()?.join("settings.json")
    } else {
        root.join(LOCAL_SETTINGS)
    };
    Ok(Edit {
        path,
        purpose: "Claude's hooks, and leave to use the bridge's tools",
        per_user,
        add,
        remove,
    })
}

pub fn exclude_file(root: &Path) -> Option<PathBuf> {
    Some(root.join(git::ask(
        root,
        &["rev-parse", "--git-path", "info/exclude"],
    )?))
}

/// Keeps the local settings, which name a path of this machine, out of `git add -A`.
pub fn exclusion(root: &Path) -> Option<Edit<'static>> {
    let path = exclude_file(root)?;
    let lines = format!("# kah\n**/{LOCAL_SETTINGS}\n");
    let (added, covered) = (
        lines.clone(),
        git::ask(root, &["check-ignore", "--no-index", LOCAL_SETTINGS]).is_some(),
    );
    let add = Box::new(move |text: &str| {
        let line_end = if text.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        Ok(if covered {
            text.into()
        } else {
            format!("{text}{line_end}{added}")
        })
    });
    let remove = Box::new(move |text: &str| Ok(text.replace("\r\n", "\n").replace(&lines, "")));
    (!covered || path.exists()).then_some(Edit {
        path,
        purpose: EXCLUSION,
        per_user: false,
        add,
        remove,
    })
}
