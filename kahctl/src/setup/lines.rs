//! Keeping the lines of a file that an edit does not change.

use similar::{Algorithm, DiffTag};

/// Applies to `original` the change from `before` to `after`, where `before` is `original` as some library writes it
/// out: with the same number of lines, but perhaps other line ends or another order.
pub fn carry_over(original: &str, before: &str, after: &str) -> String {
    let before = before.replace("\r\n", "\n");
    let after = after.replace("\r\n", "\n");
    let kept = lines(original);
    let old = lines(&before);
    let new = lines(&after);
    let line_end = if original.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut text = String::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let part = if operation.tag() == DiffTag::Equal && kept.len() == old.len() {
            kept[operation.old_range()].concat()
        } else {
            new[operation.new_range()].concat().replace('\n', line_end)
        };
        // The original's last line may have had no end.
        if !text.is_empty() && !text.ends_with('\n') && !part.is_empty() {
            text += line_end;
        }
        text += &part;
    }
    text
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}
