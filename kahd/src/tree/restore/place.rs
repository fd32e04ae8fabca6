//! File operations below one folder. None follows a link.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use sha2::{Digest, Sha256};

use super::super::{folders_of, join, names, os};

pub struct Place(Dir);

/// Gives the mode for a folder that has to be made.
type FolderMode<'a> = &'a dyn Fn(&str) -> u32;

/// What is at a path, in enough detail to tell whether a copy is of it.
#[derive(Debug, PartialEq)]
pub enum Found {
    Link(PathBuf),
    File([u8; 32]),
}

fn last_part(path: &str) -> PathBuf {
    os::path_from_bytes(&names::to_bytes(path.rsplit('/').next().unwrap_or(path)))
}

fn sync(folder: &Dir) -> io::Result<()> {
    // Windows cannot sync a folder; NTFS journals its entries.
    if cfg!(windows) {
        Ok(())
    } else {
        folder.open(".")?.sync_all()
    }
}

impl Place {
    pub fn open(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    /// `path` and its parent may both be new.
    pub fn create(path: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(path)?;
        path.ancestors()
            .skip(1)
            .take(2)
            .try_for_each(|folder| sync(&Self::open(folder)?.0))?;
        Self::open(path)
    }

    /// The folder that holds `path`. With `make`, missing folders are made.
    fn parent(&self, path: &str, make: Option<FolderMode>) -> io::Result<Dir> {
        let mut folder = self.0.try_clone()?;
        for next in folders_of(path) {
            let name = last_part(next);
            if let Some(mode) = make.filter(|_| folder.symlink_metadata(&name).is_err()) {
                folder.create_dir(&name)?;
                // The owner must be able to fill it.
                os::set_folder_mode(&folder.open_dir_nofollow(&name)?, mode(next) | 0o700)?;
            }
            folder = folder.open_dir_nofollow(name)?;
        }
        Ok(folder)
    }

    /// `None` also where a file or a link stands in place of one of the folders.
    fn metadata(&self, path: &str) -> io::Result<Option<Metadata>> {
        let mut folder = self.0.try_clone()?;
        for next in folders_of(path).chain([path]) {
            match folder.symlink_metadata(last_part(next)) {
                Err(error) if error.kind() == ErrorKind::NotFound => break,
                found if next == path => return found.map(Some),
                Ok(found) if !found.is_dir() => break,
                found => folder = found.and_then(|_| folder.open_dir_nofollow(last_part(next)))?,
            }
        }
        Ok(None)
    }

    fn open_file(&self, path: &str) -> io::Result<std::fs::File> {
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        Ok(self
            .parent(path, None)?
            .open_with(last_part(path), &options)?
            .into_std())
    }

    fn link_target(&self, path: &str) -> io::Result<PathBuf> {
        self.parent(path, None)?.read_link_contents(last_part(path))
    }

    fn children(&self, path: &str) -> io::Result<Vec<String>> {
        let entries = self
            .parent(path, None)?
            .open_dir_nofollow(last_part(path))?
            .entries()?;
        entries
            .map(|entry| {
                Ok(join(
                    path,
                    &names::from_bytes(entry?.file_name().as_encoded_bytes()),
                ))
            })
            .collect()
    }

    /// Why `path` cannot be cleared, once the paths in `removed` have gone.
    pub fn obstacle(&self, path: &str, removed: &BTreeSet<String>) -> Option<String> {
        let look = || -> io::Result<Option<String>> {
            for folder in folders_of(path).filter(|folder| !removed.contains(*folder)) {
                if self.metadata(folder)?.is_some_and(|found| !found.is_dir()) {
                    return Ok(Some(folder.into()));
                }
            }
            match self.metadata(path)? {
                Some(found) if found.is_file() => self.open_file(path).map(|_| None),
                Some(found) if !found.is_symlink() => self.first_to_stay(path, removed),
                _ => Ok(None),
            }
        };
        look().map_or_else(
            |error| Some(format!("it cannot be copied for safety: {error}")),
            |other| other.map(|other| format!("{} is in the way", names::shown(&other))),
        )
    }

    fn first_to_stay(&self, path: &str, removed: &BTreeSet<String>) -> io::Result<Option<String>> {
        if !self.metadata(path)?.is_some_and(|found| found.is_dir()) {
            return Ok((!removed.contains(path)).then(|| path.into()));
        }
        self.children(path)?
            .iter()
            .find_map(|child| self.first_to_stay(child, removed).transpose())
            .transpose()
    }

    pub fn find(&self, path: &str) -> io::Result<Option<Found>> {
        let Some(found) = self.metadata(path)? else {
            return Ok(None);
        };
        if found.is_symlink() {
            return Ok(Some(Found::Link(self.link_target(path)?)));
        }
        let (mut file, mut hasher, mut chunk) = (self.open_file(path)?, Sha256::new(), Vec::new());
        while file.by_ref().take(1 << 18).read_to_end(&mut chunk)? > 0 {
            hasher.update(&chunk);
            chunk.clear();
        }
        Ok(Some(Found::File(hasher.finalize().into())))
    }

    /// Returns whether there was a file or a link to copy.
    pub fn copy_to(&self, other: &Self, path: &str) -> io::Result<bool> {
        match self.metadata(path)? {
            Some(found) if found.is_symlink() => {
                let target = self.link_target(path)?;
                other.create_link(path, target.as_os_str().as_encoded_bytes(), &|_| 0o700)?;
            }
            Some(found) if found.is_file() => {
                let mut file = self.open_file(path)?;
                let mode = os::mode_of(&file.metadata()?);
                other.create_file(path, &mut file, mode, &|_| 0o700)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn create_file(
        &self,
        path: &str,
        content: &mut impl Read,
        mode: u32,
        folders: FolderMode,
    ) -> io::Result<()> {
        let folder = self.parent(path, Some(folders))?;
        let mut file = folder
            .open_with(
                last_part(path),
                OpenOptions::new().write(true).create_new(true),
            )?
            .into_std();
        io::copy(content, &mut file)?;
        os::set_mode(&file, mode)?;
        // Only Linux can sync many files at once, afterwards.
        if cfg!(target_os = "linux") {
            Ok(())
        } else {
            file.sync_all()
        }
    }

    pub fn create_link(&self, path: &str, target: &[u8], folders: FolderMode) -> io::Result<()> {
        os::create_link(
            &self.parent(path, Some(folders))?,
            &last_part(path),
            &os::path_from_bytes(target),
        )
    }

    pub fn set_mode(&self, path: &str, mode: u32) -> io::Result<()> {
        os::set_mode(&self.open_file(path)?, mode)
    }

    pub fn remove(&self, path: &str) -> io::Result<()> {
        self.parent(path, None)?
            .remove_file_or_symlink(last_part(path))
    }

    pub fn remove_empty_folder(&self, path: &str) -> io::Result<()> {
        self.parent(path, None)?.remove_dir(last_part(path))
    }

    /// Removes a folder that holds nothing but folders. Anything else at `path` stays.
    pub fn remove_empty_folders(&self, path: &str) -> io::Result<()> {
        if !self.metadata(path)?.is_some_and(|found| found.is_dir()) {
            return Ok(());
        }
        self.children(path)?
            .iter()
            .try_for_each(|child| self.remove_empty_folders(child))?;
        self.remove_empty_folder(path)
    }

    /// Makes the files that were created at `paths` survive a power cut, with their names.
    pub fn sync(&self, paths: &[&str]) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            // This also waits for what other programs have written, so it pays only for many files.
            if paths.len() > 100 {
                return Ok(rustix::fs::syncfs(self.0.open(".")?)?);
            }
            for path in paths {
                if self.metadata(path)?.is_some_and(|found| found.is_file()) {
                    self.open_file(path)?.sync_all()?;
                }
            }
        }
        let folders: BTreeSet<_> = paths
            .iter()
            .flat_map(|path| folders_of(path))
            .chain([""])
            .collect();
        folders
            .into_iter()
            .try_for_each(|folder| sync(&self.parent(&join(folder, "."), None)?))
    }
}
