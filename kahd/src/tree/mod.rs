//! Records of the working tree: taking one, comparing the tree with it, and putting it back. Content decides, and
//! Git's own view of what changed is never asked: it misses second edits and runs the repository's filters. Nothing
//! here writes to `.git` or starts a program.
//!
//! | A path is | If |
//! |---|---|
//! | hidden | Git ignores it now and does not track it. A record has only its name. |
//! | private | it was hidden before the work began. Its content is never kept or shown, even once it is not hidden. |
//! | left out | it is untracked, and a glob of the user's or the fixed list of temporary files covers it. |
//! | exempt | it is tracked, and a glob of the user's covers it. It is listed, and no gate rests on its content. |

mod compare;
mod contents;
mod diff;
mod exemptions;
mod git;
mod hidden;
mod history;
mod inspect;
mod keep;
mod listing;
mod names;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod private;
mod renames;
mod restore;
mod rules;
mod scan;
mod snapshot;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kah_proto::client_files::ClientFiles;
use kah_proto::{IoContext, Result};

pub use compare::{changes, changes_by_rules, moved_repositories};
pub use git::{exclude_file, is_below_top, prepare as prepare_git};
pub use history::{git_activity, new_repositories, stash};
pub use inspect::false_citations;
pub use listing::Implemented;
pub use names::shown;
use private::Private;
pub use restore::Restore;
use snapshot::{File, Folder, Kind};
pub use snapshot::{Snapshot, Source, Written};

/// Larger files are hashed and not copied.
const LARGEST_COPY: u64 = 64 << 20;
const MOST_THREADS: usize = 8;

/// A working tree.
#[derive(Clone)]
pub struct Workspace {
    pub root: PathBuf,
    /// The user's global ignore file, if a client has named it.
    pub ignore_file: Option<PathBuf>,
    /// The files that clients write by themselves. They are not taken for changes.
    pub client_files: ClientFiles,
    /// Once this is set, long work ends with an error.
    pub stop: Arc<AtomicBool>,
}

impl Workspace {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.into(),
            ignore_file: None,
            client_files: ClientFiles::default(),
            stop: Arc::default(),
        }
    }

    fn go_on(&self) -> io::Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            Err(io::Error::other("it was stopped"))
        } else {
            Ok(())
        }
    }
}

/// Threads that give way to messages and hooks.
fn background_threads() -> Result<rayon::ThreadPool> {
    let count =
        std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_THREADS));
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(count)
        .start_handler(|_| os::lower_thread_priority());
    pool.build()
        .map_err(io::Error::other)
        .cannot("start a scan of the tree")
}

/// Where a record keeps content that Git does not hold.
pub trait Vault: Sync {
    fn put(&self, content: &[u8]) -> io::Result<Source>;
    fn get(&self, pack: u32, offset: u64, size: u64) -> io::Result<Vec<u8>>;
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
    if folder.is_empty() {
        name.into()
    } else {
        [folder, "/", name].concat()
    }
}

/// The folder of `path`, and its name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The folders that lead to `path`, outermost first.
pub fn folders_of(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}
