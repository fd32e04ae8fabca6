//! What a tree held at one moment. A snapshot that has been saved, with its content, is a record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kah_proto::{ChangeKind, Origin};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::rules::Rules;
use super::{Private, folders_of, join, split};

/// The result of a scan. Cloning it is cheap, because the folders are shared.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub header: Header,
    /// By path from the root, which is `""`.
    pub folders: BTreeMap<String, Arc<Folder>>,
}

/// What a snapshot knows besides its folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// The commit that was checked out.
    pub head: Option<String>,
    /// The newest entry of `git stash`.
    pub stash: Option<String>,
    /// The user's globs, and the design's `planned_files`, at the time.
    pub ignore: Vec<String>,
    pub planned: Vec<String>,
    /// This and the next are handed on from record to record. `None` until it has been looked up.
    pub private: Option<Arc<Private>>,
    /// By path.
    pub written_by_checks: Arc<BTreeMap<String, Written>>,
}

/// What a run of the checks left at a path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Written {
    /// This is true only while the file has the content of `sha256`.
    pub origin: Origin,
    #[serde(with = "hex")]
    pub sha256: [u8; 32],
    /// Whether some run made a file here where there was none.
    pub created: bool,
}

/// What is directly in one folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Folder {
    /// While the folder has this stamp, no name in it has changed. See `scan::files`.
    pub(super) stamp: Option<u64>,
    #[serde(default, skip_serializing_if = "Rules::is_empty")]
    pub(super) rules: Rules,
    pub(super) mode: u32,
    /// Both sorted by name.
    pub(super) files: Vec<File>,
    pub(super) folders: Vec<String>,
    /// The names that Git ignores, sorted. A folder's ends with `/`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) hidden: Vec<String>,
    /// The names that an exemption leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) left_out: Vec<String>,
    /// For a submodule or a nested repository: the commit that Git would record for this folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) head: Option<String>,
}

/// A file or a link.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct File {
    pub name: String,
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    #[serde(with = "hex")]
    pub sha256: [u8; 32],
    /// While it has this stamp, the file need not be read again.
    pub stamp: Option<u64>,
    pub source: Source,
    /// A tracked file that the user has set aside. It is listed, but no gate depends on its content.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exempt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    File,
    /// Its content is its target.
    Link,
    /// Its size and time stand in for its content.
    Unreadable,
    Folder,
    /// A socket, pipe or device.
    Special,
}

/// Where a file's recorded content can be found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Only its hash is known.
    NotKept,
    /// A blob of the commit that was checked out, perhaps with the other kind of line end.
    Git(Box<str>),
    /// A pack, and the offset in it.
    Pack(u32, u64),
}

impl Header {
    /// Whether both have the same globs of the user and of the design.
    pub(super) fn has_globs_of(&self, other: &Self) -> bool {
        self.ignore == other.ignore && self.planned == other.planned
    }
}

impl Folder {
    pub(super) fn file(&self, name: &str) -> Option<&File> {
        let index = self
            .files
            .binary_search_by(|file| file.name.as_str().cmp(name));
        Some(&self.files[index.ok()?])
    }

    /// Whether a scan found nothing here that counts.
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.folders.is_empty()
    }
}

impl Snapshot {
    /// The same for two snapshots exactly when they differ in nothing but exempt files.
    pub fn content_hash(&self) -> String {
        let mut hasher = Sha256::new();
        for (folder, file) in self.files().filter(|(_, file)| !file.exempt) {
            let numbers = [
                folder.len() as u32,
                file.name.len() as u32,
                file.kind as u32,
                file.mode,
            ];
            hasher.update(numbers.map(u32::to_le_bytes).as_flattened());
            hasher.update(folder);
            hasher.update(&file.name);
            hasher.update(file.sha256);
        }
        for (path, folder) in &self.folders {
            if let Some(head) = &folder.head {
                hasher.update(format!("\0{path}\0{head}"));
            }
        }
        hex::encode(hasher.finalize())
    }

