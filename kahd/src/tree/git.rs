//! Finding and opening Git repositories. The modules below ask them the few things that kah needs.

mod blobs;
mod checkout;
mod ignore_files;

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use git2::{ErrorCode, Repository, RepositoryOpenFlags};
use kah_proto::{Code, Refusal};

use super::names;
use super::os::Directory;
pub use blobs::{Blobs, Committed};
pub use checkout::Checkout;
pub use ignore_files::Layer;

/// A `.git` file holds only one path, so no more of it is read.
const LARGEST_GIT_FILE: u64 = 8192;
/// Extensions that Git knows and libgit2 does not. None changes how the index, the refs or an object are read.
const HARMLESS_EXTENSIONS: [&str; 4] = [
    "partialclone",
    "compatobjectformat",
    "submodulepathconfig",
    "noop-v1",
];

/// Lets libgit2 open partial clones and repositories of other owners. Both are safe here: nothing is fetched, and no
/// program that a repository names is run.
///
/// # Safety
/// No other thread may be using libgit2.
pub unsafe fn prepare() {
    // SAFETY: the caller rules out concurrent use.
    unsafe {
        let _ = git2::opts::set_extensions(&HARMLESS_EXTENSIONS);
        let _ = git2::opts::set_verify_owner_validation(false);
    }
}

/// The repository that starts at `path` in the project, or for the project's root the one around it.
fn try_open(root: &Path, path: &str) -> io::Result<Option<Repository>> {
    let flags = if path.is_empty() {
        RepositoryOpenFlags::CROSS_FS
    } else {
        RepositoryOpenFlags::NO_SEARCH
    };
    match Repository::open_ext(names::under(root, path), flags, [] as [&OsStr; 0]) {
        Ok(repository) => Ok(Some(repository)),
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        Err(error) => Err(io::Error::other(error)),
    }
}

/// Like `try_open`, for callers that can do without the repository. The scan reports the errors.
pub(super) fn open(root: &Path, path: &str) -> Option<Repository> {
    try_open(root, path).ok().flatten()
}

/// Whether `error` comes from Git, and not from the file system.
pub fn is_unreadable_repository(error: &io::Error) -> bool {
    error
        .get_ref()
        .is_some_and(|cause| cause.is::<git2::Error>())
}

pub fn unreadable_repository(folder: &Path, error: &io::Error) -> Refusal {
    Refusal::new(
        Code::Io,
        format!(
            "kah cannot read the Git repository of {}, so it cannot tell what Git ignores: {error}.",
            folder.display()
        ),
        "If `git status` fails there too, fix that. Otherwise work in a fresh clone, or use a newer kah.",
    )
}

/// The folder that the `.git` in `top` stands for: itself, or the one that a `.git` file names.
fn git_folder(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    if !entry.is_file() {
        return entry.join("HEAD").is_file().then_some(entry);
    }
    let file = std::fs::File::open(entry).ok()?;
    let text = io::read_to_string(file.take(LARGEST_GIT_FILE)).ok()?;
    let folder = top.join(text.strip_prefix("gitdir:")?.trim());
    folder.is_dir().then_some(folder)
}

/// Whether `git worktree add` made the folder at `path`, which is open as `directory`.
pub fn is_linked_worktree(root: &Path, path: &str, directory: &Directory) -> bool {
    if directory.status(".git").is_err() {
        return false;
    }
    // A submodule has a `.git` file too, but its Git folder has no `commondir`.
    let folder = git_folder(&names::under(root, path));
    folder.is_some_and(|folder| folder.join("commondir").is_file())
}

/// The `info/exclude` of the repository around the project. The file need not exist. This is asked all the time, also
/// in projects without tasks, for which loading libgit2 would add 2 MiB to the daemon.
pub fn exclude_file(root: &Path) -> Option<PathBuf> {
    let folder = root.ancestors().find_map(git_folder)?;
    let common = std::fs::read_to_string(folder.join("commondir")).unwrap_or_default();
    Some(folder.join(common.trim()).join("info/exclude"))
}

/// Whether the project is only a part of its repository's working tree.
pub fn is_below_top(root: &Path) -> bool {
    let Some(repository) = open(root, "") else {
        return false;
    };
    path_in(&repository, root).is_some_and(|path| !path.is_empty())
}

/// The path from the top of the repository's working tree down to `folder`.
pub(super) fn path_in(repository: &Repository, folder: &Path) -> Option<String> {
    let top = repository.workdir()?.canonicalize().ok()?;
    let folder = folder.canonicalize().ok()?;
    let below = folder.strip_prefix(top).ok()?;
    Some(names::from_path(below))
}

pub(super) fn head_of(repository: &Repository) -> Option<String> {
    Some(repository.head().ok()?.target()?.to_string())
}

pub fn head(root: &Path) -> Option<String> {
    head_of(&open(root, "")?)
}
