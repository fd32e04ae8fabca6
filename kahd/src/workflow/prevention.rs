//! Which file edits the hook denies.

use std::path::Path;

use kah_proto::{Agent, BRIDGE_DIR, Role, State, naming_task};

use super::{Task, Turn};

/// Why an edit of the absolute `paths` is denied, if it is. `held` is set if the session that edits holds its agent's
/// place in a slot with an active task. That agent need not have a role: it may have just lost one.
pub fn edit_denial(root: &Path, paths: &[String], held: Option<(Agent, &Task)>) -> Option<String> {
    if paths.iter().any(|path| is_in_bridge(path)) {
        return Some(format!(
            "kah: files in {BRIDGE_DIR}/ are not for editing, by tool or by shell. Submit designs, reviews and reports \
             with the bridge's tools; `get_active_task` names the right one. Leave workflow.json to the user."
        ));
    }
    let (agent, task) = held?;
    let is_in_project = paths.iter().any(|path| Path::new(path).starts_with(root));
    if task.paused || !is_in_project {
        return None;
    }
    let role = match task.turn() {
        Some(Turn::Agent(on_turn, role)) if on_turn == agent => Some(role),
        _ => None,
    };
    let instead = match role {
        Some(Role::Implementer) if task.state() == State::Implementing => return None,
        Some(Role::Implementer) => "Call `start_implementation` first.",
        Some(Role::Validator) => "If the code must change, call `submit_validation` with `fail`.",
        Some(_) => "Describe the change in what you submit; `get_active_task` says how.",
        None if task.open_question().is_some() => {
            "A question is open, which the user answers with `kahctl task answer TEXT`: end your turn."
        }
        None => "It is not your turn: stop, and you will be woken.",
    };
    let denial = format!(
        "kah: task {} is in `{}`, where you may not change the project's files, by tool or by shell. {instead} \
         Put scratch files outside the project. If the user wants this edit now, they run `kahctl task pause`.",
        task.id,
        task.state(),
    );
    Some(naming_task(&denial, &task.id, agent.into()))
}

fn is_in_bridge(path: &str) -> bool {
    let mut parts = Path::new(path).iter();
    parts.any(|part| part.eq_ignore_ascii_case(BRIDGE_DIR))
}
