//! Fetching the content that a snapshot names.

use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::git::Blobs;
use super::os::Directory;
use super::{File, Kind, Snapshot, Source, Status, Vault, names, split};

const CHUNK_BYTES: u64 = 1 << 18;

/// Reads content from wherever its [`Source`] says it is, and checks its hash.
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
            // The tree may still have the same content.
            Source::NotKept => {
                let (folder, _) = split(path);
                let directory = Directory::below(self.root, folder).ok()?;
                let content = read_now(&directory, file)?;
                file.has(&content).then_some(content)
            }
            Source::Pack(pack, offset) => {
                let content = self.vault.get(*pack, *offset, file.size).ok()?;
                file.has(&content).then_some(content)
            }
            Source::Git(id) => {
                let blob = self.blobs.read(record.repository_of(path), id)?;
                with_recorded_line_ends(blob, file)
            }
        }
    }
}

impl File {
    fn has(&self, content: &[u8]) -> bool {
        Sha256::digest(content)[..] == self.sha256
    }
}

impl Directory {
    /// Opens the project's `folder`. It must not be a link.
    pub fn below(root: &Path, folder: &str) -> io::Result<Self> {
        // This drops a `/` at the end, with which the system would follow a link.
        Self::open(names::under(root, folder).components().as_path())
    }
}

pub fn status_at(root: &Path, path: &str) -> io::Result<Status> {
    let (folder, name) = split(path);
    Directory::below(root, folder)?.status(name)
}

/// The SHA-256 of `content`, in little memory. An error from `go_on` stops the reading.
pub fn hash_in_chunks(
    mut content: impl Read,
    expected_size: u64,
    go_on: impl Fn() -> io::Result<()>,
) -> io::Result<[u8; 32]> {
    let mut chunk = Vec::with_capacity(expected_size.min(CHUNK_BYTES) as usize);
    let mut hasher = Sha256::new();
    while content.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        go_on()?;
        hasher.update(&chunk);
        chunk.clear();
    }
    Ok(hasher.finalize().into())
}

/// What the tree has for `file` now, unless it has become shorter. It may have changed since the
/// scan, so its hash must be checked before it is used as the recorded content.
pub fn read_now(folder: &Directory, file: &File) -> Option<Vec<u8>> {
    if file.kind == Kind::Link {
        return folder.link_target(&file.name).ok();
    }
    let opened = folder.open_file(&file.name).ok()?;
    let mut content = Vec::with_capacity(file.size as usize);
    opened.take(file.size).read_to_end(&mut content).ok()?;
    (content.len() as u64 == file.size).then_some(content)
}

/// The content of `file`, made from its `blob`. Git may have converted the line ends.
pub fn with_recorded_line_ends(blob: Vec<u8>, file: &File) -> Option<Vec<u8>> {
    if file.has(&blob) {
        return Some(blob);
    }
    let converted = with_other_line_ends(&blob);
    file.has(&converted).then_some(converted)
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
