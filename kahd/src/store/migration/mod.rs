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

use crate::slot::mailbox::LogEntry;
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
    let turns = checkpoint.get_mut("last_speech")?;
    *turns = json!({"claude": turns[0], "codex": turns[1]});
    serde_json::from_value(entry).ok()
}
