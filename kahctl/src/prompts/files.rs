//! Private files and folders, and reading lines.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, BufRead, Read};
use std::path::Path;

use kah_proto::files::{Access, Durability};
pub use kah_proto::files::{private, sync_parent};

pub const BUFFER_BYTES: usize = 256 << 10;
/// A longer line counts as damaged.
const LONGEST_LINE: u64 = 64 << 20;

pub fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Makes the folder private and ignored by Git, and waits for any other sync to end.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    create_folder(&folder.join("cache"))?;
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let lock = private().open(folder.join("sync.lock"))?;
    fs4::FileExt::lock(&lock)?;
    if !folder.join(".gitignore").exists() {
        replace(&folder.join(".gitignore"), b"*\n")?;
    }
    Ok(lock)
}

/// In one step, and durably. The caller holds the lock, so the draft's name is free.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    kah_proto::files::replace(path, bytes, Access::Private, Durability::New)
}

/// While this stays the same, so does the file.
pub fn stamp(file: &Metadata) -> String {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(windows)]
    let identity = file.created().ok();
    format!("{} {:?} {identity:?}", file.len(), file.modified().ok())
}

/// Reads the next line with its end into `line`, which stays empty for one that is too long. Returns the line's
/// length in the file.
pub fn read_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<u64> {
    line.clear();
    let length = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', line)? as u64;
    if length < LONGEST_LINE {
        return Ok(length);
    }
    line.clear();
    Ok(length + reader.skip_until(b'\n')? as u64)
}

/// Whether a line from [`read_line`] had its end. The last one of a file may be half written.
pub fn is_whole(raw: &[u8]) -> bool {
    raw.last().is_none_or(|&end| end == b'\n')
}

/// Whether a line from [`read_line`] has only white space. One that was too long is not blank.
pub fn is_blank(raw: &[u8]) -> bool {
    !raw.is_empty() && trimmed(raw).is_empty()
}

/// Without white space around it, or a byte-order mark.
pub fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii()
}

/// Fails if the `start` of a file shows that none of its lines could be read.
pub fn check_form(start: &[u8], path: &Path) -> io::Result<()> {
    let path = path.display();
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(start)
        && encoding != encoding_rs::UTF_8
    {
        let name = encoding.name();
        return Err(io::Error::other(format!(
            "{path} is saved as {name}; save it as UTF-8"
        )));
    }
    if memchr::memchr(b'\n', start).is_none() && memchr::memmem::find(start, b"}\r{").is_some() {
        return Err(io::Error::other(format!(
            "the lines of {path} end in CR alone; save it with LF or CRLF"
        )));
    }
    Ok(())
}
