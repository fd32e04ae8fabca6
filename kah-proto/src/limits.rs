//! The stated limits, and the checks that refuse input past them.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::{Code, Refusal, Result};

const MIB: usize = 1 << 20;

/// One message, report or design section.
pub const TEXT_BYTES: usize = 8 * MIB;
pub const ATTACHMENT_BYTES: u64 = 64 * MIB as u64;
pub const ATTACHMENTS: usize = 32;
pub const SLOT_CHARS: usize = 64;
pub const TITLE_CHARS: usize = 200;
pub const CRITERIA: usize = 200;
/// In one call of `submit_design`.
pub const EDITS: usize = 200;
/// A question for the user, and each of the answers that it offers.
pub const QUESTION_CHARS: usize = 2000;
pub const OPTION_CHARS: usize = 300;
pub const OPTIONS: usize = 10;
/// What a hook adds to a model's request. Clients cut a longer text, or put it in a file.
pub const HOOK_TEXT_BYTES: usize = 9500;
/// How much of the end of a check's output is kept.
pub const CHECK_OUTPUT_BYTES: usize = 64 << 10;
pub const UNREAD_MESSAGES: usize = 100_000;
/// In one slot.
pub const AGENTS_WITH_UNREAD: usize = 64;
/// Longer message text is delivered as an attachment.
pub const INLINE_CHARS: usize = 10_000;
/// Clients cut longer tool results.
pub const RESULT_BYTES: usize = 32_768;
pub const BATCH_MESSAGES: u32 = 1000;
pub const WAIT_MS: u64 = 600_000;
/// Room for a design whose seven sections are all at their limit.
pub const FRAME_BYTES: usize = 64 * MIB;
/// A client keeps at most this many sends unanswered, and the daemon remembers as many to recognise repeats.
pub const SENDS_IN_FLIGHT: usize = 16;

pub fn check_text(name: &str, text: &str) -> Result<()> {
    if text.len() <= TEXT_BYTES {
        return Ok(());
    }
    Err(text_too_large(name))
}

pub fn text_too_large(name: &str) -> Refusal {
    Refusal::new(
        Code::TooLarge,
        format!("`{name}` is over the limit of 8 MiB for a message or design section."),
        "Shorten it, or put the bulk in a file and refer to that.",
    )
}

/// Checks a slot name and composes it, so that Korean typed on macOS and on Linux names the same slot.
pub fn slot_name(name: &str) -> Result<String> {
    let hint = "A slot name has 1 to 64 letters, digits, `-` or `_`.";
    let composed: String = name.nfc().take(SLOT_CHARS + 1).collect();
    if composed.chars().count() > SLOT_CHARS {
        return Err(Refusal::new(
            Code::TooLarge,
            "The slot name is over the limit of 64 characters.",
            hint,
        ));
    }
    let allowed = |c: char| c.is_alphanumeric() || is_combining_mark(c) || c == '-' || c == '_';
    if composed.is_empty() || !composed.chars().all(allowed) {
        return Err(Refusal::invalid(
            format!("{composed:?} is not a slot name."),
            hint,
        ));
    }
    Ok(composed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slot_names_take_any_script_in_either_normal_form() {
        assert_eq!(slot_name("\u{1112}\u{1161}\u{11ab}-1_").unwrap(), "한-1_");
        assert!(slot_name("हिन्दी").is_ok());
        assert!(slot_name(&"가".repeat(64)).is_ok());
        assert_eq!(
            slot_name(&"가".repeat(65)).unwrap_err().code,
            Code::TooLarge
        );
        for bad in ["", "..", "a/b", "a b", "a\n"] {
            assert_eq!(slot_name(bad).unwrap_err().code, Code::InvalidInput);
        }
    }
}
