//! Access to the files below one folder, without following links.
//!
//! Agents can write to a project. So any part of a path may be a link that leads out of it, and the
//! daemon must not read or write through one. Each part of a path is therefore opened by itself.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};

/// How to open a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Open {
    Read,
    /// An existing file, to read and write.
    Update,
    /// A new file. It is an error if the name is taken.
    CreateNew,
}

/// Which file a handle or a path leads to, and how long that is now.
pub struct Identity {
    /// Its device, and its number there.
    pub file: (u64, u64),
    pub length: u64,
}

impl Identity {
    pub fn of(metadata: Metadata) -> Self {
        Self {
            file: (metadata.dev(), metadata.ino()),
            length: metadata.len(),
        }
    }

    pub fn of_folder(path: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self::of(Metadata::from_just_metadata(
            path.symlink_metadata()?,
        )));
        // Windows gives a folder's number only for an open handle.
        #[cfg(windows)]
        Confined::at(path)?.identity()
    }
}

/// An open folder. Paths are relative to it, and the empty path is the folder itself.
pub struct Confined(Dir);

impl Confined {
    /// Opens the folder at `path`. This path is trusted, so it may have links.
    pub fn at(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    /// Opens a folder below this one.
    pub fn child(&self, path: impl AsRef<Path>) -> io::Result<Self> {
        self.within(path, |folder, name| folder.open_dir_nofollow(name))
            .map(Self)
    }

    pub fn identity(&self) -> io::Result<Identity> {
        self.0.dir_metadata().map(Identity::of)
    }

    /// Which file `path` leads to. This is asked around every message, so it is one system call. A link on the way is
    /// followed, which does no harm, because nothing is opened.
    #[cfg(unix)]
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    pub fn identity_of(&self, path: &str) -> io::Result<Identity> {
        let status = rustix::fs::statat(&self.0, path, rustix::fs::AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(Identity {
            file: (status.st_dev as u64, status.st_ino as u64),
            length: status.st_size as u64,
        })
    }

    /// Windows gives a file's number only for an open handle.
    #[cfg(windows)]
    pub fn identity_of(&self, path: &str) -> io::Result<Identity> {
        Metadata::from_file(&self.open_file(path, Open::Read)?).map(Identity::of)
    }

    /// Opens the folder that holds `path`, and runs `work` on it with the last part of `path`.
    pub fn within<T>(
        &self,
        path: impl AsRef<Path>,
        work: impl FnOnce(&Dir, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut parts = path.as_ref().iter();
        let name = parts.next_back().unwrap_or(".".as_ref());
        let mut opened = None;
        for part in parts {
            let above = opened.as_ref().unwrap_or(&self.0);
            opened = Some(above.open_dir_nofollow(part)?);
        }
        work(opened.as_ref().unwrap_or(&self.0), name.as_ref())
    }

    /// Opens a regular file.
    pub fn open_file(&self, path: impl AsRef<Path>, how: Open) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true);
        options.write(how != Open::Read);
        options.create_new(how == Open::CreateNew);
        options.follow(FollowSymlinks::No);
        // Otherwise a pipe in the file's place would block the call.
        options.nonblock(true);
        let file = self.within(path, |folder, name| folder.open_with(name, &options))?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(file.into_std())
    }

    /// For a link, this describes the link and not its target.
    pub fn metadata(&self, path: impl AsRef<Path>) -> io::Result<Metadata> {
        self.within(path, |folder, name| folder.symlink_metadata(name))
    }

    pub fn is_link(&self, path: &str) -> bool {
        self.metadata(path).is_ok_and(|found| found.is_symlink())
    }

    /// The names in the folder at `path`, in no order.
    pub fn names(&self, path: impl AsRef<Path>) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in self.child(path)?.0.entries()? {
            names.push(entry?.file_name());
        }
        Ok(names)
    }

    /// Waits until the names in the folder at `path` are on the disk.
    pub fn sync_folder(&self, path: impl AsRef<Path>) -> io::Result<()> {
        // Windows cannot sync a folder. NTFS keeps a journal of the names.
        if cfg!(windows) {
            return Ok(());
        }
        self.child(path)?.0.open(".")?.sync_all()
    }

    /// Sets the permissions of this folder.
    #[cfg(unix)]
    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        use cap_std::fs::{Permissions, PermissionsExt};
        self.0.set_permissions(".", Permissions::from_mode(mode))
    }

    /// On Windows a folder inherits the access list of its parent.
    #[cfg(windows)]
    pub fn set_mode(&self, _: u32) -> io::Result<()> {
        Ok(())
    }

    /// Closes this folder to other users.
    pub fn make_private(&self) -> io::Result<()> {
        self.set_mode(0o700)
    }
}
