//! The little that is asked of Git: its ignore files, what it tracks, and blobs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use git2::{
    ConfigLevel, ErrorCode, ObjectFormat, ObjectType, OdbLookupFlags, Oid, Repository,
    RepositoryOpenFlags,
};
use gix_index::entry::Flags;
use gix_index::hash::Kind;
use kah_proto::{Code, Refusal};

use super::os::Directory;
use super::rules::{Layer, read_patterns};
use super::{Workspace, join, names};
use crate::globs::composed;

const LONGEST_POINTER: u64 = 8192;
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

/// For questions whose answer can be done without. A scan has reported any repository that cannot be read.
pub(super) fn open(root: &Path, path: &str) -> Option<Repository> {
    try_open(root, path).ok().flatten()
}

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

/// Where the `.git` in `top` leads: to itself if it is a folder.
fn git_folder(top: &Path) -> Option<PathBuf> {
    let entry = top.join(".git");
    if !entry.is_file() {
        return entry.join("HEAD").is_file().then_some(entry);
    }
    let text = io::read_to_string(std::fs::File::open(entry).ok()?.take(LONGEST_POINTER)).ok()?;
    Some(top.join(text.strip_prefix("gitdir:")?.trim())).filter(|folder| folder.is_dir())
}

/// A submodule has a `.git` file too, but no `commondir` where that leads.
pub fn is_linked_worktree(root: &Path, path: &str, directory: &Directory) -> bool {
    let is_shared = |folder: PathBuf| folder.join("commondir").is_file();
    directory.status(".git").is_ok() && git_folder(&names::under(root, path)).is_some_and(is_shared)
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
    open(root, "")
        .and_then(|repository| path_in(&repository, root))
        .is_some_and(|path| !path.is_empty())
}

/// The path from the top of the repository's working tree down to `folder`.
pub(super) fn path_in(repository: &Repository, folder: &Path) -> Option<String> {
    let top = repository.workdir()?.canonicalize().ok()?;
    Some(names::from_path(
        folder.canonicalize().ok()?.strip_prefix(top).ok()?,
    ))
}

pub(super) fn head_of(repository: &Repository) -> Option<String> {
    Some(repository.head().ok()?.target()?.to_string())
}

pub fn head(root: &Path) -> Option<String> {
    head_of(&open(root, "")?)
}

/// A repository whose working tree holds a folder of the project.
pub struct Checkout {
    /// That folder's path in the project, and its path in the repository.
    project_path: String,
    repository_path: String,
    pub head: Option<String>,
    /// `core.ignoreCase` and `core.precomposeUnicode`.
    pub ignore_case: bool,
    pub compose: bool,
    index_file: PathBuf,
    hash: Kind,
    /// libgit2 cannot read a sparse or split index. `None` where there is no index yet.
    index: OnceLock<Result<Option<gix_index::File>, String>>,
}

impl Checkout {
    /// The repository at `path`, or for the project's root the one around it, with the ignore rules that it brings.
    pub fn find(workspace: &Workspace, path: &str) -> io::Result<Option<(Self, Vec<Layer>)>> {
        let Some(repository) = try_open(&workspace.root, path)? else {
            return Ok(None);
        };
        let Some(repository_path) = path_in(&repository, &names::under(&workspace.root, path))
        else {
            return Ok(None);
        };
        let config = repository.config().map_err(io::Error::other)?;
        let layers = outer_layers(workspace, &repository, &config, &repository_path);
        let checkout = Self {
            project_path: path.into(),
            repository_path,
            head: head_of(&repository),
            ignore_case: config.get_bool("core.ignoreCase").unwrap_or(false),
            compose: config.get_bool("core.precomposeUnicode").unwrap_or(false),
            index_file: repository.path().join("index"),
            hash: if repository.object_format() == ObjectFormat::Sha1 {
                Kind::Sha1
            } else {
                Kind::Sha256
            },
            index: OnceLock::new(),
        };
        Ok(Some((checkout, layers)))
    }

    fn index(&self) -> io::Result<Option<&gix_index::File>> {
        let index = self.index.get_or_init(|| {
            let read =
                || gix_index::File::at(&self.index_file, self.hash, true, Default::default());
            self.index_file
                .exists()
                .then(read)
                .transpose()
                .map_err(|error| format!("its index: {error}"))
        });
        index
            .as_ref()
            .map(Option::as_ref)
            .map_err(|cause| io::Error::other(git2::Error::from_str(cause)))
    }

    /// How the index may spell `path`.
    fn keys(&self, path: &str) -> Vec<String> {
        let key = join(
            &self.repository_path,
            path[self.project_path.len()..].trim_start_matches('/'),
        );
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
        Ok(self
            .keys(path)
            .iter()
            .find_map(|key| index.entry_by_path((*names::to_bytes(key)).into())))
    }

