//! Codex's configuration. It is the user's, for all projects, so it names no project and no slot.

use std::path::PathBuf;

use kah_proto::home::{path_from_env, user_home};
use kah_proto::limits::WAIT_MS;
use kah_proto::{Agent, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::edit::{Rewrite, carry_over};
use super::{Edit, Installation, SERVER, check_replaceable, is_our_program, json, shim_arguments};

const SERVERS: &str = "mcp_servers";
const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
    "Interrupt",
];

pub fn home() -> Result<PathBuf> {
    path_from_env("CODEX_HOME").map_or_else(|| Ok(user_home()?.join(".codex")), Ok)
}

fn rewrite<'a>(change: impl Fn(&mut DocumentMut) -> Result<(), String> + 'a) -> Rewrite<'a> {
    Box::new(move |text| {
        let mut document: DocumentMut = text
            .parse()
            .map_err(|error: toml_edit::TomlError| error.to_string())?;
        let before = document.to_string();
        change(&mut document)?;
        // Writing a document out gathers dotted keys that stood apart.
        Ok(carry_over(text, &before, &document.to_string()))
    })
}

fn is_ours(entry: &Item) -> bool {
    entry
        .get("command")
        .and_then(Item::as_str)
        .is_some_and(is_our_program)
}

/// Leaves the text alone if the value is already there.
fn set(table: &mut dyn TableLike, key: &str, value: impl Into<Value>) {
    let value = value.into();
    let same = |old: &Value| old.clone().decorated("", "").to_string() == value.to_string();
    if !table.get(key).and_then(Item::as_value).is_some_and(same) {
        table.insert(key, Item::Value(value));
    }
}

/// Adds to a list, keeping what the user has put in it.
fn include(table: &mut dyn TableLike, key: &str, wanted: &[&str]) -> Result<(), String> {
    let list = table.entry(key).or_insert(toml_edit::value(Array::new()));
    let list = list
        .as_array_mut()
        .ok_or_else(|| format!("`{key}` is not a list"))?;
    for &name in wanted {
        if !list.iter().any(|present| present.as_str() == Some(name)) {
            list.push(name);
        }
    }
    Ok(())
}

fn table_in<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .ok_or_else(|| format!("`{key}` is not a table"))
}

pub fn registration(installation: &Installation) -> Result<Edit<'_>> {
    let add = rewrite(|document| {
        let entry = table_in(table_in(document.as_table_mut(), SERVERS)?, SERVER)?;
        // The original's entry goes whole, with the slot that it may have set for every project.
        if !entry
            .get("command")
            .and_then(Item::as_str)
            .is_some_and(is_our_program)
        {
            let words: String = entry.iter().map(|(_, value)| value.to_string()).collect();
            check_replaceable(
                entry.get("command").and_then(Item::as_str),
                &words,
                !entry.is_empty(),
            )?;
            entry.clear();
        }
        set(entry, "command", &installation.program);
        set(
            entry,
            "args",
            Array::from_iter(shim_arguments(Agent::Codex)),
        );
        include(
            entry,
            "env_vars",
            &["CODEX_HOME", "BRIDGE_SLOT", "TMUX", "TMUX_PANE"],
        )?;
        let above_longest_wait = (WAIT_MS / 1000 + 60) as i64;
        if entry
            .get("tool_timeout_sec")
            .and_then(Item::as_integer)
            .is_none_or(|seconds| seconds < above_longest_wait)
        {
            set(entry, "tool_timeout_sec", above_longest_wait);
        }
        if entry.get("enabled").and_then(Item::as_bool) == Some(false) {
            entry.remove("enabled");
        }
        set(entry, "default_tools_approval_mode", "approve");
        // In code mode Codex drops the result of a call that takes long.
        include(entry, "omit_tools_from", &["code_mode"])?;
        if !installation.home.is_default() {
            set(
                table_in(entry, "env")?,
                "KAH_HOME",
                installation.home.folder().to_string_lossy().as_ref(),
            );
        } else if let Some(variables) = entry.get_mut("env").and_then(Item::as_table_like_mut) {
            variables.remove("KAH_HOME");
        }
        Ok(())
    });
    let remove = rewrite(|document| {
        let servers = document
            .as_table_mut()
            .get_mut(SERVERS)
            .and_then(Item::as_table_like_mut);
        if let Some(servers) = servers.filter(|servers| servers.get(SERVER).is_some_and(is_ours)) {
            servers.remove(SERVER);
        }
        Ok(())
    });
    Ok(Edit {
        path: home()?.join("config.toml"),
        purpose: "Codex's `bridge` server",
        per_user: true,
        add,
        remove,
    })
}

/// The entry in the user's `config.toml`, laid out like Claude's, if it is one of ours.
pub fn registered() -> Option<serde_json::Value> {
    let text = std::fs::read_to_string(home().ok()?.join("config.toml")).ok()?;
    let document: DocumentMut = text.parse().ok()?;
    let entry = document
        .get(SERVERS)?
        .get(SERVER)
        .filter(|entry| is_ours(entry))?;
    let arguments: Vec<_> = entry
        .get("args")?
        .as_array()?
        .iter()
        .map(Value::as_str)
        .collect();
    let variables = entry
        .get("env")
        .and_then(Item::as_table_like)
        .into_iter()
        .flat_map(|variables| variables.iter());
    let variables: std::collections::BTreeMap<_, _> = variables
        .map(|(name, value)| (name, value.as_str()))
        .collect();
    Some(
        serde_json::json!({"command": entry.get("command")?.as_str(), "args": arguments, "env": variables}),
    )
}

/// One file for all projects, so the user trusts the hooks once. Outside a project they end at once.
pub fn hooks(installation: &Installation) -> Result<Edit<'_>> {
    let add = json::rewrite(|file| {
        let program = crate::shell::quoted(&installation.program);
        // cmd and PowerShell disagree on how a quoted path is run, and agree on a bare name.
        let is_bare = cfg!(windows) && installation.on_path && program.starts_with('"');
        let command = format!(
            "{} hook --agent codex",
            if is_bare { "kahctl" } else { &program }
        );
        super::hooks::add(
            file,
            &EVENTS,
            &serde_json::json!({"type": "command", "command": command}),
        )
    });
    let remove = json::rewrite(|file| {
        super::hooks::remove(file, &EVENTS);
        Ok(())
    });
    Ok(Edit {
        path: home()?.join("hooks.json"),
        purpose: "Codex's hooks",
        per_user: true,
        add,
        remove,
    })
}

/// The parameters of `initialize` in the protocol of `codex app-server`.
pub fn app_server_greeting() -> serde_json::Value {
    serde_json::json!({"clientInfo": {"name": "kah", "version": env!("CARGO_PKG_VERSION")}, "capabilities": {"experimentalApi": true}})
}
