//! The diff of an implementation in format 1.

use kah_proto::{DiffLine, FileDiff, Hunk, Sign};

/// Format 1 stored only the patch. It has a part for each of `paths`, in the same order.
pub fn diffs_from_format_1(paths: impl Iterator<Item = String>, patch: &str) -> Vec<FileDiff> {
    let patch = format!("\n{patch}");
    let parts = patch.split("\ndiff --git ").skip(1);
    paths
        .zip(parts)
        .map(|(path, part)| file_from_format_1(path, part))
        .collect()
}

fn file_from_format_1(path: String, part: &str) -> FileDiff {
    let plain_file = Some(0o100644);
    let mut diff = FileDiff {
        path,
        old_mode: plain_file,
        new_mode: plain_file,
        ..FileDiff::default()
    };
    for line in part.split('\n').skip(1) {
        if !line.is_empty() {
            add_line(&mut diff, line);
        }
    }
    diff
}

fn add_line(diff: &mut FileDiff, line: &str) {
    let sign = line.get(..1).and_then(|first| first.parse::<Sign>().ok());
    let last_word = line.rsplit(' ').next().unwrap_or_default();
    let mode = u32::from_str_radix(last_word, 8).ok();
    match (diff.hunks.last_mut(), sign) {
        (Some(hunk), Some(sign)) => hunk.lines.push(DiffLine(sign, format!("{}\n", &line[1..]))),
        // "\ No newline at end of file".
        (Some(hunk), _) if line.starts_with('\\') => {
            if let Some(DiffLine(_, text)) = hunk.lines.last_mut() {
                text.pop();
            }
        }
        // The names of the two sides.
        (None, Some(_)) => {}
        _ if line.starts_with("@@ ") => diff.hunks.push(empty_hunk(line)),
        _ if line.starts_with("new file mode ") => {
            diff.old_mode = None;
            diff.new_mode = mode;
        }
        _ if line.starts_with("deleted file mode ") => {
            diff.old_mode = mode;
            diff.new_mode = None;
        }
        _ if line.starts_with("old mode ") => diff.old_mode = mode,
        _ if line.starts_with("new mode ") => diff.new_mode = mode,
        _ => diff.remarks.push(line.into()),
    }
}

/// From `@@ -7,2 +9,0 @@`. A range without lines names the line before it.
fn empty_hunk(header: &str) -> Hunk {
    let offset = |word: usize| -> Option<u32> {
        let range = header.split(' ').nth(word)?.get(1..)?;
        let start: u32 = range.split(',').next()?.parse().ok()?;
        Some(if range.ends_with(",0") {
            start
        } else {
            start.saturating_sub(1)
        })
    };
    Hunk {
        old_offset: offset(1).unwrap_or(0),
        new_offset: offset(2).unwrap_or(0),
        lines: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_format_1_patch_reads_as_it_did() {
        let patch = "diff --git a/a b/a\nnew file mode 100755\n--- /dev/null\n+++ b/a\n@@ -0,0 +1,2 @@\n+diff --git a\r\n+--\n\
                     \\ No newline at end of file\n\
                     diff --git a/b b/b\nFiles a/b and b/b differ: binary, large or no longer kept\n\
                     diff --git a/c b/c\nold mode 100644\nnew mode 100600\n--- a/c\n+++ b/c\n@@ -7,2 +7 @@\n \n--- x\n";
        let diffs =
            super::diffs_from_format_1(["a", "b", "c"].map(String::from).into_iter(), patch);
        assert_eq!(kah_proto::patch_text(&diffs), patch);
    }
}
