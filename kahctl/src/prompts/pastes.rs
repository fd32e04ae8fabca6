//! Large pastes, which Claude stores beside its history under their hash and deletes after a month.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::files;

const FOLDER: &str = "paste-cache";

pub struct Pastes {
    source: PathBuf,
    kept: PathBuf,
}

/// `None` for a hash that could name some other file.
fn file(folder: &Path, hash: &str) -> Option<PathBuf> {
    let is_plain = hash.len() <= 128
        && hash
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_plain.then(|| folder.join(format!("{hash}.txt")))
}

impl Pastes {
    pub fn new(history: &Path, archive_folder: &Path) -> Self {
        Self {
            source: history.with_file_name(FOLDER),
            kept: archive_folder.join(FOLDER),
        }
    }

    pub fn body(&self, hash: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&std::fs::read(file(&self.kept, hash)?).ok()?).into_owned())
    }

    /// Copies the paste if Claude has more of it than the archive, and returns whether it did.
    pub fn keep(&self, hash: &str) -> io::Result<bool> {
        let Some((source, kept)) = file(&self.source, hash).zip(file(&self.kept, hash)) else {
            return Ok(false);
        };
        let size = |path: &Path| {
            path.metadata()
                .ok()
                .filter(|found| found.is_file())
                .map(|found| found.len())
        };
        if size(&source) <= size(&kept) {
            return Ok(false);
        }
        files::create_folder(&self.kept)?;
        files::replace(&kept, &std::fs::read(source)?).map(|()| true)
    }

    /// Tries again for those that were absent or half written, and returns whether any has come.
    pub fn keep_late(&self, awaited: &BTreeSet<String>) -> io::Result<bool> {
        let present = (!awaited.is_empty())
            .then(|| self.source.read_dir().ok())
            .flatten()
            .into_iter()
            .flatten()
            .flatten();
        let hashes = present
            .filter_map(|entry| awaited.get(entry.file_name().to_str()?.strip_suffix(".txt")?));
        hashes
            .into_iter()
            .try_fold(false, |any, hash| Ok(self.keep(hash)? || any))
    }
}
