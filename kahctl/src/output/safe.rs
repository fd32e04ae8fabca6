//! Makes text safe to show, so that it can neither control a terminal nor hide a part of itself.

use std::borrow::Cow;

use serde::Serialize;

fn is_unsafe(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // These change the order in which text is shown.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // These are invisible.
        '\u{200b}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => character.is_control(),
    }
}

/// A quick first test: only a few bytes can start an unsafe character.
fn may_be_unsafe(text: &str) -> bool {
    // With no branch and no early exit, the compiler can test many bytes at once.
    let mut found = false;
    for byte in text.bytes() {
        found |= (byte < 0x20) & (byte != b'\n');
        found |= (byte == 0x7f) | (byte == 0xc2);
        found |= (byte == 0xe2) | (byte == 0xf3);
    }
    found
}

/// Replaces each unsafe character by a visible escape, such as `\u{1b}`.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !may_be_unsafe(text) || !text.contains(is_unsafe) {
        return text.into();
    }
    let mut cleaned = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_unsafe(character) {
            cleaned.extend(character.escape_default());
        } else {
            cleaned.push(character);
        }
    }
    cleaned.into()
}

/// JSON that is safe on a terminal too: serde leaves some control characters as they are.
pub fn json_text(value: &impl Serialize, pretty: bool) -> String {
    let json = if pretty {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    };
    let json = json.expect("reports have only string keys");
    if !json.contains(is_unsafe) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if !is_unsafe(character) {
            escaped.push(character);
            continue;
        }
        for unit in character.encode_utf16(&mut [0; 2]) {
            escaped += &format!("\\u{unit:04x}");
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_are_spelled_out() {
        assert_eq!(
            clean("a\x1b[2J\r\n\u{9b}\u{202e}한\tb\r"),
            "a\\u{1b}[2J\n\\u{9b}\\u{202e}한\tb\\r"
        );
        assert_eq!(json_text(&"\u{9b}\x1b", false), r#""\u009b\u001b""#);
    }
}
