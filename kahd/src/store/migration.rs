//! Reading files of format 1. Nothing is written here: a task takes the present format with its next step, and a
//! finished one stays as it is. Its seal has been checked before, on the file as it was stored.

use kah_proto::{DiffLine, FileDiff, Hunk, Run, Sign};
use serde_json::{Value, json};

use crate::tree::Snapshot;

/// The file may have been edited into any shape, so this only converts what it finds.
pub fn task_from_format_1(task: &mut Value) {
    let events = task["events"].as_array().cloned().unwrap_or_default();
    let mut since_validation = events
        .iter()
        .rev()
        .take_while(|event| event["action"] != "submit_validation");
    let accepts = |event: &Value| {
        event["note"]
            .as_str()
            .is_some_and(|note| note.starts_with("Accepted "))
    };
    let has_judgements = task["judgements"]
        .as_array()
        .is_some_and(|judgements| !judgements.is_empty());
    let verdict_is_stale = has_judgements && since_validation.any(accepts);
    if verdict_is_stale {
        task["judgements"] = json!([]);
    }
    task["verdict_is_stale"] = verdict_is_stale.into();
    task["outputs"] = json!([]);
    // It is not known which tree the validator has read.
    if task["state"] == "awaiting_validation" {
        task["reread_after"] = events.len().into();
    }
    if task["evidence"].is_object() {
        task["evidence"]["shell"] = Run::UNKNOWN_SHELL.into();
        task["evidence"]["path"] = "".into();
    }
    if task["implementation"].is_object() {
        let seen = &mut task["implementation"];
        seen["sha256"] = json!({"diff": seen["sha256"][0], "json": seen["sha256"][1]});
        seen["paths_sha256"] = "".into();
        seen["by_checks_count"] = 0.into();
        seen["by_checks"] = json!([]);
        seen["flags"] = json!([]);
    }
}

/// Such a record lacks the ignored names, and what runs of the checks had created. The next scan finds both.
pub fn record_from_format_1(record: &mut Snapshot) {
    record.forget_folder_stamps();
}

/// Format 1 stored only the patch. It has a part for each of `paths`, in the same order.
pub fn diffs_from_format_1(paths: impl Iterator<Item = String>, patch: &str) -> Vec<FileDiff> {
    let patch = format!("\n{patch}");
    let parts = patch.split("\ndiff --git ").skip(1);
    paths
        .zip(parts)
        .map(|(path, part)| file_from_format_1(path, part))
        .collect()
}

fn file_from_format_1(path: String, part: &str) -> FileDiff {
    let plain_file = Some(0o100644);
    let mut diff = FileDiff {
        path,
        old_mode: plain_file,
        new_mode: plain_file,
        ..FileDiff::default()
    };
    for line in part.split('\n').skip(1).filter(|line| !line.is_empty()) {
        let sign = line.get(..1).and_then(|first| first.parse::<Sign>().ok());
        let mode = line
            .rsplit(' ')
            .next()
            .and_then(|word| u32::from_str_radix(word, 8).ok());
        match (diff.hunks.last_mut(), sign) {
            (Some(hunk), Some(sign)) => {
                hunk.lines.push(DiffLine(sign, format!("{}\n", &line[1..])))
            }
            (Some(hunk), _) if line.starts_with('\\') => {
                _ = hunk.lines.last_mut().map(|last| last.1.pop())
            }
            // The names of the two sides.
            (None, Some(_)) => {}
            _ if line.starts_with("@@ ") => diff.hunks.push(empty_hunk(line)),
            _ if line.starts_with("new file mode ") => {
                (diff.old_mode, diff.new_mode) = (None, mode)
            }
            _ if line.starts_with("deleted file mode ") => {
                (diff.old_mode, diff.new_mode) = (mode, None)
            }
            _ if line.starts_with("old mode ") => diff.old_mode = mode,
            _ if line.starts_with("new mode ") => diff.new_mode = mode,
            _ => diff.remarks.push(line.into()),
        }
    }
    diff
}

/// From `@@ -7,2 +9,0 @@`. A range without lines names the line before it.
fn empty_hunk(header: &str) -> Hunk {
    let offset = |word: usize| -> Option<u32> {
        let range = header.split(' ').nth(word)?.get(1..)?;
        let start: u32 = range.split(',').next()?.parse().ok()?;
        Some(if range.ends_with(",0") {
            start
        } else {
            start.saturating_sub(1)
        })
    };
    Hunk {
        old_offset: offset(1).unwrap_or(0),
        new_offset: offset(2).unwrap_or(0),
        lines: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_format_1_patch_reads_as_it_did() {
        let patch = "diff --git a/a b/a\nnew file mode 100755\n--- /dev/null\n+++ b/a\n@@ -0,0 +1,2 @@\n+diff --git a\r\n+--\n\
                     \\ No newline at end of file\n\
                     diff --git a/b b/b\nFiles a/b and b/b differ: binary, large or no longer kept\n\
                     diff --git a/c b/c\nold mode 100644\nnew mode 100600\n--- a/c\n+++ b/c\n@@ -7,2 +7 @@\n \n--- x\n";
        let diffs =
            super::diffs_from_format_1(["a", "b", "c"].map(String::from).into_iter(), patch);
        assert_eq!(kah_proto::patch_text(&diffs), patch);
    }
}