    /// Whether Git has been told not to look at this file, as by `--skip-worktree`.
    pub fn overlooks(&self, path: &str) -> bool {
        let entry = self.entry(path).ok().flatten();
        entry.is_some_and(|entry| {
            entry
                .flags
                .intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID)
        })
    }

    /// Whether Git tracks `path` or anything below it.
    pub fn tracks(&self, path: &str) -> io::Result<bool> {
        Ok(self.entry(path)?.is_some() || self.tracks_below(path)?)
    }

    pub fn tracks_below(&self, folder: &str) -> io::Result<bool> {
        let Some(index) = self.index()? else {
            return Ok(false);
        };
        let has_below = |key: &String| {
            index
                .prefixed_entries((*names::to_bytes(&format!("{key}/"))).into())
                .is_some()
        };
        Ok(self.keys(folder).iter().any(has_below))
    }

    /// The commit that the index has for a submodule at `path`.
    pub fn submodule_commit(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self
            .entry(path)?
            .filter(|entry| entry.mode.is_submodule())
            .map(|entry| entry.id.to_string()))
    }
}

/// The ignore files that apply at `repository_path` and lie outside that folder, weakest first.
fn outer_layers(
    workspace: &Workspace,
    repository: &Repository,
    config: &git2::Config,
    repository_path: &str,
) -> Vec<Layer> {
    let top = repository.workdir().unwrap_or(&workspace.root);
    let mut files = Vec::new();
    if let Some(file) = excludes_file(workspace, config) {
        // Git reads a relative one from the top of the working tree.
        files.push((top.join(file), repository_path));
    }
    files.push((repository.commondir().join("info/exclude"), repository_path));
    let mut above = top.to_owned();
    let mut rest = repository_path;
    while !rest.is_empty() {
        files.push((above.join(".gitignore"), rest));
        let (next, below) = rest.split_once('/').unwrap_or((rest, ""));
        above = names::under(&above, next);
        rest = below;
    }
    let layer = |(file, below): (PathBuf, &str)| {
        let file = file.is_file().then(|| std::fs::File::open(file).ok())??;
        Some(Layer {
            below: below.into(),
            patterns: read_patterns(file)?,
        })
    };
    files.into_iter().filter_map(layer).collect()
}

/// The repository's own setting, else the user's. The daemon's environment is only the last resort.
fn excludes_file(workspace: &Workspace, config: &git2::Config) -> Option<PathBuf> {
    const KEY: &str = "core.excludesFile";
    let is_own = |entry: git2::ConfigEntry| {
        matches!(entry.level(), ConfigLevel::Local | ConfigLevel::Worktree)
    };
    if workspace.ignore_file.is_some() && !config.get_entry(KEY).is_ok_and(is_own) {
        return workspace.ignore_file.clone();
    }
    config
        .get_path(KEY)
        .ok()
        .or_else(ignore::gitignore::gitconfig_excludes_path)
}

/// Reads blobs, opening each repository once. A repository is named by the path in the project where it starts.
pub struct Blobs<'a> {
    root: &'a Path,
    opened: BTreeMap<String, Option<(Repository, String)>>,
}

impl<'a> Blobs<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            opened: BTreeMap::new(),
        }
    }

    /// With the path in it of the folder `start`.
    fn repository(&mut self, start: &str) -> Option<&(Repository, String)> {
        let opening = || {
            let repository = open(self.root, start)?;
            let path = path_in(&repository, &names::under(self.root, start))?;
            Some((repository, path))
        };
        self.opened
            .entry(start.into())
            .or_insert_with(opening)
            .as_ref()
    }

    pub fn read(&mut self, start: &str, id: &str) -> Option<Vec<u8>> {
        let (repository, _) = self.repository(start)?;
        let id = Oid::from_str_ext(id, repository.object_format()).ok()?;
        repository
            .find_blob(id)
            .ok()
            .map(|blob| blob.content().to_vec())
    }

    /// By name, the blobs that HEAD has in `folder`. One that is only staged could be pruned.
    pub fn committed_in(
        &mut self,
        start: &str,
        folder: &str,
    ) -> Option<BTreeMap<String, Committed>> {
        let (repository, start_in_repository) = self.repository(start)?;
        let key = join(
            start_in_repository,
            folder[start.len()..].trim_start_matches('/'),
        );
        let mut tree = repository.head().ok()?.peel_to_tree().ok()?;
        for part in key.split('/').filter(|part| !part.is_empty()) {
            let id = tree.get_name_bytes(&names::to_bytes(part))?.id();
            tree = repository.find_tree(id).ok()?;
        }
        let objects = repository.odb().ok()?;
        let format = repository.object_format();
        // A partial clone lacks some of its blobs.
        let present = tree
            .iter()
            .filter(|entry| objects.exists_ext(entry.id(), OdbLookupFlags::NO_REFRESH));
        Some(
            present
                .map(|entry| {
                    (
                        names::from_bytes(entry.name_bytes()),
                        Committed {
                            id: entry.id(),
                            format,
                        },
                    )
                })
                .collect(),
        )
    }
}

pub struct Committed {
    pub id: Oid,
    format: ObjectFormat,
}

impl Committed {
    pub fn is(&self, content: &[u8]) -> bool {
        Oid::hash_object_ext(ObjectType::Blob, content, self.format).is_ok_and(|id| id == self.id)
    }
}
