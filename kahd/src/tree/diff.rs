//! The changed lines of each file, or the reason why they cannot be shown.

use std::fmt::Write;
use std::time::{Duration, Instant};

use kah_proto::{Change, ChangeKind, FileDiff, hunks};

use super::contents::Contents;
use super::{File, Kind, Snapshot, names};

pub const LARGEST_DIFFED_FILE: u64 = 2 << 20;
/// Once the diff is this large, the remaining files are only named.
const LARGEST_DIFF: usize = 24 << 20;
/// New files that nobody planned, such as a folder of dependencies, get only this much of it.
const MOST_FOR_UNPLANNED_ADDITIONS: usize = 4 << 20;
/// After this time the diffs are still correct, but may be longer than they need to be.
const TIME_FOR_SHORTEST_DIFFS: Duration = Duration::from_secs(3);

/// One for each of `changes`, in the same order.
pub fn of_each(
    contents: &mut Contents,
    before: &Snapshot,
    after: &Snapshot,
    changes: &[Change],
) -> Vec<FileDiff> {
    let is_bulk = |change: &Change| {
        change.change == ChangeKind::Added && (!change.in_design || change.origin.is_some())
    };
    // The room is limited, so the files that matter most to a reviewer come first.
    let mut by_urgency: Vec<_> = changes.iter().enumerate().collect();
    by_urgency.sort_by_cached_key(|(_, change)| {
        let size = after
            .file(&change.path)
            .or(before.file(&change.path))
            .map_or(0, |file| file.size);
        (
            is_bulk(change),
            !change.in_design,
            change.origin.is_some(),
            change.change == ChangeKind::Added,
            size,
        )
    });

    let mut diffs = vec![FileDiff::default(); changes.len()];
    let deadline = Instant::now() + TIME_FOR_SHORTEST_DIFFS;
    let mut bytes = 0;
    let mut bulk_bytes = 0;
    for (place, change) in by_urgency {
        let has_room = bytes < LARGEST_DIFF && bulk_bytes < MOST_FOR_UNPLANNED_ADDITIONS;
        let diff = of_one(contents, before, after, change, has_room, deadline);
        let size: usize = diff
            .hunks
            .iter()
            .flat_map(|hunk| &hunk.lines)
            .map(|line| line.1.len() + 1)
            .sum();
        bytes += size;
        if is_bulk(change) {
            bulk_bytes += size;
        }
        diffs[place] = diff;
    }
    diffs
}

fn of_one(
    contents: &mut Contents,
    before: &Snapshot,
    after: &Snapshot,
    change: &Change,
    has_room: bool,
    deadline: Instant,
) -> FileDiff {
    let old_path = change.renamed_from.as_ref().unwrap_or(&change.path);
    let mut diff = FileDiff {
        path: names::shown(&change.path),
        old_path: change.renamed_from.as_deref().map(names::shown),
        ..FileDiff::default()
    };
    if let Some(remark) = remark_in_place_of_diff(before, after, change) {
        diff.remarks.push(remark);
        return diff;
    }
    // If a nested repository loses its `.git`, its files count as added although they were there.
    let nothing = Snapshot::default();
    let before = if change.change == ChangeKind::Added {
        &nothing
    } else {
        before
    };
    diff.old_mode = before.file(old_path).map(git_mode);
    diff.new_mode = after.file(&change.path).map(git_mode);
    if before.sha256(old_path) == after.sha256(&change.path) {
        return diff;
    }
    if !has_room {
        diff.remarks
            .push("Not shown: the diff is too large already".into());
        return diff;
    }
    let texts = text_of(contents, before, old_path)
        .and_then(|old| Ok((old, text_of(contents, after, &change.path)?)));
    match texts {
        Ok((old, new)) => {
            diff.hunks = hunks(&old.text, &new.text, deadline);
            diff.remarks
                .extend(old.remark.map(|remark| format!("The old text {remark}")));
            diff.remarks
                .extend(new.remark.map(|remark| format!("The new text {remark}")));
        }
        Err(reason) => diff.remarks.push(format!("Not shown: {reason}")),
    }
    diff
}

/// What to say of a change whose content must not or cannot be shown.
fn remark_in_place_of_diff(before: &Snapshot, after: &Snapshot, change: &Change) -> Option<String> {
    if change.change == ChangeKind::Ignored {
        return Some("Not shown: Git ignores it, so it will not be committed".into());
    }
    if after.is_private(&change.path) {
        let remark = "Not shown: Git ignored it before the work began, so it may hold secrets";
        return Some(remark.into());
    }
    let old = before.head_at(&change.path);
    let new = after.head_at(&change.path);
    if old.is_none() && new.is_none() {
        return None;
    }
    let old = old.unwrap_or("none");
    let new = new.unwrap_or("none");
    Some(format!(
        "A repository of its own. Its commit was {old}, and is {new}"
    ))
}

/// The mode as a patch of Git's writes it.
fn git_mode(file: &File) -> u32 {
    if file.kind == Kind::Link {
        0o120000
    } else {
        0o100000 | file.mode
    }
}

#[derive(Default)]
struct Decoded {
    text: String,
    /// Set unless the text is the file's very bytes.
    remark: Option<&'static str>,
}

/// An absent file is empty. The error says why the file cannot be shown.
fn text_of(
    contents: &mut Contents,
    snapshot: &Snapshot,
    path: &str,
) -> Result<Decoded, &'static str> {
    let Some(file) = snapshot.file(path) else {
        return Ok(Decoded::default());
    };
    if file.kind == Kind::Unreadable {
        return Err("kah has no permission to read it");
    }
    if file.size > LARGEST_DIFFED_FILE {
        return Err("it is over 2 MiB");
    }
    let content = contents
        .of(snapshot, path)
        .ok_or("its content was past `max_record_mib`, or Git has lost it")?;
    if content.starts_with(b"\xff\xfe") || content.starts_with(b"\xfe\xff") {
        // The byte-order mark chooses the encoding.
        if let (text, _, false) = encoding_rs::UTF_16LE.decode(&content) {
            return Ok(Decoded {
                text: text.into_owned(),
                remark: Some("is UTF-16"),
            });
        }
    }
    if content.contains(&0) {
        return Err("it is binary");
    }
    Ok(match String::from_utf8(content) {
        Ok(text) => Decoded { text, remark: None },
        Err(error) => Decoded {
            text: with_escapes(error.as_bytes()),
            remark: Some("is not UTF-8, so its other bytes are written as \\xNN"),
        },
    })
}

/// Different bytes give different text, which a replacement character would not.
fn with_escapes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    text
}
