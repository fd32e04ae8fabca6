//! Asking Git's index which files are tracked.

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use git2::ObjectFormat;
use gix_index::entry::Flags;
use gix_index::hash::Kind;

use super::ignore_files::{Layer, outer_layers};
use super::{head_of, path_in, try_open};
use crate::globs::composed;
use crate::tree::{Workspace, join, names};

/// A repository whose working tree holds a folder of the project. Its methods take paths in the
/// project.
pub struct Checkout {
    /// That folder's path in the project.
    project_path: String,
    /// The same folder's path in the repository.
    repository_path: String,
    pub head: Option<String>,
    /// `core.ignoreCase`.
    pub ignore_case: bool,
    /// `core.precomposeUnicode`.
    pub compose: bool,
    index_file: PathBuf,
    hash: Kind,
    /// Read on first use, and with gix, because libgit2 cannot read a sparse or split index.
    /// `None` if the repository has no index yet.
    index: OnceLock<Result<Option<gix_index::File>, String>>,
}

impl Checkout {
    /// The repository that starts at `path`, or for the project's root the one around it. It comes
    /// with its ignore files that lie outside that folder.
    pub fn find(workspace: &Workspace, path: &str) -> io::Result<Option<(Self, Vec<Layer>)>> {
        let Some(repository) = try_open(&workspace.root, path)? else {
            return Ok(None);
        };
        let folder = names::under(&workspace.root, path);
        let Some(repository_path) = path_in(&repository, &folder) else {
            return Ok(None);
        };
        let config = repository.config().map_err(io::Error::other)?;
        let layers = outer_layers(workspace, &repository, &config, &repository_path);
        let hash = if repository.object_format() == ObjectFormat::Sha1 {
            Kind::Sha1
        } else {
            Kind::Sha256
        };
        let checkout = Self {
            project_path: path.into(),
            repository_path,
            head: head_of(&repository),
            ignore_case: config.get_bool("core.ignoreCase").unwrap_or(false),
            compose: config.get_bool("core.precomposeUnicode").unwrap_or(false),
            index_file: repository.path().join("index"),
            hash,
            index: OnceLock::new(),
        };
        Ok(Some((checkout, layers)))
    }

    fn index(&self) -> io::Result<Option<&gix_index::File>> {
        match self.index.get_or_init(|| self.read_index()) {
            Ok(index) => Ok(index.as_ref()),
            // `is_unreadable_repository` looks for this type of error.
            Err(cause) => Err(io::Error::other(git2::Error::from_str(cause))),
        }
    }

    fn read_index(&self) -> Result<Option<gix_index::File>, String> {
        if !self.index_file.exists() {
            return Ok(None);
        }
        let skip_checksum = true;
        match gix_index::File::at(
            &self.index_file,
            self.hash,
            skip_checksum,
            Default::default(),
        ) {
            Ok(index) => Ok(Some(index)),
            Err(error) => Err(format!("its index: {error}")),
        }
    }

    /// The ways in which the index may spell `path`.
    fn keys(&self, path: &str) -> Vec<String> {
        let below = path[self.project_path.len()..].trim_start_matches('/');
        let key = join(&self.repository_path, below);
        if self.compose {
            vec![composed(&key).into_owned(), key]
        } else {
            vec![key]
        }
    }

    fn entry(&self, path: &str) -> io::Result<Option<&gix_index::Entry>> {
        let Some(index) = self.index()? else {
            return Ok(None);
        };
        for key in self.keys(path) {
            let key = names::to_bytes(&key);
            if let Some(entry) = index.entry_by_path((*key).into()) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Whether Git has been told not to look at this file, as by `--skip-worktree`.
    pub fn skips(&self, path: &str) -> bool {
        let Ok(Some(entry)) = self.entry(path) else {
            return false;
        };
        entry
            .flags
            .intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
    }

    /// Whether Git tracks `path` or anything below it.
    pub fn tracks(&self, path: &str) -> io::Result<bool> {
        Ok(self.entry(path)?.is_some() || self.tracks_below(path)?)
    }

    pub fn tracks_below(&self, folder: &str) -> io::Result<bool> {
        let Some(index) = self.index()? else {
            return Ok(false);
        };
        for key in self.keys(folder) {
            let prefix = key + "/";
            let prefix = names::to_bytes(&prefix);
            if index.prefixed_entries((*prefix).into()).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The commit that the index has for a submodule at `path`.
    pub fn submodule_commit(&self, path: &str) -> io::Result<Option<String>> {
        match self.entry(path)? {
            Some(entry) if entry.mode.is_submodule() => Ok(Some(entry.id.to_string())),
            _ => Ok(None),
        }
    }
}
