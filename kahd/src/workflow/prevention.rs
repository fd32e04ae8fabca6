//! Which file edits the hook denies.

use std::path::Path;

use kah_proto::{BRIDGE_DIR, State};

use super::{Role, Task};

/// Why an edit of the absolute `paths` is denied, if it is. `held` is set for the holder of a slot with an active task.
pub fn edit_denial(root: &Path, paths: &[String], held: Option<(Role, &Task)>) -> Option<String> {
    if paths.iter().any(|path| {
        Path::new(path)
            .iter()
            .any(|part| part.eq_ignore_ascii_case(BRIDGE_DIR))
    }) {
        return Some(format!(
            "kah: files in {BRIDGE_DIR}/ are not for editing, by tool or by shell. Submit designs, reviews and reports \
             with the bridge's tools; `get_active_task` names the right one. Leave workflow.json to the user."
        ));
    }
    let (role, task) = held.filter(|(_, task)| !task.paused)?;
    if (role, task.state) == (Role::Implementer, State::Implementing)
        || !paths.iter().any(|path| Path::new(path).starts_with(root))
    {
        return None;
    }
    let instead = match task.state {
        State::Approved if role == Role::Implementer => "Call `start_implementation` first.",
        State::AwaitingValidation if role == Role::Designer => {
            "If the code must change, call `submit_validation` with `fail`."
        }
        _ if task.turn() == Some(role) => {
            "Describe the change in what you submit; `get_active_task` says how."
        }
        _ => "It is not your turn: stop, and you will be woken.",
    };
    Some(format!(
        "kah: task {} is in `{}`, where you may not change the project's files, by tool or by shell. {instead} \
         Put scratch files outside the project. If the user wants this edit now, they run `kahctl task pause`.",
        task.id, task.state,
    ))
}
