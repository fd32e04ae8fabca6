//! Large pastes, which a client stores outside its history, under their hash, and later deletes.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::files;

const FOLDER: &str = "paste-cache";

pub struct Pastes {
    /// The client's folder, if it has one.
    source: Option<PathBuf>,
    /// The archive's folder.
    kept: PathBuf,
}

impl Pastes {
    pub fn new(source: Option<PathBuf>, archive_folder: &Path) -> Self {
        Self {
            source,
            kept: archive_folder.join(FOLDER),
        }
    }

    /// The text of the archive's copy.
    pub fn body(&self, hash: &str) -> Option<String> {
        let bytes = std::fs::read(self.kept.join(file_name(hash)?)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Copies the paste if the client has more of it than the archive, and returns whether it did.
    pub fn keep(&self, hash: &str) -> io::Result<bool> {
        let (Some(folder), Some(name)) = (&self.source, file_name(hash)) else {
            return Ok(false);
        };
        let source = folder.join(&name);
        let kept = self.kept.join(&name);
        if size(&source) <= size(&kept) {
            return Ok(false);
        }
        files::create_folder(&self.kept)?;
        files::replace(&kept, &std::fs::read(source)?)?;
        Ok(true)
    }

    /// Tries again for those that were absent or half written, and returns whether any has come.
    pub fn keep_late(&self, awaited: &BTreeSet<String>) -> io::Result<bool> {
        if awaited.is_empty() {
            return Ok(false);
        }
        let Some(Ok(entries)) = self.source.as_deref().map(Path::read_dir) else {
            return Ok(false);
        };
        let mut any_came = false;
        for entry in entries.flatten() {
            if let Some(hash) = entry.file_name().to_string_lossy().strip_suffix(".txt")
                && awaited.contains(hash)
            {
                any_came |= self.keep(hash)?;
            }
        }
        Ok(any_came)
    }
}

/// `None` for a hash that could name some other file.
fn file_name(hash: &str) -> Option<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if hash.len() > 128 || !hash.chars().all(is_plain) {
        return None;
    }
    Some(format!("{hash}.txt"))
}

/// `None` unless it is a regular file.
fn size(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    metadata.is_file().then_some(metadata.len())
}
