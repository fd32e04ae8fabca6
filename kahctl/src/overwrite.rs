//! Replacing a file that an earlier export wrote, but none that holds anything else.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kah_proto::{Code, Refusal, Result};

use crate::output::{confirm, is_interactive};

/// A file with a line for each text that has been exported: its hash.
pub struct Exports {
    file: PathBuf,
    known: Option<HashSet<String>>,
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
        let mut new_lines = new.split_inclusive(|&byte| byte == b'\n');
        let is_kept = |line: &[u8]| new_lines.any(|new_line| new_line == line);
        if present.split_inclusive(|&byte| byte == b'\n').all(is_kept) {
            return true;
        }
        let read = || {
            std::fs::read_to_string(&self.file)
                .unwrap_or_default()
                .lines()
                .map(String::from)
                .collect()
        };
        self.known.get_or_insert_with(read).contains(&hash(present))
    }

    pub fn note(&mut self, text: &[u8]) {
        self.new_lines += &hash(text);
        self.new_lines.push('\n');
    }
}

impl Drop for Exports {
    /// If this fails, the next export only asks where it need not have.
    fn drop(&mut self) {
        let append = || {
            std::fs::File::options()
                .append(true)
                .create(true)
                .open(&self.file)?
                .write_all(self.new_lines.as_bytes())
        };
        if !self.new_lines.is_empty() {
            let _: io::Result<()> = append();
        }
    }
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
