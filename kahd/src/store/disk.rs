//! Every operation on `.bridge/` goes through [`Disk`], so that tests can use a disk that fails.

use std::io::{self, Read, Seek, Write};

use cap_fs_ext::DirExt;

pub use crate::confined::{Confined, Identity, Open};

/// An open file on a [`Disk`].
pub trait DiskFile: Read + Write + Seek + Send {
    fn sync(&mut self) -> io::Result<()>;
    fn truncate(&mut self, length: u64) -> io::Result<()>;
    fn identity(&self) -> io::Result<Identity>;
}

/// Paths are relative to `.bridge/`, and `""` is `.bridge/` itself.
pub trait Disk: Send + Sync {
    fn open(&self, path: &str, how: Open) -> io::Result<Box<dyn DiskFile>>;
    fn identity(&self, path: &str) -> io::Result<Identity>;
    fn create_dir(&self, path: &str) -> io::Result<()>;
    fn list(&self, path: &str) -> io::Result<Vec<String>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Removes a file, or a folder with all that is in it.
    fn remove(&self, path: &str) -> io::Result<()>;
    fn sync_dir(&self, path: &str) -> io::Result<()>;
}

impl DiskFile for std::fs::File {
    fn sync(&mut self) -> io::Result<()> {
        // On macOS std makes this a full sync.
        self.sync_data()
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }

    fn identity(&self) -> io::Result<Identity> {
        cap_std::fs::Metadata::from_file(self).map(Identity::of)
    }
}

impl Disk for Confined {
    fn open(&self, path: &str, how: Open) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(self.open_file(path, how)?))
    }

    fn identity(&self, path: &str) -> io::Result<Identity> {
        self.identity_of(path)
    }

    fn create_dir(&self, path: &str) -> io::Result<()> {
        self.within(path, |folder, name| folder.create_dir(name))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for name in self.names(path)? {
            names.push(name.to_string_lossy().into_owned());
        }
        Ok(names)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.within(from, |source, old| {
            self.within(to, |target, new| source.rename(old, target, new))
        })
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.within(path, |folder, name| {
            if folder.symlink_metadata(name)?.is_dir() {
                folder.remove_dir_all(name)
            } else {
                folder.remove_file_or_symlink(name)
            }
        })
    }

    fn sync_dir(&self, path: &str) -> io::Result<()> {
        self.sync_folder(path)
    }
}
