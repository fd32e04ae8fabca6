//! A patch in colour, with the words that changed inverted.

use kah_proto::Change;

use crate::output::{BOLD, DIM, GREEN, PLAIN, RED, Text, YELLOW};
use crate::review::patch;

/// `files` says which paths the design did not plan. A pipe gets the patch as it is.
pub fn draw(patch: &str, files: &[Change], text: &mut Text) {
    if !super::is_terminal() {
        text.with_line_ends(patch);
        return;
    }
    let unplanned: std::collections::HashSet<_> =
        files.iter().filter(|file| !file.in_design).map(|file| file.path.as_str()).collect();
    for file in patch::parse(patch) {
        text.end()
            .styled(BOLD.underline(), file.path)
            .styled(GREEN, format_args!("  +{}", file.added))
            .styled(RED, format_args!(" -{}", file.removed));
        text.styled(YELLOW.bold(), if unplanned.contains(file.path) { "  not in the plan" } else { "" }).end();
        file.remarks.iter().for_each(|remark| _ = text.styled(DIM, remark).end());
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
            text.styled(DIM, format_args!("{:>5} ", line.number)).styled(style, format_args!("{} ", line.sign));
            line.parts
                .iter()
                .zip([style, style.invert()].into_iter().cycle())
                .for_each(|(part, style)| _ = text.styled(style, part));
            text.end();
        }
    }
}
