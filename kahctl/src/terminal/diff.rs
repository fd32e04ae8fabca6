//! A diff in colour, with the words that changed inverted.

use kah_proto::{Change, FileDiff, patch_text};

use crate::output::{BOLD, DIM, GREEN, PLAIN, RED, Text, YELLOW, is_terminal};
use crate::review::lines::{self, File, Line};

/// `changes` is empty, or has one for each of `diffs`. A pipe gets a patch.
pub fn draw(diffs: &[FileDiff], changes: &[Change], text: &mut Text) {
    if !is_terminal() {
        text.with_line_ends(&patch_text(diffs));
        return;
    }
    for (index, file) in lines::lay_out(diffs).iter().enumerate() {
        draw_heading(file, changes.get(index), text);
        for line in &file.lines {
            draw_line(line, text);
        }
    }
}

fn draw_heading(file: &File, change: Option<&Change>, text: &mut Text) {
    text.end();
    text.styled(BOLD.underline(), file.path);
    text.styled(GREEN, format_args!("  +{}", file.added));
    text.styled(RED, format_args!(" -{}", file.removed));
    if let Some(change) = change {
        if let Some(origin) = change.origin {
            text.styled(DIM, format_args!("  {}", origin.in_words()));
        }
        if change.is_unplanned() {
            text.styled(YELLOW.bold(), "  not in the plan");
        }
    }
    text.end();
    for remark in &file.remarks {
        text.styled_line(DIM, remark);
    }
}

fn draw_line(line: &Line, text: &mut Text) {
    let style = match line.sign {
        '@' => {
            text.styled_line(DIM, "    ⋮");
            return;
        }
        '+' => GREEN,
        '-' => RED,
        _ => PLAIN,
    };
    text.styled(DIM, format_args!("{:>5} ", line.number));
    text.styled(style, format_args!("{} ", line.sign));
    for (index, part) in line.parts.iter().enumerate() {
        let is_changed = index % 2 == 1;
        if is_changed {
            text.styled(style.invert(), part);
        } else {
            text.styled(style, part);
        }
    }
    text.end();
}
