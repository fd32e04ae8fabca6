//! Diffs as numbered lines, with the words that changed marked.

use std::time::{Duration, Instant};

use kah_proto::{DiffLine, FileDiff, Hunk, Sign};
use serde::Serialize;
use similar::{Algorithm, DiffTag};

/// Past any of these, lines are marked whole.
const MOST_WORDS: usize = 3000;
const TIME_FOR_WORDS: Duration = Duration::from_millis(200);
/// Where less than this is in common, marks on words are noise.
const LEAST_IN_COMMON: f64 = 0.35;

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

pub fn lay_out(diffs: &[FileDiff]) -> Vec<File<'_>> {
    let deadline = Instant::now() + TIME_FOR_WORDS;
    let mut files = Vec::new();
    for diff in diffs {
        let mut lines: Vec<_> = diff.hunks.iter().flat_map(numbered).collect();
        let belong_together = |line: &Line, next: &Line| {
            matches!((line.sign, next.sign), ('-', '-' | '+') | ('+', '+'))
        };
        for run in lines.chunk_by_mut(belong_together) {
            let (old, new) = run.split_at_mut(run.partition_point(|line| line.sign == '-'));
            if !old.is_empty() && !new.is_empty() && Instant::now() < deadline {
                mark_words([old, new]);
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
        old_number = old_number.saturating_add(u32::from(*sign != Sign::Added));
        new_number = new_number.saturating_add(u32::from(*sign != Sign::Removed));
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

/// With all that would not show in the lines.
fn remarks(diff: &FileDiff) -> Vec<String> {
    const PLAIN_FILE: u32 = 0o100644;
    let mut remarks = Vec::new();
    if let Some(old_path) = &diff.old_path {
        remarks.push(format!("Renamed from {old_path}"));
    }
    match (diff.old_mode, diff.new_mode) {
        (Some(old), Some(new)) if old != new => {
            remarks.push(format!("Mode {old:o} becomes {new:o}"))
        }
        (None, Some(new)) if new != PLAIN_FILE => remarks.push(format!("Mode {new:o}")),
        _ => {}
    }
    let has_crlf = |sign| diff.lines(sign).next().map(|line| line.ends_with("\r\n"));
    if has_crlf(Sign::Removed)
        .zip(has_crlf(Sign::Added))
        .is_some_and(|(old, new)| old != new)
    {
        remarks.push("Line ends change between LF and CRLF".into());
    }
    if [Sign::Removed, Sign::Added]
        .into_iter()
        .any(|sign| diff.lines(sign).any(|line| !line.ends_with('\n')))
    {
        remarks.push("No newline at end of file".into());
    }
    remarks.extend(diff.remarks.iter().cloned());
    remarks
}

/// Runs of letters and digits, and each other character alone.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?.len_utf8();
        let word;
        (word, text) = text.split_at(
            text.find(|c: char| !c.is_alphanumeric())
                .unwrap_or(text.len())
                .max(first),
        );
        Some(word)
    })
}

fn mark_words(sides: [&mut [Line]; 2]) {
    let [old, new] = [0, 1].map(|side| {
        Vec::from_iter(
            sides[side]
                .iter()
                .flat_map(|line| words(line.parts[0]))
                .take(MOST_WORDS),
        )
    });
    if old.len().max(new.len()) == MOST_WORDS {
        return;
    }
    let (mut changed, mut common) = ([vec![true; old.len()], vec![true; new.len()]], 0);
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        // A space between two changed words is part of the change.
        if operation.tag() == DiffTag::Equal && old[operation.old_range()] != [" "] {
            changed[0][operation.old_range()].fill(false);
            changed[1][operation.new_range()].fill(false);
            common += old[operation.old_range()].concat().len();
        }
    }
    if (common as f64) < LEAST_IN_COMMON * old.concat().len().min(new.concat().len()) as f64 {
        return;
    }
    for (lines, changed) in sides.into_iter().zip(changed) {
        let mut changed = changed.into_iter();
        for line in lines {
            let (text, mut start, mut end) = (std::mem::take(&mut line.parts)[0], 0, 0);
            for (word, is_changed) in words(text).zip(&mut changed) {
                if is_changed == (line.parts.len() % 2 == 0) {
                    line.parts
                        .push(&text[std::mem::replace(&mut start, end)..end]);
                }
                end += word.len();
            }
            line.parts.push(&text[start..]);
        }
    }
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
