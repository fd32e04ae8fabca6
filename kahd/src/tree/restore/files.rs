//! The file operations of a restore, in the project or in a safety copy. None follows a link.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::Metadata;

use crate::confined::{Confined, Open};
use crate::tree::contents::hash_in_chunks;
use crate::tree::names::{self, to_path};
use crate::tree::{folders_of, join, os};

/// The files below one folder. Paths are spelled as in a snapshot.
pub struct Files(Confined);

/// Gives the mode for a folder that has to be made.
type FolderMode<'a> = &'a dyn Fn(&str) -> u32;

/// What is at a path, in enough detail to compare it with its copy.
#[derive(Debug, PartialEq)]
pub enum Found {
    Link(PathBuf),
    File([u8; 32]),
}

impl Files {
    pub fn open(path: &Path) -> io::Result<Self> {
        Confined::at(path).map(Self)
    }

    /// Makes the folder at `path`. Its parent may be new too.
    pub fn create(path: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(path)?;
        for above in path.ancestors().skip(1).take(2) {
            Confined::at(above)?.sync_folder("")?;
        }
        Self::open(path)
    }

    /// Makes the missing folders that lead to `path`.
    fn create_folders(&self, path: &str, mode_of: FolderMode) -> io::Result<()> {
        for folder in folders_of(path) {
            let relative = to_path(folder);
            if self.0.metadata(&relative).is_ok() {
                continue;
            }
            self.0
                .within(&relative, |above, name| above.create_dir(name))?;
            // The owner must be able to fill it.
            self.0.child(&relative)?.set_mode(mode_of(folder) | 0o700)?;
        }
        Ok(())
    }

