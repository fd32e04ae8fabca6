//! Reading a folder by path. Windows offers no change time here, so the write time stands in for it.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use cap_std::fs::Dir;

use super::{Kind, Status, names};

pub struct Directory(PathBuf);

impl Directory {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.symlink_metadata()?.is_dir() { Ok(Self(path.into())) } else { Err(io::ErrorKind::NotADirectory.into()) }
    }

    pub fn own_status(&self) -> io::Result<Status> {
        self.0.symlink_metadata().map(status)
    }

    pub fn status(&self, name: &str) -> io::Result<Status> {
        names::under(&self.0, name).symlink_metadata().map(status)
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        self.0.read_dir()?.map(|entry| Ok(names::from_bytes(entry?.file_name().as_encoded_bytes()))).collect()
    }

    pub fn open_file(&self, name: &str) -> io::Result<std::fs::File> {
        std::fs::File::open(names::under(&self.0, name))
    }

    pub fn link_target(&self, name: &str) -> io::Result<Vec<u8>> {
        Ok(names::under(&self.0, name).read_link()?.into_os_string().into_encoded_bytes())
    }
}

fn status(metadata: Metadata) -> Status {
    let kind = match metadata.file_type() {
        kind if kind.is_symlink() => Kind::Link,
        kind if kind.is_dir() => Kind::Folder,
        _ => Kind::File,
    };
    let since_epoch = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let modified = since_epoch.unwrap_or_default().as_nanos() as i128;
    let mode = mode_of(&metadata);
    Status { kind, mode, size: metadata.len(), modified, changed: modified, number: 0 }
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).replace('/', "\\").into()
}

pub fn lower_thread_priority() {}

pub fn mode_of(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(file: &std::fs::File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// A new folder inherits its access list.
pub fn set_folder_mode(_: &Dir, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn create_link(folder: &Dir, name: &Path, target: &Path) -> io::Result<()> {
    if folder.is_dir(target) { folder.symlink_dir(target, name) } else { folder.symlink_file(target, name) }
}
