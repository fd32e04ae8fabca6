//! Breaking styled text into lines.

use anstyle::Style;
use unicode_width::UnicodeWidthChar;

/// A piece of text that has one style.
pub struct Span {
    pub style: Style,
    pub text: String,
}

/// The text of all `spans`, without their styles.
pub fn joined(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

/// Breaks `spans` into lines of at most `width` columns. No line ends with a space.
pub fn lines(spans: &[Span], width: usize) -> Vec<Vec<Span>> {
    let all = joined(spans);
    let mut lines = Vec::new();
    // `start` is a position in `all`. It lies in `spans[index]`, which begins at `span_start`.
    let mut start = 0;
    let mut index = 0;
    let mut span_start = 0;
    for line_end in line_ends(&all, width) {
        let visible = all[start..line_end].trim_end_matches(' ');
        let visible_end = start + visible.len();
        let mut line = Vec::new();
        while start < line_end {
            let span = &spans[index];
            let span_end = span_start + span.text.len();
            let end = span_end.min(line_end);
            if start < visible_end {
                line.push(Span {
                    style: span.style,
                    text: all[start..end.min(visible_end)].to_owned(),
                });
            }
            if end == span_end {
                index += 1;
                span_start = span_end;
            }
            start = end;
        }
        lines.push(line);
    }
    lines
}

/// Where in `text` each line ends: after a space, or inside a word that is wider than a line.
fn line_ends(text: &str, width: usize) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut used = 0;
    // The position after the line's last space, and the columns used up to there.
    let mut last_space = None;
    for (position, character) in text.char_indices() {
        let columns = character.width().unwrap_or(0);
        if used + columns > width && character != ' ' {
            let (end, line_width) = last_space.take().unwrap_or((position, used));
            ends.push(end);
            used -= line_width;
        }
        used += columns;
        if character == ' ' {
            last_space = Some((position + 1, used));
        }
    }
    if !text.is_empty() {
        ends.push(text.len());
    }
    ends
}
