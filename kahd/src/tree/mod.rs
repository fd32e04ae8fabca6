//! Records of the working tree: taking one, comparing the tree with it, and putting it back. Content decides, and Git's own view of
//! what changed is never asked: it misses second edits and runs the repository's filters. Nothing here writes to
//! `.git` or starts a program.

mod compare;
mod diff;
mod git;
mod inspect;
mod names;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod restore;
mod rules;
mod scan;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use compare::{changes, topmost_new};
pub use diff::unified_diff;
pub use git::head;
pub use git::prepare as prepare_git;
pub use inspect::{changed_since, false_citations, read_attachment};
pub use names::shown;
pub use restore::Restore;
pub use scan::Scan;

/// Larger files are hashed and not copied.
const LARGEST_COPY: u64 = 64 << 20;

/// Where a record keeps content that Git does not hold.
pub trait Vault: Sync {
    fn put(&self, content: &[u8]) -> io::Result<Source>;
    fn get(&self, pack: u32, offset: u64, size: u64) -> io::Result<Vec<u8>>;
}

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub header: Header,
    /// By path from the root, which is `""`.
    pub folders: BTreeMap<String, Arc<Folder>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    /// The commit that was checked out.
    pub head: Option<String>,
    /// The policy's globs at the time.
    pub ignore: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Folder {
    /// While this holds, no name in the folder has changed.
    stamp: Option<u64>,
    #[serde(default, skip_serializing_if = "rules::Rules::is_empty")]
    rules: rules::Rules,
    mode: u32,
    /// Both sorted by name.
    files: Vec<File>,
    folders: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct File {
    name: String,
    kind: Kind,
    mode: u32,
    size: u64,
    #[serde(with = "hex")]
    sha256: [u8; 32],
    /// While this holds, the file need not be read again.
    stamp: Option<u64>,
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    File,
    /// Its content is its target.
    Link,
    /// Its size and time stand in for its content.
    Unreadable,
    Folder,
    /// A socket, pipe or device.
    Special,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    NotKept,
    /// A blob of the commit that was checked out.
    Git(Box<str>),
    /// A pack, and the offset in it.
    Pack(u32, u64),
}

/// What the system says of a name, without following a link.
#[derive(Clone, Copy, Debug)]
struct Status {
    kind: Kind,
    mode: u32,
    size: u64,
    /// In nanoseconds since the epoch.
    modified: i128,
    /// The same, for the time that no program can set back.
    changed: i128,
    number: u64,
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { [folder, "/", name].concat() }
}

/// The folders that lead to `path`, outermost first.
pub fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

impl Folder {
    fn file(&self, name: &str) -> Option<&File> {
        self.files.binary_search_by(|file| file.name.as_str().cmp(name)).ok().map(|index| &self.files[index])
    }
}

impl Snapshot {
    /// The same for two snapshots exactly when [`changes`] finds none.
    pub fn content_hash(&self) -> String {
        let mut hasher = Sha256::new();
        for (path, file) in
            self.folders.iter().flat_map(|(path, folder)| folder.files.iter().map(move |file| (path, file)))
        {
            let numbers =
                [path.len() as u32, file.name.len() as u32, file.kind as u32, file.mode].map(u32::to_le_bytes);
            [numbers.as_flattened(), path.as_bytes(), file.name.as_bytes(), &file.sha256]
                .iter()
                .for_each(|part| hasher.update(part));
        }
        hex::encode(hasher.finalize())
    }

    pub fn mode(&self, path: &str) -> Option<u32> {
        self.file(path).map(|file| file.mode)
    }

    fn file(&self, path: &str) -> Option<&File> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.folders.get(folder)?.file(name)
    }
}
