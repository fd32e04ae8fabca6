//! Replacing a file that an earlier export wrote, but none that holds anything else.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kah_proto::{Code, Refusal, Result};

use crate::output::{confirm, is_interactive};

/// A file with a line for each text that has been exported: its hash.
pub struct Exports {
    file: PathBuf,
    /// The hashes in the file, read when they are first needed.
    known: Option<HashSet<String>>,
    /// Appended to the file when this is dropped.
    new_lines: String,
}

fn hash(text: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(text))
}

impl Exports {
    pub fn noted_in(file: PathBuf) -> Self {
        Self {
            file,
            known: None,
            new_lines: String::new(),
        }
    }

    /// Whether nothing but an export's text is lost if `new` takes the place of `present`.
    pub fn may_replace(&mut self, present: &[u8], new: &[u8]) -> bool {
        if keeps_every_line(present, new) {
            return true;
        }
        let known = self.known.get_or_insert_with(|| read_hashes(&self.file));
        known.contains(&hash(present))
    }

    /// Remembers that `text` was exported.
    pub fn note(&mut self, text: &[u8]) {
        self.new_lines += &hash(text);
        self.new_lines.push('\n');
    }

    fn save(&self) -> io::Result<()> {
        let mut file = std::fs::File::options()
            .append(true)
            .create(true)
            .open(&self.file)?;
        file.write_all(self.new_lines.as_bytes())
    }
}

impl Drop for Exports {
    fn drop(&mut self) {
        if !self.new_lines.is_empty() {
            // If this fails, the next export only asks a needless question.
            let _ = self.save();
        }
    }
}

/// Whether `new` has all the lines of `present`, in the same order.
fn keeps_every_line(present: &[u8], new: &[u8]) -> bool {
    let is_line_end = |byte: &u8| *byte == b'\n';
    let mut new_lines = new.split_inclusive(is_line_end);
    for line in present.split_inclusive(is_line_end) {
        if !new_lines.any(|new_line| new_line == line) {
            return false;
        }
    }
    true
}

fn read_hashes(file: &Path) -> HashSet<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    text.lines().map(String::from).collect()
}

/// For a file that holds something that kah did not write there.
pub fn ask_to_replace(path: &Path) -> Result<()> {
    if is_interactive() {
        confirm(&format!(
            "{} has text that kah did not write. Replace it?",
            path.display()
        ))
    } else {
        Err(refusal(path))
    }
}

pub fn refusal(path: &Path) -> Refusal {
    Refusal::new(
        Code::Io,
        format!(
            "{} has text that kah did not write, so it was left as it is.",
            path.display()
        ),
        "Move it away, or pass --force to replace it.",
    )
}
