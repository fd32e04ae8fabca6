//! Fitting the parts into the terminal's width.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::output::{DIM, Text, clean};

const SEPARATOR: &str = " · ";
/// Claude indents the line, and keeps as much free at its end.
const MARGINS: usize = 4;

/// The first to go comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Detail,
    Useful,
    Important,
    Vital,
}

pub struct Part {
    rank: Rank,
    style: Style,
    text: String,
}

impl Part {
    pub fn new(rank: Rank, style: Style, text: impl AsRef<str>) -> Self {
        let text = kah_proto::text::excerpt(text.as_ref(), 300);
        Self {
            rank,
            style,
            text: clean(&text).replace(['\n', '\t'], " "),
        }
    }
}

pub fn line(mut parts: Vec<Part>) -> String {
    let columns = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.trim().parse::<usize>().ok());
    let room = columns
        .filter(|&columns| columns > 0)
        .map_or(usize::MAX, |columns| columns.saturating_sub(MARGINS).max(1));
    let width = |parts: &[Part]| {
        parts
            .iter()
            .map(|part| part.text.width() + SEPARATOR.width())
            .sum::<usize>()
            .saturating_sub(SEPARATOR.width())
    };
    while width(&parts) > room {
        match &mut parts[..] {
            [only] => drop(only.text.pop()),
            _ => drop(
                parts.remove(
                    (0..parts.len())
                        .rev()
                        .min_by_key(|&index| parts[index].rank)
                        .unwrap_or(0),
                ),
            ),
        }
    }
    let mut text = Text::default();
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            text.styled(DIM, SEPARATOR);
        }
        text.styled(part.style, &part.text);
    }
    text.plain(if parts.is_empty() { "" } else { "\n" });
    // Claude reads it from a pipe, and shows the colours.
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        text.unstyled()
    } else {
        text.with_styles().into()
    }
}
