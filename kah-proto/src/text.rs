//! Small text helpers that both sides need.

use std::borrow::Cow;

/// `text` cut to at most `bytes` at a character boundary, with an ellipsis where something was left out.
pub fn excerpt(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
    }
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The first few items, then how many more there are.
pub fn some_of<T: AsRef<str>>(items: impl IntoIterator<Item = T>, shown: usize) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items
        .by_ref()
        .take(shown)
        .map(|item| excerpt(item.as_ref(), 300).into_owned())
        .collect();
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// Editors on Windows start UTF-8 files with a byte-order mark.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// A Markdown code block that no run of backticks in `body` can close.
pub fn fenced(info: &str, body: &str) -> String {
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{info}\n{}\n{fence}\n", body.trim_end_matches('\n'))
}

/// A Markdown quotation.
pub fn quoted(text: &str) -> String {
    let mut quotation = String::new();
    for line in text.lines() {
        quotation += if line.is_empty() { ">" } else { "> " };
        quotation += line;
        quotation += "\n";
    }
    quotation
}

/// The last `bytes` of `text` at most, from a character boundary.
pub fn tail(text: &str, bytes: usize) -> &str {
    let start = text.len().saturating_sub(bytes);
    &text[text.ceil_char_boundary(start)..]
}

/// Whether `reported` is the model `wanted`, one of its point releases, or a provider's spelling of either.
pub fn is_model(reported: &str, wanted: &str) -> bool {
    let words = |name: &str| -> Vec<String> {
        name.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let wanted = words(wanted);
    words(reported)
        .windows(wanted.len().max(1))
        .any(|run| run == wanted)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_model_is_known_in_each_spelling() {
        let is_fable = |name| super::is_model(name, "claude-fable-5");
        for name in [
            "claude-fable-5",
            "claude-fable-5-2[1m]",
            "us.anthropic.claude-fable-5-v1:0",
            "Claude-Fable-5.2@1",
        ] {
            assert!(is_fable(name), "{name}");
        }
        for name in [
            "claude-fable-50",
            "claude-fable-4-5",
            "claude-opus-5-6",
            "claude-fable",
            "",
        ] {
            assert!(!is_fable(name), "{name}");
        }
    }
}
