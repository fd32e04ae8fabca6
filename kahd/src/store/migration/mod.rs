//! Reading files of format 1. Nothing is written here, so there is no migration that could be cut off half way.
//!
//! A task takes the present format with its next step, which replaces `task.json` at once like any step; a finished
//! one stays as it is. A log gets a checkpoint of the present format with its next entry, and is never rewritten.

mod diffs;
mod task;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

pub use diffs::diffs_from_format_1;
pub use task::task_from_format_1;

use crate::slot::mailbox::{Kind, LogEntry};
use crate::tree::Snapshot;

/// Such a record lacks the ignored names, and what runs of the checks had created. The next scan finds both.
pub fn record_from_format_1(record: &mut Snapshot) {
    record.forget_folder_stamps();
}

/// `None` unless the line is a checkpoint of format 1, which knew two agents and listed them by position.
pub fn checkpoint_from_format_1(line: &[u8]) -> Option<LogEntry> {
    let mut entry: Value = serde_json::from_slice(line).ok()?;
    let checkpoint = entry.get_mut("checkpoint")?;
    if checkpoint["format"] != 1 {
        return None;
    }
    // Messages were read in order, so all that an agent has after its last speech are hand-overs.
    let mut kinds = json!({});
    for (place, agent) in ["claude", "codex"].into_iter().enumerate() {
        let last_speech = checkpoint["last_speech"][place].as_u64()?;
        for position in checkpoint["unread"][agent].as_array().into_iter().flatten() {
            let turn = position[0].as_u64()?;
            if turn > last_speech {
                kinds[turn.to_string()] = json!(Kind::Handover);
            }
        }
    }
    checkpoint["kinds"] = kinds;
    serde_json::from_value(entry).ok()
}
