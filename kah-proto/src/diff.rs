//! How files differ, line by line.

use std::fmt::Write;
use std::time::Instant;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 3;

named_enum! {
    Sign { Same = " ", Removed = "-", Added = "+" }
}

/// The text has its line end, unless it is a last line without one.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct DiffLine(pub Sign, pub String);

/// Changed lines with those around them.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub struct Hunk {
    /// How many lines come before the hunk, in the old text and in the new.
    pub old_offset: u32,
    pub new_offset: u32,
    pub lines: Vec<DiffLine>,
}

/// How one file differs.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(default)]
pub struct FileDiff {
    pub path: String,
    /// The earlier name of a renamed file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    /// As Git writes modes. `None` on the side that has no such file.
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    /// What the lines do not say, such as why there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    pub hunks: Vec<Hunk>,
}

/// As in Git, only LF ends a line. Past the `deadline` the diff is still right, but may not be the shortest.
pub fn hunks(old: &str, new: &str, deadline: Instant) -> Vec<Hunk> {
    let old_lines: Vec<_> = old.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new.split_inclusive('\n').collect();
    let diff = TextDiff::configure()
        .deadline(deadline)
        .diff_slices(&old_lines, &new_lines);
    let mut hunks = Vec::new();
    // The lines between two hunks are the same on both sides, so each hunk shifts all that follow it.
    let mut shift = 0;
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let mut lines = Vec::new();
        let changes = group.iter().flat_map(|step| diff.iter_changes(step));
        for change in changes {
            let sign = match change.tag() {
                ChangeTag::Equal => Sign::Same,
                ChangeTag::Delete => Sign::Removed,
                ChangeTag::Insert => Sign::Added,
            };
            lines.push(DiffLine(sign, change.value().to_owned()));
        }
        let old_offset = group[0].old_range().start as u32;
        let hunk = Hunk {
            old_offset,
            new_offset: (i64::from(old_offset) + shift) as u32,
            lines,
        };
        shift += hunk.growth();
        hunks.push(hunk);
    }
    hunks
}

impl Hunk {
    fn count(&self, sign: Sign) -> usize {
        self.lines.iter().filter(|line| line.0 == sign).count()
    }

    /// How many lines the new text gains here.
    fn growth(&self) -> i64 {
        self.count(Sign::Added) as i64 - self.count(Sign::Removed) as i64
    }

    fn write_patch(&self, patch: &mut String) {
        let range = |offset: u32, sign| match self.count(Sign::Same) + self.count(sign) {
            0 => format!("{offset},0"),
            1 => format!("{}", offset + 1),
            length => format!("{},{length}", offset + 1),
        };
        let old = range(self.old_offset, Sign::Removed);
        let new = range(self.new_offset, Sign::Added);
        let _ = writeln!(patch, "@@ -{old} +{new} @@");
        for DiffLine(sign, text) in &self.lines {
            patch.push_str(sign.name());
            patch.push_str(text);
            if !text.ends_with('\n') {
                patch.push_str("\n\\ No newline at end of file\n");
            }
        }
    }
}

impl FileDiff {
    /// The text of each line that has this sign.
    pub fn lines(&self, sign: Sign) -> impl Iterator<Item = &str> {
        let all = self.hunks.iter().flat_map(|hunk| &hunk.lines);
        all.filter(move |line| line.0 == sign)
            .map(|line| line.1.as_str())
    }

    fn write_patch(&self, patch: &mut String) -> std::fmt::Result {
        let new_name = self.path.replace('\n', "\\n");
        let old_name = self
            .old_path
            .as_ref()
            .unwrap_or(&self.path)
            .replace('\n', "\\n");
        writeln!(patch, "diff --git a/{old_name} b/{new_name}")?;
        match (self.old_mode, self.new_mode) {
            (None, Some(new)) => writeln!(patch, "new file mode {new:o}")?,
            (Some(old), None) => writeln!(patch, "deleted file mode {old:o}")?,
            (Some(old), Some(new)) if old != new => {
                writeln!(patch, "old mode {old:o}\nnew mode {new:o}")?
            }
            _ => {}
        }
        if self.old_path.is_some() {
            writeln!(patch, "rename from {old_name}\nrename to {new_name}")?;
        }
        if !self.hunks.is_empty() {
            match self.old_mode {
                Some(_) => writeln!(patch, "--- a/{old_name}")?,
                None => writeln!(patch, "--- /dev/null")?,
            }
            match self.new_mode {
                Some(_) => writeln!(patch, "+++ b/{new_name}")?,
                None => writeln!(patch, "+++ /dev/null")?,
            }
        }
        for hunk in &self.hunks {
            hunk.write_patch(patch);
        }
        // After the hunks, where `git apply` passes over them.
        for remark in &self.remarks {
            writeln!(patch, "{remark}")?;
        }
        Ok(())
    }
}

/// In the layout of `git diff`.
pub fn patch_text(files: &[FileDiff]) -> String {
    let mut patch = String::new();
    for file in files {
        file.write_patch(&mut patch)
            .expect("writing to a string cannot fail");
    }
    patch
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_has_gits_line_numbers() {
        let old: String = (1..=20).map(|number| format!("{number}\n")).collect();
        let new = format!("a\rb\n{}", old.replace("19\n20\n", "19"));
        let mode = Some(0o100644);
        let file = FileDiff {
            path: "f".into(),
            old_mode: mode,
            new_mode: mode,
            hunks: hunks(
                &old,
                &new,
                Instant::now() + std::time::Duration::from_secs(3600),
            ),
            ..Default::default()
        };
        assert_eq!(
            patch_text(&[file]),
            "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,3 +1,4 @@\n+a\rb\n 1\n 2\n 3\n\
             @@ -16,5 +17,4 @@\n 16\n 17\n 18\n-19\n-20\n+19\n\\ No newline at end of file\n"
        );
    }
}
