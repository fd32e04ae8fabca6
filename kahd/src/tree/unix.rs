//! The scan's view of a folder on Unix.
//!
//! The scan looks at every file, so each look is one system call on the open folder. `Confined`
//! would open each folder of the path, and check each file that it opens.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};

use super::{Kind, Status, names};

const READ: OFlags = OFlags::RDONLY
    .union(OFlags::CLOEXEC)
    .union(OFlags::NOFOLLOW)
    .union(OFlags::NONBLOCK);

/// An open folder. Its methods take a name in it, and follow no link.
pub struct Directory(OwnedFd);

impl Directory {
    pub fn open(path: &Path) -> io::Result<Self> {
        let folder = rustix::fs::open(path, READ | OFlags::DIRECTORY, Mode::empty())?;
        Ok(Self(folder))
    }

    pub fn own_status(&self) -> io::Result<Status> {
        Ok(status(rustix::fs::fstat(&self.0)?))
    }

    pub fn status(&self, name: &str) -> io::Result<Status> {
        let name = names::to_bytes(name);
        let stat = rustix::fs::statat(&self.0, &*name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(status(stat))
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in rustix::fs::Dir::read_from(&self.0)? {
            let name = names::from_bytes(entry?.file_name().to_bytes());
            if name != "." && name != ".." {
                names.push(name);
            }
        }
        Ok(names)
    }

    pub fn open_file(&self, name: &str) -> io::Result<std::fs::File> {
        let name = names::to_bytes(name);
        let file = rustix::fs::openat(&self.0, &*name, READ, Mode::empty())?;
        Ok(file.into())
    }

    pub fn link_target(&self, name: &str) -> io::Result<Vec<u8>> {
        Ok(rustix::fs::readlinkat(&self.0, &*names::to_bytes(name), Vec::new())?.into_bytes())
    }
}

#[allow(
    clippy::unnecessary_cast,
    reason = "the fields' types differ between systems"
)]
fn status(stat: Stat) -> Status {
    let kind = match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => Kind::File,
        FileType::Symlink => Kind::Link,
        FileType::Directory => Kind::Folder,
        _ => Kind::Special,
    };
    Status {
        kind,
        mode: if kind == Kind::Link {
            0
        } else {
            stat.st_mode as u32 & 0o7777
        },
        size: stat.st_size as u64,
        modified: stat.st_mtime as i128 * 1_000_000_000 + stat.st_mtime_nsec as i128,
        changed: stat.st_ctime as i128 * 1_000_000_000 + stat.st_ctime_nsec as i128,
        number: stat.st_ino as u64,
    }
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// A scan gives way to messages and hooks. Only Linux has a priority for each thread.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(10);
    }
}

pub fn mode_of(metadata: &std::fs::Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

pub fn set_mode(file: &std::fs::File, mode: u32) -> io::Result<()> {
    file.set_permissions(std::fs::Permissions::from_mode(mode))
}

pub fn create_link(folder: &Dir, name: &Path, target: &Path) -> io::Result<()> {
    folder.symlink_contents(target, name)
}
