//! Hashing files, and the stamps that make most of that unnecessary.
//!
//! A stamp is a hash of a file's times, size, number and mode. No program can set the change time
//! back, so a file with the same stamp has the same content. A folder with the same stamp has the
//! same names.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::Walk;
use super::select::Entry;
use crate::tree::contents::hash_in_chunks;
use crate::tree::os::Directory;
use crate::tree::{File, Kind, Source, Status, names};

/// In nanoseconds.
const SECOND: i128 = 1_000_000_000;

impl Walk<'_> {
    /// `None` if the last change is so recent that another one could get the same time.
    pub(super) fn stamp(&self, status: &Status) -> Option<u64> {
        // A whole second suggests a file system with a coarse clock, such as FAT.
        let clock_step = if status.changed % SECOND == 0 {
            2 * SECOND
        } else {
            SECOND / 50
        };
        if status.changed + clock_step >= self.started {
            return None;
        }
        let facts = (
            status.changed as u64,
            status.modified as u64,
            status.size,
            status.number,
            status.mode,
        );
        let mut hasher = DefaultHasher::new();
        facts.hash(&mut hasher);
        // Only 53 bits, so that any JSON reader keeps the number exact.
        Some(hasher.finish() >> 11)
    }

    fn is_untouched(&self, file: &File, now: &Status) -> bool {
        file.stamp.is_some() && file.stamp == self.stamp(now)
    }

    pub(super) fn are_all_untouched(&self, directory: &Directory, files: &[File]) -> bool {
        files.iter().all(|file| match directory.status(&file.name) {
            Ok(now) => self.is_untouched(file, &now),
            Err(_) => false,
        })
    }

    /// The files of the folder at `path`, in the order of `entries`.
    pub(super) fn read_files(
        &self,
        directory: &Directory,
        path: &str,
        entries: Vec<Entry>,
    ) -> io::Result<Vec<File>> {
        let known = [self.newest.folders.get(path), self.last.folders.get(path)];
        let read = |entry: Entry| {
            let mut folders = known.iter().flatten();
            let earlier = folders.find_map(|folder| folder.file(&entry.name));
            self.read_file(directory, entry, earlier).transpose()
        };
        // In parallel, because one folder may hold all of a project's large files.
        let files = entries.into_par_iter().filter_map(read);
        let mut files = files.collect::<io::Result<Vec<_>>>()?;
        files.shrink_to_fit();
        Ok(files)
    }

    /// `None` if the file has just been deleted.
    fn read_file(
        &self,
        directory: &Directory,
        entry: Entry,
        earlier: Option<&File>,
    ) -> io::Result<Option<File>> {
        let status = entry.status;
        if let Some(earlier) = earlier
            && self.is_untouched(earlier, &status)
        {
            let mut file = earlier.clone();
            file.exempt = entry.exempt;
            return Ok(Some(file));
        }
        let mut kind = status.kind;
        let sha256 = match self.hash(directory, &entry.name, &status) {
            Ok(sha256) => sha256,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                kind = Kind::Unreadable;
                Sha256::digest(format!("{} {}", status.size, status.modified)).into()
            }
            Err(error) => {
                let message = format!("{}: {error}", names::shown(&entry.name));
                return Err(io::Error::new(error.kind(), message));
            }
        };
        let source = match earlier {
            Some(earlier) if earlier.sha256 == sha256 => earlier.source.clone(),
            _ => Source::NotKept,
        };
        Ok(Some(File {
            name: entry.name,
            kind,
            mode: status.mode,
            size: status.size,
            sha256,
            stamp: self.stamp(&status),
            source,
            exempt: entry.exempt,
        }))
    }

    fn hash(&self, directory: &Directory, name: &str, status: &Status) -> io::Result<[u8; 32]> {
        if status.kind == Kind::Link {
            return Ok(Sha256::digest(directory.link_target(name)?).into());
        }
        // A file that is still growing is read only up to the size that was seen.
        let file = directory.open_file(name)?.take(status.size);
        hash_in_chunks(file, status.size, || self.workspace.check_not_stopped())
    }
}
