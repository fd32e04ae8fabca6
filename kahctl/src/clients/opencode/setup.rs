//! What `init` writes for OpenCode: the plugin, and a rule that keeps it out of Git.
//!
//! The plugin registers the shim when OpenCode starts, so none of the user's configuration is edited.

use std::path::Path;
use std::process::Command;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use kah_proto::text::without_bom;
use serde_json::{Value, json};

use super::AGENT;
use crate::setup::{
    CALL_TIMEOUT_MS, Edit, Installation, SERVER, Scope, is_our_program, shim_arguments,
};

pub const PLUGIN_FILE: &str = ".opencode/plugins/kah.js";
pub const IGNORE_FILE: &str = ".opencode/plugins/.gitignore";

const SOURCE: &str = include_str!("plugin.js");
/// How every version of the plugin starts. It must never change.
const HEADING: &str = "// Written by `kahctl init`";
/// How the plugin's line starts that `init` fills in with JSON.
const SETTINGS_START: &str = "const SETTINGS = ";

const IGNORE_PLUGIN: &str = "# kah\n/kah.js\n";
/// Only for an ignore file that we create.
const IGNORE_ITSELF: &str = "# kah\n/.gitignore\n";

const CONFIG_FILES: [&str; 4] = [
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
];

/// The command that the project's plugin would register.
pub fn registered_shim(root: &Path) -> Option<Command> {
    let text = std::fs::read_to_string(root.join(PLUGIN_FILE)).ok()?;
    let mut lines = text.lines();
    let written = lines.find_map(|line| line.strip_prefix(SETTINGS_START))?;
    let settings: Value = serde_json::from_str(written.strip_suffix(';')?).ok()?;
    let program = settings["program"].as_str()?;
    if !is_our_program(program) {
        return None;
    }
    let mut shim = Command::new(program);
    shim.args(shim_arguments(&AGENT));
    Some(shim)
}

pub fn plugin<'a>(installation: &'a Installation, root: &Path) -> Edit<'a> {
    let project = root.to_owned();
    let add = move |text: &str| {
        if !text.is_empty() && !text.starts_with(HEADING) {
            return Err("it is not kah's plugin; give it another name".into());
        }
        check_name_is_free(&project)?;
        Ok(plugin_text(installation))
    };
    let remove = |text: &str| {
        let kept = if text.starts_with(HEADING) { "" } else { text };
        Ok(kept.into())
    };
    Edit {
        path: root.join(PLUGIN_FILE),
        undo_key: "OpenCode's plugin",
        purpose: "OpenCode's `bridge` server, hooks and wake-ups",
        scope: Scope::Project,
        add: Box::new(add),
        remove: Box::new(remove),
    }
}

fn plugin_text(installation: &Installation) -> String {
    let settings = json!({"program": installation.program, "callTimeoutMs": CALL_TIMEOUT_MS});
    let mut text = String::new();
    for line in SOURCE.lines() {
        if line.starts_with(SETTINGS_START) {
            text += &format!("{SETTINGS_START}{settings};");
        } else {
            text += line;
        }
        text.push('\n');
    }
    text
}

/// Fails if the project has another server under the shim's name, because the plugin would leave that one in place.
fn check_name_is_free(root: &Path) -> Result<(), String> {
    for file in CONFIG_FILES {
        let config = read_config(&root.join(file)).unwrap_or_default();
        let entry = &config["mcp"][SERVER];
        let is_ours = entry["command"][0].as_str().is_some_and(is_our_program);
        // An entry without a type only changes an option, such as `enabled`.
        if !entry["type"].is_null() && !is_ours {
            return Err(format!(
                "{file} has another server named `{SERVER}`; give that one another name"
            ));
        }
    }
    Ok(())
}

/// OpenCode allows commas at the end of a list, which `setup::json` does not.
fn read_config(path: &Path) -> Option<Value> {
    let text = std::fs::read_to_string(path).ok()?;
    let document = CstRootNode::parse(without_bom(&text), &ParseOptions::default()).ok()?;
    document.to_serde_value()
}

/// The plugin names a path of this machine, so `git add -A` must not pick it up.
pub fn ignore_file(root: &Path) -> Edit<'static> {
    let add = |text: &str| {
        let mut text = text.replace("\r\n", "\n");
        if text.is_empty() {
            text += IGNORE_ITSELF;
        }
        if !text.contains(IGNORE_PLUGIN) {
            if !text.ends_with('\n') {
                text.push('\n');
            }
            text += IGNORE_PLUGIN;
        }
        Ok(text)
    };
    let remove = |text: &str| {
        let text = text.replace("\r\n", "\n");
        Ok(text.replace(IGNORE_PLUGIN, "").replace(IGNORE_ITSELF, ""))
    };
    Edit {
        path: root.join(IGNORE_FILE),
        undo_key: "keeps OpenCode's plugin out of Git",
        purpose: "keeps that plugin out of Git",
        scope: Scope::Project,
        add: Box::new(add),
        remove: Box::new(remove),
    }
}
