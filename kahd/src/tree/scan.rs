//! Walking the tree, in parallel. A file whose stamp is that of the last record is not read, and such a folder is
//! not listed.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

use globset::GlobSet;
use kah_proto::{BRIDGE_DIR, IoContext, Result};
use sha2::{Digest, Sha256};

use super::git::{self, Checkout};
use super::os::{self, Directory};
use super::rules::{Chain, Rules};
use super::{File, Folder, Header, Kind, LARGEST_COPY, Snapshot, Source, Status, Vault, join, names};
use crate::workflow::glob_set;

/// Claude rewrites this whenever the user allows a tool.
const CLAUDE_LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const MOST_THREADS: usize = 8;
const SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy)]
pub struct Scan<'a> {
    pub root: &'a Path,
    /// The last record; an empty one if there is none.
    pub last: &'a Snapshot,
    /// Exact paths to leave out.
    pub left_out: &'a BTreeSet<String>,
}

impl Scan<'_> {
    /// The present tree under the last record's rules.
    pub fn as_recorded(self) -> Result<Snapshot> {
        self.run(self.last.header.clone(), false, None)
    }

    /// The present tree under the present rules. With a `vault` its content is kept, which makes it a record.
    pub fn afresh(self, ignore: Vec<String>, vault: Option<&dyn Vault>) -> Result<Snapshot> {
        self.run(Header { head: git::head(self.root), ignore }, true, vault)
    }

    /// What the last record's rules hide and those of `earlier` would not have. Nothing hidden is entered or read.
    pub fn newly_ignored(self, earlier: &Snapshot) -> Result<Vec<String>> {
        let no_rules = Rules::default();
        let earlier_rules = |path: &str| earlier.folders.get(path).map_or(&no_rules, |folder| &folder.rules);
        if self.last.folders.iter().all(|(path, folder)| folder.rules == *earlier_rules(path)) {
            return Ok(Vec::new());
        }
        let (globs, mut hidden, mut visits) =
            (glob_set(&self.last.header.ignore)?, Vec::new(), vec![(String::new(), None)]);
        while let Some((path, above)) = visits.pop() {
            let opened = Directory::open(names::under(self.root, &path).components().as_path()).ok();
            let Some((folder, directory)) =
                self.last.folders.get(&path).zip(opened).filter(|_| !earlier_rules(&path).ignored)
            else {
                continue;
            };
            let chain = Chain::extend(above, &path, earlier_rules(&path));
            visits.extend(folder.folders.iter().map(|name| (join(&path, name), chain.clone())));
            for name in directory.names().unwrap_or_default() {
                let (path, is_recorded) =
                    (join(&path, &name), folder.file(&name).is_some() || folder.folders.binary_search(&name).is_ok());
                let status = (!is_recorded && !self.is_left_out(&globs, &name, &path))
                    .then(|| directory.status(&name).ok())
                    .flatten();
                let was_hidden = |kind| chain.as_ref().is_some_and(|chain| chain.ignores(&path, kind == Kind::Folder));
                if status.is_some_and(|status| status.kind != Kind::Special && !was_hidden(status.kind)) {
                    hidden.push(path);
                }
            }
        }
        Ok(hidden)
    }

    fn is_left_out(self, globs: &GlobSet, name: &str, path: &str) -> bool {
        name == ".git"
            || path == BRIDGE_DIR
            || path == CLAUDE_LOCAL_SETTINGS
            || self.left_out.contains(path)
            || globs.is_match(path)
    }

    fn run(self, header: Header, fresh_rules: bool, vault: Option<&dyn Vault>) -> Result<Snapshot> {
        let started = jiff::Timestamp::now().as_nanosecond();
        let found = Mutex::new(Vec::new());
        let walk = Walk { scan: self, fresh_rules, vault, globs: glob_set(&header.ignore)?, started, found };
        let threads = std::thread::available_parallelism().map_or(1, |threads| threads.get().min(MOST_THREADS));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| os::lower_thread_priority());
        let pool = pool.build().map_err(io::Error::other).cannot("start a scan of the tree")?;
        pool.scope(|scope| walk.visit(scope, Visit::default()));
        let folders = walk.found.into_inner().expect("a panic would have ended the scope");
        Ok(Snapshot { header, folders: folders.into_iter().collect::<Result<_>>()? })
    }
}

type Found = Result<(String, Arc<Folder>)>;

struct Walk<'a> {
    scan: Scan<'a>,
    fresh_rules: bool,
    vault: Option<&'a dyn Vault>,
    globs: GlobSet,
    started: i128,
    found: Mutex<Vec<Found>>,
}

/// A folder to visit, with what it inherits.
#[derive(Default)]
struct Visit {
    path: String,
    ignored: bool,
    chain: Option<Arc<Chain>>,
    checkout: Option<Arc<Checkout>>,
}

