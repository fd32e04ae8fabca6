//! The little that is asked of Git: its ignore files, what it tracks, and blobs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use git2::{ObjectFormat, ObjectType, OdbLookupFlags, Oid, Repository, RepositoryOpenFlags};

use gix_index::hash::Kind;

use super::rules::{Layer, read_patterns};
use super::{join, names};

/// Lets libgit2 open partial clones and repositories of other owners. Both are safe here: nothing is fetched, and no
/// program that a repository names is run.
///
/// # Safety
/// No other thread may be using libgit2.
pub unsafe fn prepare() {
    // SAFETY: the caller rules out concurrent use.
    unsafe {
        let _ = git2::opts::set_extensions(&["partialclone", "relativeworktrees"]);
        let _ = git2::opts::set_verify_owner_validation(false);
    }
}

fn open(folder: &Path, search_upward: bool) -> Option<Repository> {
    let flags = if search_upward { RepositoryOpenFlags::CROSS_FS } else { RepositoryOpenFlags::NO_SEARCH };
    Repository::open_ext(folder, flags, [] as [&OsStr; 0]).ok()
}

/// A repository whose working tree holds a folder of the project.
pub struct Checkout {
    folder: PathBuf,
    /// That folder's path in the project, and its path in the repository.
    project_path: String,
    repository_path: String,
    format: ObjectFormat,
    pub ignore_case: bool,
    /// By path in the repository, with the blob that HEAD has for it.
    tracked: OnceLock<BTreeMap<String, Option<Oid>>>,
}

impl Checkout {
    /// The repository at `path`, or for the project's root the one around it, with the ignore rules that it brings.
    pub fn find(root: &Path, path: &str) -> Option<(Self, Vec<Layer>)> {
        let folder = names::under(root, path);
        let repository = open(&folder, path.is_empty())?;
        let top = repository.workdir()?.canonicalize().ok()?;
        let repository_path = names::from_path(folder.canonicalize().ok()?.strip_prefix(&top).ok()?);

        let configured = repository.config().and_then(|config| config.get_path("core.excludesFile")).ok();
        let global = configured.or_else(ignore::gitignore::gitconfig_excludes_path);
        let files = global.into_iter().chain([repository.commondir().join("info/exclude")]);
        let mut files: Vec<_> = files.map(|file| (file, repository_path.as_str())).collect();
        let (mut above, mut rest) = (top, repository_path.as_str());
        while !rest.is_empty() {
            files.push((above.join(".gitignore"), rest));
            let (next, below) = rest.split_once('/').unwrap_or((rest, ""));
            (above, rest) = (names::under(&above, next), below);
        }
        let layer = |(file, below): (PathBuf, &str)| {
            let file = file.is_file().then(|| std::fs::File::open(file).ok())??;
            Some(Layer { below: below.into(), patterns: read_patterns(file)? })
        };
        let layers = files.into_iter().filter_map(layer).collect();
        let format = repository.object_format();
        let ignore_case = repository.config().and_then(|config| config.get_bool("core.ignoreCase")).unwrap_or(false);
        Some((
            Self { folder, project_path: path.into(), repository_path, format, ignore_case, tracked: OnceLock::new() },
            layers,
        ))
    }

    fn key(&self, path: &str) -> String {
        join(&self.repository_path, path[self.project_path.len()..].trim_start_matches('/'))
    }

    fn tracked(&self) -> &BTreeMap<String, Option<Oid>> {
        self.tracked.get_or_init(|| open(&self.folder, true).map(|repository| tracked(&repository)).unwrap_or_default())
    }

    /// Whether Git tracks `path` or anything below it.
    pub fn tracks(&self, path: &str) -> bool {
        let (key, tracked) = (self.key(path), self.tracked());
        let below = format!("{key}/");
        tracked.contains_key(&key) || tracked.range(below.clone()..).next().is_some_and(|(k, _)| k.starts_with(&below))
    }

    /// The committed blob that is `content` byte for byte. One that is only staged could be pruned.
    pub fn blob_with(&self, path: &str, content: &[u8]) -> Option<Oid> {
        let committed = (*self.tracked().get(&self.key(path))?)?;
        (Oid::hash_object_ext(ObjectType::Blob, content, self.format).ok()? == committed).then_some(committed)
    }
}

fn tracked(repository: &Repository) -> BTreeMap<String, Option<Oid>> {
    // libgit2 cannot read a sparse or split index.
    let hash = if repository.object_format() == ObjectFormat::Sha1 { Kind::Sha1 } else { Kind::Sha256 };
    let mut tracked = BTreeMap::new();
    if let Ok(index) = gix_index::File::at(repository.path().join("index"), hash, true, Default::default()) {
        tracked.extend(index.entries().iter().map(|entry| (names::from_bytes(entry.path(&index)), None)));
    }
    let Ok(objects) = repository.odb() else { return tracked };
    let head = repository.head().and_then(|head| head.peel_to_tree());
    let mut trees = Vec::from_iter(head.ok().map(|tree| (String::new(), tree)));
    while let Some((folder, tree)) = trees.pop() {
        for entry in &tree {
            let path = join(&folder, &names::from_bytes(entry.name_bytes()));
            if entry.kind() == Some(ObjectType::Tree) {
                trees.extend(repository.find_tree(entry.id()).ok().map(|tree| (path, tree)));
            } else {
                // A partial clone lacks some of its blobs.
                tracked.insert(path, objects.exists_ext(entry.id(), OdbLookupFlags::NO_REFRESH).then(|| entry.id()));
            }
        }
    }
    tracked
}

pub fn head(root: &Path) -> Option<String> {
    Some(open(root, true)?.head().ok()?.target()?.to_string())
}

/// Reads blobs, opening each repository once.
pub struct Blobs<'a> {
    root: &'a Path,
    opened: BTreeMap<String, Option<Repository>>,
}

impl<'a> Blobs<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, opened: BTreeMap::new() }
    }

    /// `checkout` is the path in the project where the blob's repository starts.
    pub fn read(&mut self, checkout: &str, id: &str) -> Option<Vec<u8>> {
        let opening = || open(&names::under(self.root, checkout), checkout.is_empty());
        let repository = self.opened.entry(checkout.into()).or_insert_with(opening).as_ref()?;
        let id = Oid::from_str_ext(id, repository.object_format()).ok()?;
        repository.find_blob(id).ok().map(|blob| blob.content().to_vec())
    }
}
