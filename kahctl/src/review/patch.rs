//! A patch as files and lines, with the words that changed marked.

use std::time::{Duration, Instant};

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
    pub remarks: Vec<&'a str>,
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

pub fn parse(patch: &str) -> Vec<File<'_>> {
    let (mut files, mut numbers) = (Vec::<File>::new(), None::<[u32; 2]>);
    let mut last_removed = "";
    // As the differ does, which ends a line at a lone CR too.
    for whole in similar::DiffableStr::tokenize_lines(patch) {
        let line = whole.trim_end_matches(['\r', '\n']);
        if let Some(names) = line.strip_prefix("diff --git a/") {
            let path = &names[..names.floor_char_boundary(names.len().saturating_sub(" b/".len()) / 2)];
            files.push(File { path, remarks: Vec::new(), added: 0, removed: 0, lines: Vec::new() });
            numbers = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        if line.starts_with('+')
            && numbers.is_some()
            && !last_removed.is_empty()
            && last_removed.ends_with("\r\n") != whole.ends_with("\r\n")
        {
            file.remarks.push("Line ends change between LF and CRLF");
        }
        last_removed = if line.starts_with('-') { whole } else { "" };
        let mut push = |sign, number: &mut u32| {
            file.lines.push(Line { sign, number: *number, parts: vec![&line[1..]] });
            *number = number.saturating_add(1);
        };
        match (line.as_bytes().first(), &mut numbers) {
            (Some(b'@'), _) => {
                let start = |word: usize| line.split(' ').nth(word)?.get(1..)?.split(',').next()?.parse().ok();
                let starts = [1, 2].map(|word| start(word).unwrap_or(1));
                file.lines.extend((starts[1] > 1).then(|| Line { sign: '@', number: 0, parts: Vec::new() }));
                numbers = Some(starts);
            }
            (Some(b'-'), Some([old, _])) => push('-', old),
            (Some(b'+'), Some([_, new])) => push('+', new),
            (Some(b' '), Some([old, new])) => {
                push(' ', new);
                *old = old.saturating_add(1);
            }
            (Some(b'-' | b'+') | None, _) => {}
            _ if line.ends_with("file mode 100644") => {}
            _ => file.remarks.push(line.trim_start_matches("\\ ")),
        }
    }
    let deadline = Instant::now() + TIME_FOR_WORDS;
    for file in &mut files {
        file.remarks.dedup();
        for run in file.lines.chunk_by_mut(|line, next| matches!((line.sign, next.sign), ('-', '-' | '+') | ('+', '+')))
        {
            let (old, new) = run.split_at_mut(run.partition_point(|line| line.sign == '-'));
            let added = new.iter().filter(|line| line.sign == '+').count();
            (file.removed, file.added) = (file.removed + old.len(), file.added + added);
            if !old.is_empty() && added > 0 && Instant::now() < deadline {
                mark_words([old, new]);
            }
        }
    }
    files
}

/// Runs of letters and digits, and each other character alone.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?.len_utf8();
        let word;
        (word, text) = text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()).max(first));
        Some(word)
    })
}

fn mark_words(sides: [&mut [Line]; 2]) {
    let [old, new] =
        [0, 1].map(|side| Vec::from_iter(sides[side].iter().flat_map(|line| words(line.parts[0])).take(MOST_WORDS)));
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
                    line.parts.push(&text[std::mem::replace(&mut start, end)..end]);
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
    fn changed_words_are_marked_and_content_cannot_pass_for_a_header() {
        let files = super::parse(
            "diff --git a/한 b/x b/한 b/x\n--- a\n+++ b\n@@ -7,2 +9,2 @@\n diff --git a/y b/y\n--- 세 번 재시도한다\n+-- 다섯 차례 재시도한다\n",
        );
        assert_eq!((files.len(), files[0].path, files[0].added, files[0].removed), (1, "한 b/x", 1, 1));
        let shown: Vec<_> = files[0]
            .lines
            .iter()
            .map(|line| format!("{}{} {}", line.sign, line.number, line.parts.join("|")))
            .collect();
        assert_eq!(
            shown,
            ["@0 ", " 9 diff --git a/y b/y", "-8 -- |세 번| 재시도한다", "+10 -- |다섯 차례| 재시도한다"]
        );
    }
}
