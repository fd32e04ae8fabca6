//! A diff in colour, with the words that changed inverted.

use kah_proto::{Change, FileDiff, patch_text};

use crate::output::{BOLD, DIM, GREEN, PLAIN, RED, Text, YELLOW};
use crate::review::lines;

/// `changes` is empty, or has one for each of `diffs`. A pipe gets a patch.
pub fn draw(diffs: &[FileDiff], changes: &[Change], text: &mut Text) {
    if !super::is_terminal() {
        text.with_line_ends(&patch_text(diffs));
        return;
    }
    for (place, file) in lines::lay_out(diffs).into_iter().enumerate() {
        let change = changes.get(place);
        text.end()
            .styled(BOLD.underline(), file.path)
            .styled(GREEN, format_args!("  +{}", file.added))
            .styled(RED, format_args!(" -{}", file.removed));
        if let Some(origin) = change.and_then(|change| change.origin) {
            text.styled(DIM, format_args!("  {}", origin.in_words()));
        }
        text.styled(
            YELLOW.bold(),
            if change.is_some_and(Change::is_unplanned) {
                "  not in the plan"
            } else {
                ""
            },
        )
        .end();
        file.remarks
            .iter()
            .for_each(|remark| _ = text.styled(DIM, remark).end());
        for line in &file.lines {
            let style = match line.sign {
                '@' => {
                    text.styled(DIM, "    ⋮").end();
                    continue;
                }
                '+' => GREEN,
                '-' => RED,
                _ => PLAIN,
            };
            text.styled(DIM, format_args!("{:>5} ", line.number))
                .styled(style, format_args!("{} ", line.sign));
            line.parts
                .iter()
                .zip([style, style.invert()].into_iter().cycle())
                .for_each(|(part, style)| _ = text.styled(style, part));
            text.end();
        }
    }
}
