//! Finding the words that differ between removed lines and the lines that replace them.

use similar::{Algorithm, DiffTag};

/// With this many words on one side, the comparison would take too long.
const MAX_WORDS: usize = 3000;
/// If a smaller share of the text stays the same, showing single words does not help the reader.
const MIN_SHARE_IN_COMMON: f64 = 0.35;

/// For each line, its unchanged and changed parts in turn. The first part is unchanged, and may be empty.
pub type Parts<'a> = Vec<Vec<&'a str>>;

/// The parts of the old lines and of the new lines, or `None` if the lines are better shown whole.
pub fn compare<'a>(old_lines: &[&'a str], new_lines: &[&'a str]) -> Option<(Parts<'a>, Parts<'a>)> {
    let old = all_words(old_lines)?;
    let new = all_words(new_lines)?;
    let mut old_changed = vec![true; old.len()];
    let mut new_changed = vec![true; new.len()];
    let mut common_bytes = 0;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let words = &old[operation.old_range()];
        // A space between two changed words is part of the change.
        if operation.tag() == DiffTag::Equal && words != [" "] {
            old_changed[operation.old_range()].fill(false);
            new_changed[operation.new_range()].fill(false);
            common_bytes += bytes_in(words);
        }
    }
    let shorter_side = bytes_in(&old).min(bytes_in(&new));
    if (common_bytes as f64) < MIN_SHARE_IN_COMMON * shorter_side as f64 {
        return None;
    }
    let old_parts = split_lines(old_lines, old_changed);
    let new_parts = split_lines(new_lines, new_changed);
    Some((old_parts, new_parts))
}

fn bytes_in(words: &[&str]) -> usize {
    words.iter().map(|word| word.len()).sum()
}

/// A word is a run of letters and digits, or any other character alone.
fn words_of(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let run_end = text.find(|character: char| !character.is_alphanumeric());
        let length = run_end.unwrap_or(text.len()).max(first.len_utf8());
        let (word, rest) = text.split_at(length);
        text = rest;
        Some(word)
    })
}

/// `None` if there are too many.
fn all_words<'a>(lines: &[&'a str]) -> Option<Vec<&'a str>> {
    let words = lines.iter().flat_map(|line| words_of(line));
    let words: Vec<_> = words.take(MAX_WORDS).collect();
    if words.len() == MAX_WORDS {
        return None;
    }
    Some(words)
}

/// `changed` has an entry for each word of `lines`.
fn split_lines<'a>(lines: &[&'a str], changed: Vec<bool>) -> Parts<'a> {
    let mut changed = changed.into_iter();
    let mut all_parts = Vec::new();
    for line in lines {
        let mut parts = Vec::new();
        let mut part_is_changed = false;
        let mut start = 0;
        let mut end = 0;
        for (word, is_changed) in words_of(line).zip(&mut changed) {
            if is_changed != part_is_changed {
                parts.push(&line[start..end]);
                part_is_changed = is_changed;
                start = end;
            }
            end += word.len();
        }
        parts.push(&line[start..]);
        all_parts.push(parts);
    }
    all_parts
}
