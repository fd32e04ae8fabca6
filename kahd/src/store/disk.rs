//! The store's seam: every operation on `.bridge/` goes through [`Disk`], with a relative path.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Open {
    Read,
    /// An existing file, to read and write.
    Update,
    CreateNew,
}

pub trait DiskFile: Read + Write + Seek + Send {
    fn sync(&mut self) -> io::Result<()>;
    fn truncate(&mut self, length: u64) -> io::Result<()>;
    fn identity(&self) -> io::Result<Identity>;
}

/// Which file a handle or a path leads to, and how long that is now.
pub struct Identity {
    /// Its device, and its number there.
    pub file: (u64, u64),
    pub length: u64,
}

impl Identity {
    fn of(metadata: cap_std::fs::Metadata) -> Self {
        Self {
            file: (metadata.dev(), metadata.ino()),
            length: metadata.len(),
        }
    }
}

/// The path `""` is `.bridge/` itself.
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

/// A real folder, in which no link is followed and no path leads out.
pub struct Confined(Dir);

impl Confined {
    pub fn at(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    pub fn child(&self, name: &str) -> io::Result<Self> {
        self.0.open_dir_nofollow(name).map(Self)
    }

    /// Whether `path` still names this very folder.
    pub fn is_at(&self, path: &Path) -> bool {
        #[cfg(unix)]
        let found = path
            .symlink_metadata()
            .map(cap_std::fs::Metadata::from_just_metadata);
        // Windows gives a file's number only for an open handle.
        #[cfg(windows)]
        let found = Self::at(path).and_then(|found| found.0.dir_metadata());
        let identity = |metadata: cap_std::fs::Metadata| (metadata.dev(), metadata.ino());
        found.is_ok_and(|found| {
            self.0
                .dir_metadata()
                .map(identity)
                .is_ok_and(|held| held == identity(found))
        })
    }

    /// Runs `work` on the folder that holds `path`, with the last part of `path`.
    pub fn within<T>(
        &self,
        path: &str,
        work: impl FnOnce(&Dir, &str) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut parts = path.split('/');
        let name = parts
            .next_back()
            .filter(|name| !name.is_empty())
            .unwrap_or(".");
        let mut folder = None;
        for part in parts {
            folder = Some(folder.as_ref().unwrap_or(&self.0).open_dir_nofollow(part)?);
        }
        work(folder.as_ref().unwrap_or(&self.0), name)
    }

    /// Opens a regular file. A pipe in its place would block the open, were it not for `nonblock`.
    pub fn open_file(&self, path: &str, how: Open) -> io::Result<std::fs::File> {
        let mut options = OpenOptions::new();
        options
            .read(true)
            .write(how != Open::Read)
            .create_new(how == Open::CreateNew);
        options.follow(FollowSymlinks::No).nonblock(true);
        let file = self.within(path, |folder, name| folder.open_with(name, &options))?;
        if file.metadata()?.is_file() {
            Ok(file.into_std())
        } else {
            Err(io::Error::other("it is not a regular file"))
        }
    }

    /// Whether `path` is a link, which the other methods refuse to follow.
    pub fn is_link(&self, path: &str) -> bool {
        self.within(path, |folder, name| folder.symlink_metadata(name))
            .is_ok_and(|found| found.is_symlink())
    }

    #[cfg(unix)]
    pub fn make_private(&self) -> io::Result<()> {
        use cap_std::fs::{Permissions, PermissionsExt};
        self.0.set_permissions(".", Permissions::from_mode(0o700))
    }

    /// The folder inherits the project's access list.
    #[cfg(windows)]
    pub fn make_private(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Disk for Confined {
    fn open(&self, path: &str, how: Open) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(self.open_file(path, how)?))
    }

    fn identity(&self, path: &str) -> io::Result<Identity> {
        // Windows gives a file's number only for an open handle.
        if cfg!(windows) {
            self.open_file(path, Open::Read)?.identity()
        } else {
            self.0.symlink_metadata(path).map(Identity::of)
        }
    }

    fn create_dir(&self, path: &str) -> io::Result<()> {
        self.within(path, |folder, name| folder.create_dir(name))
    }

    fn list(&self, path: &str) -> io::Result<Vec<String>> {
        let entries = self.within(path, |folder, name| {
            folder.open_dir_nofollow(name)?.entries()
        })?;
        entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.within(from, |source, old| {
            self.within(to, |target, new| source.rename(old, target, new))
        })
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.within(path, |folder, name| {
            match folder.symlink_metadata(name)?.is_dir() {
                true => folder.remove_dir_all(name),
                false => folder.remove_file_or_symlink(name),
            }
        })
    }

    fn sync_dir(&self, path: &str) -> io::Result<()> {
        // Windows cannot sync a folder; NTFS journals its entries.
        if cfg!(windows) {
            return Ok(());
        }
        self.within(path, |folder, name| {
            folder.open_dir_nofollow(name)?.open(".")?.sync_all()
        })
    }
}
