//! The `hooks` object, which both clients lay out alike.
//!
//! The entries have no matcher and no option, so that they stay the same across versions and Codex's trust lasts.

use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};

use super::json;

fn is_ours(handler: &Value) -> bool {
    let command = handler["command"].as_str().unwrap_or_default();
    command.contains("kahctl")
        && (command.contains(" hook --agent ") || handler["args"][0] == "hook")
}

/// Our handlers for `event`, each with the group that it is in.
fn ours(hooks: &CstObject, event: &str) -> Vec<(CstObject, CstNode)> {
    let groups = hooks
        .array_value(event)
        .into_iter()
        .flat_map(|groups| groups.elements());
    let handlers = groups
        .filter_map(|group| group.as_object())
        .flat_map(|group| {
            let handlers = group
                .array_value("hooks")
                .map(|handlers| handlers.elements())
                .unwrap_or_default();
            handlers
                .into_iter()
                .map(move |handler| (group.clone(), handler))
        });
    handlers
        .filter(|(_, handler)| {
            handler
                .to_serde_value()
                .is_some_and(|handler| is_ours(&handler))
        })
        .collect()
}

/// New groups go last: Codex's trust in the user's own hooks is kept by position.
pub fn add(file: &CstObject, events: &[&str], handler: &Value) -> Result<(), String> {
    let hooks = json::object_in(file, "hooks")?;
    for event in events {
        match ours(&hooks, event)
            .first()
            .and_then(|(_, present)| present.as_object())
        {
            Some(present) => json::set(&present, "command", &handler["command"]),
            None => drop(
                json::array_in(&hooks, event)?.append(json::input(&json!({"hooks": [handler]}))),
            ),
        }
    }
    Ok(())
}

pub fn remove(file: &CstObject, events: &[&str]) {
    let Some(hooks) = file.object_value("hooks") else {
        return;
    };
    for event in events {
        for (group, handler) in ours(&hooks, event) {
            handler.remove();
            if json::get(&group, "hooks") == json!([]) {
                group.remove();
            }
            json::remove_if_empty(&hooks, event);
            json::remove_if_empty(file, "hooks");
        }
    }
}
