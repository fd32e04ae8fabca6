//! The parts of an assignment that say what kah itself saw of the implementation.

use kah_proto::text::count;
use kah_proto::{BRIDGE_DIR, run_of};

use crate::workflow::{Task, flags};

const NAMED_FILES: usize = 20;
const NAMED_CHECKS: usize = 20;

pub fn changed_files(task: &Task) -> String {
    let Some(seen) = &task.implementation else {
        return "kah has lost its record from before the implementation, so ask Git what changed."
            .into();
    };
    if seen.files.count == 0 {
        return "kah saw no file change during the implementation.".into();
    }
    let mut text = format!(
        "kah itself saw {} change: {}. The diff is {BRIDGE_DIR}/{}, and the whole list {BRIDGE_DIR}/{}.",
        count(seen.files.count, "file"),
        seen.files.in_words(NAMED_FILES),
        seen.file(&task.id, "diff"),
        seen.file(&task.id, "json"),
    );
    if seen.unplanned.count > 0 {
        text += &format!(
            " Outside `planned_files`, so to be explained in your report ({}): {}.",
            seen.unplanned.count,
            seen.unplanned.in_words(NAMED_FILES)
        );
    }
    if seen.by_checks.count > 0 {
        let paths = seen.by_checks.in_words(NAMED_FILES);
        text += &format!(" Written while the checks ran: {paths}.");
    }
    text
}

/// Each check before the work, and now if it has been run.
pub fn results(task: &Task) -> Option<String> {
    let before = task.before.as_ref()?;
    let mut text =
        "The checks before the work (`verify` shows each beside its new result):".to_owned();
    for criterion in task.criteria().iter().take(NAMED_CHECKS) {
        let Some(earlier) = run_of(&before.checks, criterion) else {
            continue;
        };
        text += &format!("\n- {}: {}", criterion.id, earlier.summary_with_last_line());
        if let Some(evidence) = task.evidence_that_counts()
            && let Some(now) = run_of(&evidence.run.checks, criterion)
        {
            text += &format!(" → now {}", now.summary_with_last_line());
        }
    }
    Some(text)
}

pub fn warnings(task: &Task) -> Option<String> {
    let flags = flags::flags(task);
    if flags.is_empty() {
        return None;
    }
    let mut text = "kah flags these. Look into each, and say what you found:".to_owned();
    for flag in flags {
        text += &format!("\n- {}", flag.text);
    }
    Some(text)
}