impl Walk<'_> {
    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, mut visit: Visit) {
        let place = names::under(self.scan.root, &visit.path);
        let found = match Directory::open(place.components().as_path()) {
            // Gone or closed to this user, so its files count as deleted.
            Err(error) if !visit.path.is_empty() && is_out_of_reach(&error) => return,
            opened => opened.and_then(|directory| self.read(&directory, &mut visit)),
        };
        if let Ok(folder) = &found {
            for name in &folder.folders {
                let (chain, checkout) = (visit.chain.clone(), visit.checkout.clone());
                let ignored = folder.rules.tracked.binary_search(name).is_ok();
                let below = Visit { path: join(&visit.path, name), ignored, chain, checkout };
                scope.spawn(move |scope| self.visit(scope, below));
            }
        }
        let found = found.map(|folder| (visit.path, folder)).cannot(format_args!("scan {}", place.display()));
        self.found.lock().expect("nothing panics under this lock").push(found);
    }

    fn read(&self, directory: &Directory, visit: &mut Visit) -> io::Result<Arc<Folder>> {
        let last = self.scan.last.folders.get(&visit.path);
        let own = directory.own_status()?;
        let stamp = self.stamp(&own);
        let mut rules = if self.fresh_rules {
            let (mut rules, checkout) = Rules::read(self.scan.root, &visit.path, directory);
            visit.checkout = checkout.map(Arc::new).or(visit.checkout.take());
            rules.ignored = visit.ignored && !rules.repository;
            rules
        } else {
            last.map(|last| last.rules.clone()).unwrap_or_default()
        };
        visit.chain = Chain::extend(visit.chain.take(), &visit.path, &rules);

        if let Some(last) = last.filter(|last| !self.fresh_rules && stamp.is_some() && last.stamp == stamp) {
            let untouched = |file: &File| directory.status(&file.name).is_ok_and(|now| self.is_untouched(file, &now));
            if last.files.iter().all(untouched) {
                return Ok(last.clone());
            }
        }

        let mut names = directory.names()?;
        names.sort_unstable();
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for name in names {
            let status = match directory.status(&name) {
                Err(error) if is_out_of_reach(&error) => continue,
                status => status?,
            };
            let path = join(&visit.path, &name);
            if status.kind == Kind::Special || self.scan.is_left_out(&self.globs, &name, &path) {
                continue;
            }
            let is_folder = status.kind == Kind::Folder;
            if rules.ignored || visit.chain.as_ref().is_some_and(|chain| chain.ignores(&path, is_folder)) {
                if visit.checkout.as_ref().is_some_and(|checkout| checkout.tracks(&path)) {
                    rules.tracked.push(name.clone());
                } else if rules.tracked.binary_search(&name).is_err() {
                    continue;
                }
            }
            match last.and_then(|last| last.file(&name)) {
                _ if is_folder => folders.push(name),
                Some(last) if self.is_untouched(last, &status) => files.push(last.clone()),
                last => files.extend(self.read_file(directory, visit, name, status, last)?),
            }
        }
        files.shrink_to_fit();
        Ok(Arc::new(Folder { stamp, rules, mode: own.mode, files, folders }))
    }

    /// `None` for a change so recent that a second one could get the same time.
    fn stamp(&self, status: &Status) -> Option<u64> {
        let resolution = if status.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        let mut hasher = DefaultHasher::new();
        (status.changed as u64, status.modified as u64, status.size, status.number, status.mode).hash(&mut hasher);
        // 53 bits, so that the number survives any JSON reader.
        (status.changed + resolution < self.started).then(|| hasher.finish() >> 11)
    }

    fn is_untouched(&self, file: &File, now: &Status) -> bool {
        file.stamp.is_some() && file.stamp == self.stamp(now)
    }

    /// `None` if the file has just gone.
    fn read_file(
        &self,
        directory: &Directory,
        visit: &Visit,
        name: String,
        status: Status,
        last: Option<&File>,
    ) -> io::Result<Option<File>> {
        let keep = self.vault.filter(|_| status.size <= LARGEST_COPY);
        let (mut kind, mut size, mut hasher) = (status.kind, status.size, Sha256::new());
        let content = match read_content(directory, &name, &status, keep.is_some(), &mut hasher) {
            Ok(content) => content,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                kind = Kind::Unreadable;
                hasher.update(format!("{size} {}", status.modified));
                None
            }
            Err(error) => return Err(io::Error::new(error.kind(), format!("{}: {error}", names::shown(&name)))),
        };
        let sha256: [u8; 32] = hasher.finalize().into();
        let mut source = Source::NotKept;
        if let Some((vault, content)) = keep.zip(content) {
            size = content.len() as u64;
            let committed = || visit.checkout.as_ref()?.blob_with(&join(&visit.path, &name), &content);
            source = match last.filter(|last| last.sha256 == sha256 && matches!(last.source, Source::Pack(..))) {
                Some(last) => last.source.clone(),
                None => committed().map_or_else(|| vault.put(&content), |id| Ok(Source::Git(id.to_string().into())))?,
            };
        }
        Ok(Some(File { name, kind, mode: status.mode, size, sha256, stamp: self.stamp(&status), source }))
    }
}

/// Feeds the content to `hasher`, and returns it if it is `wanted`.
fn read_content(
    directory: &Directory,
    name: &str,
    status: &Status,
    wanted: bool,
    hasher: &mut Sha256,
) -> io::Result<Option<Vec<u8>>> {
    if status.kind == Kind::Link {
        return directory.link_target(name).inspect(|target| hasher.update(target)).map(Some);
    }
    // A file that is still growing is read up to the size that was seen.
    let mut file = directory.open_file(name)?.take(status.size);
    let chunk = if wanted { status.size } else { status.size.min(1 << 18) };
    let mut content = Vec::with_capacity(chunk as usize);
    while file.by_ref().take(chunk).read_to_end(&mut content)? > 0 {
        hasher.update(&content);
        if wanted {
            break;
        }
        content.clear();
    }
    Ok(wanted.then_some(content))
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied)
}
