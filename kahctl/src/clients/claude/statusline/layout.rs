//! Fitting the parts into the terminal's width.

use anstyle::Style;
use kah_proto::text::excerpt;
use unicode_width::UnicodeWidthStr;

use crate::output::{DIM, Text, clean};

const SEPARATOR: &str = " · ";
/// Claude indents the line, and keeps as much free at its end.
const MARGINS: usize = 4;
const PART_BYTES: usize = 300;

/// How much a part matters. In a narrow terminal, the lowest rank is left out first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Detail,
    Useful,
    Important,
    Vital,
}

/// A few words between two separators.
pub struct Part {
    rank: Rank,
    style: Style,
    text: String,
}

impl Part {
    pub fn new(rank: Rank, style: Style, text: impl AsRef<str>) -> Self {
        let text = excerpt(text.as_ref(), PART_BYTES);
        Self {
            rank,
            style,
            text: clean(&text).replace(['\n', '\t'], " "),
        }
    }
}

/// The line with its end, or nothing if there are no parts.
pub fn line(mut parts: Vec<Part>) -> String {
    if let Some(room) = room() {
        shorten(&mut parts, room);
    }
    let mut text = Text::default();
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            text.styled(DIM, SEPARATOR);
        }
        text.styled(part.style, &part.text);
    }
    if !parts.is_empty() {
        text.plain("\n");
    }
    // The output is a pipe, but Claude shows its colours.
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        text.unstyled()
    } else {
        text.with_styles().into()
    }
}

/// How many columns the line may take, if that is known.
fn room() -> Option<usize> {
    let columns: usize = std::env::var("COLUMNS").ok()?.trim().parse().ok()?;
    if columns == 0 {
        return None;
    }
    Some(columns.saturating_sub(MARGINS).max(1))
}

fn width(parts: &[Part]) -> usize {
    let texts: usize = parts.iter().map(|part| part.text.width()).sum();
    texts + parts.len().saturating_sub(1) * SEPARATOR.width()
}

/// Leaves out parts, from the right among those of equal rank. The last one that remains is cut.
fn shorten(parts: &mut Vec<Part>, room: usize) {
    while width(parts) > room {
        if let [only] = &mut parts[..] {
            only.text.pop();
        } else if let Some(least) = (0..parts.len()).rev().min_by_key(|&i| parts[i].rank) {
            parts.remove(least);
        }
    }
}
