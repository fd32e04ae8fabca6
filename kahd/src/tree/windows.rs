//! The scan's view of a folder on Windows. It works by path, and keeps no folder open.

use std::fs::Metadata;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use cap_std::fs::Dir;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandleEx,
};

use super::{Kind, Status, names};

pub struct Directory(PathBuf);

impl Directory {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.symlink_metadata()?.is_dir() {
            Ok(Self(path.into()))
        } else {
            Err(io::ErrorKind::NotADirectory.into())
        }
    }

    pub fn own_status(&self) -> io::Result<Status> {
        status(&self.0)
    }

    pub fn status(&self, name: &str) -> io::Result<Status> {
        status(&names::under(&self.0, name))
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        self.0
            .read_dir()?
            .map(|entry| Ok(names::from_bytes(entry?.file_name().as_encoded_bytes())))
            .collect()
    }

    pub fn open_file(&self, name: &str) -> io::Result<std::fs::File> {
        std::fs::File::open(names::under(&self.0, name))
    }

    pub fn link_target(&self, name: &str) -> io::Result<Vec<u8>> {
        Ok(names::under(&self.0, name)
            .read_link()?
            .into_os_string()
            .into_encoded_bytes())
    }
}

fn status(path: &Path) -> io::Result<Status> {
    let metadata = path.symlink_metadata()?;
    let kind = match metadata.file_type() {
        kind if kind.is_symlink() => Kind::Link,
        kind if kind.is_dir() => Kind::Folder,
        _ => Kind::File,
    };
    let since_epoch = metadata
        .modified()
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let modified = since_epoch.unwrap_or_default().as_nanos() as i128;
    let mode = mode_of(&metadata);
    let changed = change_time(path).unwrap_or(modified);
    Ok(Status {
        kind,
        mode,
        size: metadata.len(),
        modified,
        changed,
        number: 0,
    })
}

/// The time that a copy or an editor which keeps the write time still moves. FAT has none.
fn change_time(path: &Path) -> Option<i128> {
    /// Windows counts steps of 100 ns from the year 1601.
    const STEPS_BEFORE_1970: i128 = 116_444_736_000_000_000;
    let mut options = std::fs::File::options();
    options
        .access_mode(FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
    let file = options.open(path).ok()?;
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of::<FILE_BASIC_INFO>() as u32;
    // SAFETY: the handle is open, and `times` has the type and the size that this class of information needs.
    let succeeded = unsafe {
        GetFileInformationByHandleEx(
            file.as_raw_handle(),
            FileBasicInfo,
            (&raw mut times).cast(),
            size,
        )
    };
    (succeeded != 0 && times.ChangeTime != 0)
        .then(|| (i128::from(times.ChangeTime) - STEPS_BEFORE_1970) * 100)
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).replace('/', "\\").into()
}

pub fn lower_thread_priority() {}

pub fn mode_of(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() {
        0o444
    } else {
        0o644
    }
}

pub fn set_mode(file: &std::fs::File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn create_link(folder: &Dir, name: &Path, target: &Path) -> io::Result<()> {
    if folder.is_dir(target) {
        folder.symlink_dir(target, name)
    } else {
        folder.symlink_file(target, name)
    }
}