    /// All files, each with the path of its folder.
    pub(super) fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.folders
            .iter()
            .flat_map(|(path, folder)| folder.files.iter().map(move |file| (path.as_str(), file)))
    }

    pub(super) fn file(&self, path: &str) -> Option<&File> {
        let (folder, name) = split(path);
        self.folders.get(folder)?.file(name)
    }

    /// The commit of the submodule or nested repository at `folder`.
    pub(super) fn head_at(&self, folder: &str) -> Option<&str> {
        self.folders.get(folder)?.head.as_deref()
    }

    /// Whether the file at `path` is as the checked-out commit has it.
    pub(super) fn is_committed(&self, path: &str) -> bool {
        self.file(path)
            .is_some_and(|file| matches!(file.source, Source::Git(_)))
    }

    pub fn has(&self, path: &str) -> bool {
        self.file(path).is_some()
    }

    pub(super) fn has_folder_of(&self, path: &str) -> bool {
        self.folders.contains_key(split(path).0)
    }

    pub fn mode(&self, path: &str) -> Option<u32> {
        self.file(path).map(|file| file.mode)
    }

    pub fn sha256(&self, path: &str) -> Option<[u8; 32]> {
        self.file(path).map(|file| file.sha256)
    }

    pub fn is_exempt(&self, path: &str) -> bool {
        self.file(path).is_some_and(|file| file.exempt)
    }

    /// Whether both have the same at `path`, or both have nothing.
    pub fn agrees_with(&self, other: &Self, path: &str) -> bool {
        let essentials = |file: &File| (file.kind, file.mode, file.sha256);
        self.file(path).map(essentials) == other.file(path).map(essentials)
    }

    /// Whether a scan under the rules of `record` would have found the very files that this one found.
    pub fn sees_like(&self, record: &Self) -> bool {
        let is_edit = |(_, change): &(String, ChangeKind)| {
            matches!(change, ChangeKind::Modified | ChangeKind::Mode)
        };
        self.header.has_globs_of(&record.header)
            && self.ignores_like(record)
            && super::changes(record, self).iter().all(is_edit)
    }

    /// Whether each of its folders has the ignore rules that it has in `other`.
    pub fn ignores_like(&self, other: &Self) -> bool {
        let no_rules = Rules::default();
        self.folders
            .iter()
            .all(|(path, folder)| match other.folders.get(path) {
                Some(theirs) => folder.rules.ignore_alike(&theirs.rules),
                None => folder.rules.ignore_alike(&no_rules),
            })
    }

    pub fn is_private(&self, path: &str) -> bool {
        self.header
            .private
            .as_ref()
            .is_some_and(|private| private.contains(path))
    }

    /// How a run of the checks came to write this file, if nothing has changed it since.
    pub fn origin_in_checks(&self, path: &str) -> Option<Origin> {
        let written = self.header.written_by_checks.get(path)?;
        (self.sha256(path) == Some(written.sha256)).then_some(written.origin)
    }

    /// Where the repository that holds `path` starts.
    pub(super) fn repository_of<'a>(&self, path: &'a str) -> &'a str {
        for folder in folders_of(path).rev() {
            let found = self.folders.get(folder);
            if found.is_some_and(|found| found.rules.repository) {
                return folder;
            }
        }
        ""
    }

    /// The paths that Git ignores. A folder's ends with `/`.
    pub(super) fn hidden(&self) -> impl Iterator<Item = String> {
        self.folders
            .iter()
            .flat_map(|(path, folder)| folder.hidden.iter().map(move |name| join(path, name)))
    }

    /// Whether Git ignored `path`, or a folder that leads to it.
    pub fn hides(&self, path: &str) -> bool {
        let is_listed = |path: &str, end: &str| {
            let (folder, name) = split(path);
            let Some(folder) = self.folders.get(folder) else {
                return false;
            };
            folder.hidden.binary_search(&format!("{name}{end}")).is_ok()
        };
        is_listed(path, "") || folders_of(path).any(|folder| is_listed(folder, "/"))
    }

    /// The packs that hold its content.
    pub fn packs(&self) -> BTreeSet<u32> {
        let mut packs = BTreeSet::new();
        for (_, file) in self.files() {
            if let Source::Pack(pack, _) = file.source {
                packs.insert(pack);
            }
        }
        packs
    }

    /// Makes the next scan list every folder, whether or not it has changed.
    pub fn forget_folder_stamps(&mut self) {
        for folder in self.folders.values_mut() {
            Arc::make_mut(folder).stamp = None;
        }
    }
}
