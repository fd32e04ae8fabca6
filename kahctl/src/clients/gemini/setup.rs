//! What `init` writes into Gemini CLI's settings.
//!
//! A project has only one settings file, which is usually committed. So the entries go into the user's, for all
//! projects. Outside a project the shim does not join, and the hooks end at once.

use std::path::PathBuf;
use std::process::Command;

use jsonc_parser::cst::CstObject;
use kah_proto::Result;
use kah_proto::home::{path_from_env, user_home};
use serde_json::json;

use super::AGENT;
use super::hook::EVENTS;
use crate::clients::common::servers::{self, SERVERS_KEY};
use crate::setup::{
    CALL_TIMEOUT_MS, Edit, Installation, Rewrite, SERVER, Scope, check_replaceable, hooks, json,
    shim_arguments,
};
use crate::shell;

/// It stands for the user's home, and not for `.gemini` in it.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
/// Below the user's home, and below a project.
pub const SETTINGS: &str = ".gemini/settings.json";
/// Gemini shows this while a hook runs, and the user can switch the hooks off by it.
pub const HOOK_NAME: &str = "kah";

pub fn user_settings() -> Result<PathBuf> {
    let home = match path_from_env(HOME_VARIABLE) {
        Some(home) => home,
        None => user_home()?,
    };
    Ok(home.join(SETTINGS))
}

/// The command in the user's settings, if the entry is one of ours.
pub fn registered_shim() -> Option<Command> {
    servers::registered_shim(&user_settings().ok()?)
}

/// The shim's entry and the hooks.
pub fn settings(installation: &Installation) -> Result<Edit<'_>> {
    Ok(Edit {
        path: user_settings()?,
        undo_key: "Gemini's settings",
        purpose: "Gemini's `bridge` server and hooks",
        scope: Scope::User,
        add: json::rewrite(|file| add(file, &installation.program)),
        remove: removal(),
    })
}

fn add(file: &CstObject, program: &str) -> Result<(), String> {
    if program.contains('$') {
        return Err(format!(
            "Gemini would take the `$` in {program} for a variable; install kah in another folder"
        ));
    }
    add_server(file, program)?;
    let command = hook_command(program);
    let handler = json!({"type": "command", "name": HOOK_NAME, "command": command});
    hooks::add(file, &EVENTS, &handler)
}

fn add_server(file: &CstObject, program: &str) -> Result<(), String> {
    let all = json::object_in(file, SERVERS_KEY)?;
    let present = json::get(&all, SERVER);
    if !present.is_null() && !servers::is_ours(&present) {
        check_replaceable(present["command"].as_str(), &present.to_string())?;
        json::remove(&all, SERVER);
    }
    // What the user has added to our entry stays.
    let entry = json::object_in(&all, SERVER)?;
    json::set(&entry, "command", &json!(program));
    json::set(&entry, "args", &json!(shim_arguments(&AGENT)));
    // Without this, Gemini asks the user before each of the bridge's tools.
    json::set(&entry, "trust", &json!(true));
    json::set(&entry, "timeout", &json!(CALL_TIMEOUT_MS));
    Ok(())
}

/// Gemini denies a tool if its hook ends with a code above 1, as a shell does when the program has been removed. So
/// the line always ends with 0.
fn hook_command(program: &str) -> String {
    let start = if cfg!(windows) {
        // There Gemini runs hooks in PowerShell.
        format!("& '{}'", program.replace('\'', "''"))
    } else {
        shell::quoted(program)
    };
    format!("{start} hook --agent {AGENT}; exit 0")
}

/// Settings that never had our entries are not parsed, so that a mistake in them does not stop `deinit`.
fn removal() -> Rewrite<'static> {
    let remove = json::rewrite(|file| {
        servers::remove(file);
        json::remove_if_empty(file, SERVERS_KEY);
        hooks::remove(file, &EVENTS);
        Ok(())
    });
    Box::new(move |text| {
        if text.contains("kahctl") {
            remove(text)
        } else {
            Ok(text.into())
        }
    })
}
