//! The form in which texts are compared.

use unicode_normalization::UnicodeNormalization;

/// Composes the text, so that Korean from any system is the same, and puts it in lower case.
pub fn fold(text: &str) -> String {
    // Composed Korean has no case, and with ASCII it makes up most prompts.
    let is_simple = |c: char| c.is_ascii() || ('가'..='힣').contains(&c);
    if text.chars().all(is_simple) {
        return text.to_ascii_lowercase();
    }
    // Upper case comes first, so that `ς` matches `σ`, and `ß` matches `SS`.
    text.chars()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
        .collect()
}