    /// `None` if nothing is there, or if one of the folders above is really a file or a link.
    fn metadata(&self, path: &str) -> io::Result<Option<Metadata>> {
        let look_at = |path: &str| match self.0.metadata(to_path(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        };
        // If this works, all that is above is a folder. Otherwise find out what is wrong.
        if let Ok(found) = look_at(path) {
            return Ok(found);
        }
        for folder in folders_of(path) {
            if !look_at(folder)?.is_some_and(|found| found.is_dir()) {
                return Ok(None);
            }
        }
        look_at(path)
    }

    fn is_folder(&self, path: &str) -> io::Result<bool> {
        Ok(self.metadata(path)?.is_some_and(|found| found.is_dir()))
    }

    fn open_file(&self, path: &str) -> io::Result<std::fs::File> {
        self.0.open_file(to_path(path), Open::Read)
    }

    fn link_target(&self, path: &str) -> io::Result<PathBuf> {
        self.0.within(to_path(path), |folder, name| {
            folder.read_link_contents(name)
        })
    }

    /// The paths of all that is directly in `folder`.
    fn children(&self, folder: &str) -> io::Result<Vec<String>> {
        let mut paths = Vec::new();
        for name in self.0.names(to_path(folder))? {
            let name = names::from_bytes(name.as_encoded_bytes());
            paths.push(join(folder, &name));
        }
        Ok(paths)
    }

    /// Why `path` cannot be cleared, even after the paths in `removed` have gone.
    pub fn obstacle(&self, path: &str, removed: &BTreeSet<String>) -> Option<String> {
        match self.blocking_path(path, removed) {
            Ok(None) => None,
            Ok(Some(other)) => Some(format!("{} is in the way", names::shown(&other))),
            Err(error) => Some(format!("it cannot be copied for safety: {error}")),
        }
    }

    /// A path that stays, and that would keep a file from being made at `path`.
    fn blocking_path(&self, path: &str, removed: &BTreeSet<String>) -> io::Result<Option<String>> {
        for folder in folders_of(path) {
            if removed.contains(folder) {
                continue;
            }
            if self.metadata(folder)?.is_some_and(|found| !found.is_dir()) {
                return Ok(Some(folder.into()));
            }
        }
        match self.metadata(path)? {
            Some(found) if found.is_file() => {
                // The safety copy must be able to read it.
                self.open_file(path)?;
                Ok(None)
            }
            Some(found) if !found.is_symlink() => self.first_to_stay(path, removed),
            _ => Ok(None),
        }
    }

    /// The first path at or below `path` that is no folder and is not in `removed`.
    fn first_to_stay(&self, path: &str, removed: &BTreeSet<String>) -> io::Result<Option<String>> {
        if self.is_folder(path)? {
            for child in self.children(path)? {
                if let Some(stays) = self.first_to_stay(&child, removed)? {
                    return Ok(Some(stays));
                }
            }
        } else if !removed.contains(path) {
            return Ok(Some(path.into()));
        }
        Ok(None)
    }

    /// Reads what is at `path` now.
    pub fn find(&self, path: &str) -> io::Result<Option<Found>> {
        let Some(found) = self.metadata(path)? else {
            return Ok(None);
        };
        if found.is_symlink() {
            return Ok(Some(Found::Link(self.link_target(path)?)));
        }
        let sha256 = hash_in_chunks(self.open_file(path)?, found.len(), || Ok(()))?;
        Ok(Some(Found::File(sha256)))
    }

    /// Returns whether there was a file or a link to copy.
    pub fn copy_to(&self, other: &Self, path: &str) -> io::Result<bool> {
        let only_owner = |_: &str| 0o700;
        match self.metadata(path)? {
            Some(found) if found.is_symlink() => {
                let target = self.link_target(path)?.into_os_string();
                other.create_link(path, target.as_encoded_bytes(), &only_owner)?;
            }
            Some(found) if found.is_file() => {
                let mut file = self.open_file(path)?;
                let mode = os::mode_of(&file.metadata()?);
                other.create_file(path, &mut file, mode, &only_owner)?;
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
        self.create_folders(path, folders)?;
        let mut file = self.0.open_file(to_path(path), Open::CreateNew)?;
        io::copy(content, &mut file)?;
        os::set_mode(&file, mode)?;
        // On Linux, `sync` does this later for many files at once.
        if !cfg!(target_os = "linux") {
            file.sync_all()?;
        }
        Ok(())
    }

    pub fn create_link(&self, path: &str, target: &[u8], folders: FolderMode) -> io::Result<()> {
        self.create_folders(path, folders)?;
        let target = os::path_from_bytes(target);
        self.0.within(to_path(path), |folder, name| {
            os::create_link(folder, name, &target)
        })
    }

    pub fn set_mode(&self, path: &str, mode: u32) -> io::Result<()> {
        os::set_mode(&self.open_file(path)?, mode)
    }

    pub fn remove(&self, path: &str) -> io::Result<()> {
        self.0.within(to_path(path), |folder, name| {
            folder.remove_file_or_symlink(name)
        })
    }

    pub fn remove_empty_folder(&self, path: &str) -> io::Result<()> {
        self.0
            .within(to_path(path), |folder, name| folder.remove_dir(name))
    }

    /// Removes a folder that holds nothing but folders. Anything else at `path` stays.
    pub fn remove_empty_folders(&self, path: &str) -> io::Result<()> {
        if !self.is_folder(path)? {
            return Ok(());
        }
        for child in self.children(path)? {
            self.remove_empty_folders(&child)?;
        }
        self.remove_empty_folder(path)
    }

    /// Waits until the new files at `paths` are on the disk, with their names.
    pub fn sync(&self, paths: &[&str]) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            // This also waits for what other programs wrote, so it is faster only for many files.
            if paths.len() > 100 {
                let top = self.0.within("", |folder, name| folder.open(name))?;
                return Ok(rustix::fs::syncfs(top)?);
            }
            for path in paths {
                if self.metadata(path)?.is_some_and(|found| found.is_file()) {
                    self.open_file(path)?.sync_all()?;
                }
            }
        }
        let mut folders = BTreeSet::from([""]);
        for path in paths {
            folders.extend(folders_of(path));
        }
        for folder in folders {
            self.0.sync_folder(to_path(folder))?;
        }
        Ok(())
    }
}
