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
    if folder.join(".git").exists() && !folder.join("archive.jsonl").exists() {
        return Err(io::Error::other(
            "it is a Git repository, and the archive needs a folder of its own",
        ));
    }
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
    let unforgeable = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(windows)]
    let unforgeable = file.created().ok();
    format!("{} {:?} {unforgeable:?}", file.len(), file.modified().ok())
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

/// Without white space around it, or a byte-order mark.
pub fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii()
}

/// For a file none of whose lines could be read.
pub fn check_form(start: &[u8], path: &Path) -> io::Result<()> {
    match encoding_rs::Encoding::for_bom(start) {
        Some((encoding, _)) if encoding != encoding_rs::UTF_8 => Err(io::Error::other(format!(
            "{} is saved as {}; save it as UTF-8",
            path.display(),
            encoding.name()
        ))),
        _ if memchr::memchr(b'\n', start).is_none()
            && memchr::memmem::find(start, b"}\r{").is_some() =>
        {
            Err(io::Error::other(format!(
                "the lines of {} end in CR alone; save it with LF or CRLF",
                path.display()
            )))
        }
        _ => Ok(()),
    }
}
