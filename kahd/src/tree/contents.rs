//! Fetching the content that a snapshot names.

use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::git::Blobs;
use super::os::Directory;
use super::{File, Kind, Snapshot, Source, Status, Vault, names, split};

pub struct Contents<'a> {
    root: &'a Path,
    blobs: Blobs<'a>,
    vault: &'a dyn Vault,
}

impl<'a> Contents<'a> {
    pub fn new(root: &'a Path, vault: &'a dyn Vault) -> Self {
        Self {
            root,
            blobs: Blobs::new(root),
            vault,
        }
    }

    /// `None` unless the very bytes that were recorded are found. A private file's are never given.
    pub fn of(&mut self, record: &Snapshot, path: &str) -> Option<Vec<u8>> {
        let file = record.file(path)?;
        if record.is_private(path) {
            return None;
        }
        match &file.source {
            // The tree may still have it.
            Source::NotKept => read_now(&open_folder(self.root, split(path).0).ok()?, file)
                .filter(|it| file.has(it)),
            Source::Pack(pack, offset) => self
                .vault
                .get(*pack, *offset, file.size)
                .ok()
                .filter(|it| file.has(it)),
            Source::Git(id) => {
                with_recorded_line_ends(self.blobs.read(record.repository_of(path), id)?, file)
            }
        }
    }
}

impl File {
    fn has(&self, content: &[u8]) -> bool {
        Sha256::digest(content)[..] == self.sha256
    }
}

pub fn open_folder(root: &Path, folder: &str) -> io::Result<Directory> {
    Directory::open(names::under(root, folder).components().as_path())
}

pub fn status_at(root: &Path, path: &str) -> io::Result<Status> {
    let (folder, name) = split(path);
    open_folder(root, folder)?.status(name)
}

/// What the tree has for `file` now, if it is long enough. Whoever uses it as that file's content checks its hash.
pub fn read_now(folder: &Directory, file: &File) -> Option<Vec<u8>> {
    let mut content = Vec::with_capacity(file.size as usize);
    if file.kind == Kind::Link {
        content = folder.link_target(&file.name).ok()?;
    } else {
        folder
            .open_file(&file.name)
            .ok()?
            .take(file.size)
            .read_to_end(&mut content)
            .ok()?;
    }
    (file.kind == Kind::Link || content.len() as u64 == file.size).then_some(content)
}

/// The content of `file`, if that is `blob` with the same line ends or the other kind.
pub fn with_recorded_line_ends(blob: Vec<u8>, file: &File) -> Option<Vec<u8>> {
    if file.has(&blob) {
        Some(blob)
    } else {
        Some(with_other_line_ends(&blob)).filter(|content| file.has(content))
    }
}

/// Turns CRLF into LF, or in a text without any CRLF the other way round.
pub fn with_other_line_ends(content: &[u8]) -> Vec<u8> {
    let has_crlf = memchr::memmem::find(content, b"\r\n").is_some();
    let (old, new): (&[u8], &[u8]) = if has_crlf {
        (b"\r\n", b"\n")
    } else {
        (b"\n", b"\r\n")
    };
    let mut converted = Vec::with_capacity(content.len());
    for line in content.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(old) {
            Some(text) => converted.extend([text, new].into_iter().flatten()),
            None => converted.extend(line),
        }
    }
    converted
}
