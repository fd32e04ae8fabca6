//! The layout of a refusal, and of the list of changed paths that it can have.

use kah_proto::{Change, Refusal};

use super::{CYAN, DIM, RED, Text, YELLOW};

impl Text {
    pub fn refusal(&mut self, refusal: &Refusal) -> &mut Self {
        self.styled(RED.bold(), format_args!("error[{}]", refusal.code));
        self.line(format_args!(": {}", refusal.message));
        if let Some(changed) = &refusal.changed {
            self.changes(&changed.paths, "  (in the design)");
            if let Some(file) = &changed.all_paths {
                self.line(format_args!("  … all {} are in {file}", changed.path_count));
            }
        }
        self.styled(CYAN.bold(), "hint");
        self.line(format_args!(": {}", refusal.hint))
    }

    /// A line for each change. `design_remark` follows each path that the design names.
    pub fn changes(&mut self, changes: &[Change], design_remark: &str) -> &mut Self {
        for change in changes {
            self.styled(DIM, format_args!("  {:<8} ", change.change));
            self.plain(on_one_line(&change.path));
            if let Some(old_path) = &change.renamed_from {
                self.styled(DIM, format_args!("  (from {})", on_one_line(old_path)));
            }
            if let Some(origin) = change.origin {
                self.styled(DIM, format_args!("  ({})", origin.in_words()));
            }
            if let Some(mode) = &change.recorded_mode {
                self.styled(DIM, format_args!("  (was {mode})"));
            }
            if change.in_design {
                self.styled(YELLOW, design_remark);
            }
            self.end();
        }
        self
    }
}

/// A line break in a file's name must not look like another entry of the list.
fn on_one_line(path: &str) -> String {
    path.replace('\n', "\\n")
}
