//! Diffs as numbered lines, with the words that changed marked.

use std::time::{Duration, Instant};

use kah_proto::{DiffLine, FileDiff, Hunk, Sign};
use serde::Serialize;

use super::{PLAIN_FILE_MODE, words};

/// After this time, the remaining lines are shown whole.
const WORD_DIFF_TIMEOUT: Duration = Duration::from_millis(200);

/// One file's diff, ready to show.
#[derive(Serialize)]
pub struct File<'a> {
    pub path: &'a str,
    /// Such as a change of mode.
    pub remarks: Vec<String>,
    pub added: usize,
    pub removed: usize,
    pub lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
pub struct Line<'a> {
    /// `+`, `-`, a space, or `@` where lines are left out.
    pub sign: char,
    /// In the old text for a removed line, else in the new.
    pub number: u32,
    /// Unchanged and changed parts in turn.
    pub parts: Vec<&'a str>,
}

/// Gives a `File` for each of `diffs`, in the same order.
pub fn lay_out(diffs: &[FileDiff]) -> Vec<File<'_>> {
    let deadline = Instant::now() + WORD_DIFF_TIMEOUT;
    let mut files = Vec::new();
    for diff in diffs {
        let mut lines: Vec<_> = diff.hunks.iter().flat_map(numbered).collect();
        for block in lines.chunk_by_mut(are_one_change) {
            if Instant::now() < deadline {
                split_at_changed_words(block);
            }
        }
        files.push(File {
            path: &diff.path,
            remarks: remarks(diff),
            added: diff.lines(Sign::Added).count(),
            removed: diff.lines(Sign::Removed).count(),
            lines,
        });
    }
    files
}

/// One change is some removed lines, then the added lines that replace them.
fn are_one_change(line: &Line, next: &Line) -> bool {
    matches!((line.sign, next.sign), ('-', '-' | '+') | ('+', '+'))
}

fn split_at_changed_words(block: &mut [Line]) {
    let removed = block.partition_point(|line| line.sign == '-');
    if removed == 0 || removed == block.len() {
        return;
    }
    // Each line is still one part.
    let texts: Vec<_> = block.iter().map(|line| line.parts[0]).collect();
    let (old, new) = texts.split_at(removed);
    let Some((old_parts, new_parts)) = words::compare(old, new) else {
        return;
    };
    let all_parts = old_parts.into_iter().chain(new_parts);
    for (line, parts) in block.iter_mut().zip(all_parts) {
        line.parts = parts;
    }
}

fn numbered(hunk: &Hunk) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    if hunk.new_offset > 0 {
        lines.push(Line {
            sign: '@',
            number: 0,
            parts: Vec::new(),
        });
    }
    let mut old_number = hunk.old_offset;
    let mut new_number = hunk.new_offset;
    for DiffLine(sign, text) in &hunk.lines {
        if *sign != Sign::Added {
            old_number = old_number.saturating_add(1);
        }
        if *sign != Sign::Removed {
            new_number = new_number.saturating_add(1);
        }
        let (sign, number) = match sign {
            Sign::Same => (' ', new_number),
            Sign::Removed => ('-', old_number),
            Sign::Added => ('+', new_number),
        };
        lines.push(Line {
            sign,
            number,
            parts: vec![text.trim_end_matches(['\r', '\n'])],
        });
    }
    lines
}

/// The changes that a reader cannot see in the lines.
fn remarks(diff: &FileDiff) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(old_path) = &diff.old_path {
        remarks.push(format!("Renamed from {old_path}"));
    }
    match (diff.old_mode, diff.new_mode) {
        (Some(old), Some(new)) if old != new => {
            remarks.push(format!("Mode {old:o} becomes {new:o}"))
        }
        (None, Some(new)) if new != PLAIN_FILE_MODE => remarks.push(format!("Mode {new:o}")),
        _ => {}
    }
    if let Some(old) = diff.lines(Sign::Removed).next()
        && let Some(new) = diff.lines(Sign::Added).next()
        && old.ends_with("\r\n") != new.ends_with("\r\n")
    {
        remarks.push("Line ends change between LF and CRLF".into());
    }
    let mut changed_lines = diff.lines(Sign::Removed).chain(diff.lines(Sign::Added));
    if changed_lines.any(|line| !line.ends_with('\n')) {
        remarks.push("No newline at end of file".into());
    }
    remarks.extend(diff.remarks.iter().cloned());
    remarks
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_are_numbered_and_changed_words_are_marked() {
        let hunks = kah_proto::hunks(
            "1\n2\n3\n4\n-- 세 번 재시도한다\n",
            "1\n2\n3\n4\n-- 다섯 차례 재시도한다\n",
            std::time::Instant::now(),
        );
        let diffs = [kah_proto::FileDiff {
            hunks,
            ..Default::default()
        }];
        let files = super::lay_out(&diffs);
        assert_eq!((files[0].added, files[0].removed), (1, 1));
        let shown: Vec<_> = files[0]
            .lines
            .iter()
            .map(|line| format!("{}{} {}", line.sign, line.number, line.parts.join("|")))
            .collect();
        assert_eq!(
            shown,
            [
                "@0 ",
                " 2 2",
                " 3 3",
                " 4 4",
                "-5 -- |세 번| 재시도한다",
                "+5 -- |다섯 차례| 재시도한다"
            ]
        );
    }
}
