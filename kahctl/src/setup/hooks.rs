//! The `hooks` object, which several clients lay out alike.
//!
//! The entries have no matcher and no option, so that they stay the same across versions and the user need not trust them again.

use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};

use super::json;

fn is_ours(handler: &Value) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    command.contains("kahctl")
        && (command.contains(" hook --agent ") || handler["args"][0] == "hook")
}

/// Our handlers for `event`, each with the group that it is in.
fn our_handlers(hooks: &CstObject, event: &str) -> Vec<(CstObject, CstNode)> {
    let mut ours = Vec::new();
    for group in json::items(hooks, event) {
        let Some(group) = group.as_object() else {
            continue;
        };
        for handler in json::items(&group, "hooks") {
            if handler.to_serde_value().as_ref().is_some_and(is_ours) {
                ours.push((group.clone(), handler));
            }
        }
    }
    ours
}

/// Has `handler` run on each of the events. Where one of ours is there already, only its command is brought up to date.
pub fn add(file: &CstObject, events: &[&str], handler: &Value) -> Result<(), String> {
    let hooks = json::object_in(file, "hooks")?;
    for event in events {
        let ours = our_handlers(&hooks, event);
        if let Some(present) = ours.first().and_then(|(_, present)| present.as_object()) {
            json::set(&present, "command", &handler["command"]);
            // The first release kept the arguments apart from the command.
            json::remove(&present, "args");
        } else {
            // The new group goes last, because a client may remember by position which hooks the user trusts.
            let group = json!({"hooks": [handler]});
            json::array_in(&hooks, event)?.append(json::input(&group));
        }
    }
    Ok(())
}

/// Takes out our handlers, and any group, list or object that this leaves empty.
pub fn remove(file: &CstObject, events: &[&str]) {
    let Some(hooks) = file.object_value("hooks") else {
        return;
    };
    for event in events {
        for (group, handler) in our_handlers(&hooks, event) {
            handler.remove();
            if json::get(&group, "hooks") == json!([]) {
                group.remove();
            }
            json::remove_if_empty(&hooks, event);
            json::remove_if_empty(file, "hooks");
        }
    }
}
