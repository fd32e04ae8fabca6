//! The notes in `KAH_HOME/undo`, with which `deinit` gets back the exact bytes from before `init`.

use std::path::{Path, PathBuf};

use kah_proto::home::Home;
use kah_proto::sha256_hex;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// How to take back one edit. It holds for as long as nobody else has changed the file.
#[derive(Serialize, Deserialize)]
pub struct Undo {
    format: u32,
    written_sha256: String,
    /// The bytes from `start` to `end` stand where `replaced` stood.
    start: usize,
    end: usize,
    /// `None` if there was no file.
    replaced: Option<String>,
}

/// A file as it was before an edit.
pub enum Original {
    Missing,
    Text(String),
}

impl Undo {
    /// `original` is `None` if there was no file.
    pub fn new(original: Option<&str>, written: &str) -> Self {
        let old = original.unwrap_or_default();
        let start = equal_bytes(old.chars(), written.chars());
        let tail = equal_bytes(old[start..].chars().rev(), written[start..].chars().rev());
        Self {
            format: FORMAT,
            written_sha256: sha256_hex(written),
            start,
            end: written.len() - tail,
            replaced: original.map(|old| old[start..old.len() - tail].to_owned()),
        }
    }

    /// Where the note is kept. One file can have several edits, which `key` tells apart.
    pub fn path(home: &Home, edited: &Path, key: &str) -> PathBuf {
        let hash = sha256_hex([edited.as_os_str().as_encoded_bytes(), key.as_bytes()].concat());
        let name = format!("{}.json", &hash[..16]);
        home.folder().join("undo").join(name)
    }

    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    /// `None` if `text` is no longer what was written.
    pub fn original(&self, text: &str) -> Option<Original> {
        if self.written_sha256 != sha256_hex(text) {
            return None;
        }
        let head = text.get(..self.start)?;
        let tail = text.get(self.end..)?;
        Some(match &self.replaced {
            Some(middle) => Original::Text([head, middle, tail].concat()),
            None => Original::Missing,
        })
    }
}

/// How many bytes two texts share before their first difference.
fn equal_bytes(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
    old.zip(new)
        .take_while(|(old, new)| old == new)
        .map(|(old, _)| old.len_utf8())
        .sum()
}
