//! Records of the working tree: taking one, comparing the tree with it, and putting it back.
//!
//! 1. `scan` walks the tree and hashes its files. The result is a [`Snapshot`].
//! 2. `keep` finds each file's content in Git, or copies it. The store saves that as a *record*.
//! 3. `compare` says how two snapshots differ. `listing` and `diff` describe that for a review.
//! 4. `restore` undoes the differences.
//!
//! Only content decides what has changed. `git status` is not used, because it misses a second edit
//! of a changed file and runs the repository's filters. Nothing here writes to `.git` or starts a
//! program. Paths start at the project's root, and have `/` between their parts on every system.
//!
//! | A path is | If |
//! |---|---|
//! | hidden | Git ignores it now and does not track it. A record has only its name. |
//! | private | it was hidden before the work began. Its content is never kept or shown. |
//! | left out | it is untracked, and one of the `exemptions` covers it. |
//! | exempt | it is tracked, but set aside. It is listed, and no gate depends on its content. |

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

    fn check_not_stopped(&self) -> io::Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            Err(io::Error::other("it was stopped"))
        } else {
            Ok(())
        }
    }
}

/// Threads with a low priority, so that a scan does not delay messages and hooks.
fn background_threads() -> Result<rayon::ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, |count| count.get());
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cores.min(MOST_THREADS))
        .start_handler(|_| os::lower_thread_priority())
        .build();
    pool.map_err(io::Error::other)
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
    /// When the content or the metadata last changed. No program can set this back.
    changed: i128,
    /// The inode number, or 0 on Windows.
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
