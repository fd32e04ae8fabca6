//! Walking the tree, in parallel. A file whose stamp is that of the last snapshot is not read, and such a folder is
//! not listed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Mutex};

use kah_proto::{BRIDGE_DIR, IoContext, Result};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::exemptions::{Exemptions, Treatment};
use super::git::{self, Checkout};
use super::hidden::is_cache;
use super::os::Directory;
use super::rules::{Chain, Rules};
use super::snapshot::Header;
use super::{
    File, Folder, Kind, Snapshot, Source, Status, Workspace, background_threads, join, names,
};

const SECOND: i128 = 1_000_000_000;
const CHUNK: u64 = 1 << 18;

impl Workspace {
    /// The present tree under the rules that `last` was taken with, so that no new rule can hide a change. Files that
    /// a `newer` snapshot has hashed are not read again.
    pub fn as_recorded(&self, last: &Snapshot, newer: Option<&Snapshot>) -> Result<Snapshot> {
        self.scan(last, newer.unwrap_or(last), last.header.clone(), false)
    }

    /// The present tree under the present rules: what `git add -A` would take, less the exemptions.
    pub fn afresh(
        &self,
        last: &Snapshot,
        ignore: Vec<String>,
        planned: Vec<String>,
    ) -> Result<Snapshot> {
        let header = Header {
            head: git::head(&self.root),
            ignore,
            planned,
            ..last.header.clone()
        };
        self.scan(last, last, header, true)
    }

    fn scan(
        &self,
        last: &Snapshot,
        newest: &Snapshot,
        header: Header,
        fresh_rules: bool,
    ) -> Result<Snapshot> {
        let has_other_globs =
            header.ignore != last.header.ignore || header.planned != last.header.planned;
        let walk = Walk {
            workspace: self,
            last,
            newest,
            fresh_rules,
            exemptions: Exemptions::of(self, &header)?,
            started: jiff::Timestamp::now().as_nanosecond(),
            found: Mutex::default(),
        };
        background_threads()?.scope(|scope| {
            walk.visit(
                scope,
                Visit {
                    has_other_rules: has_other_globs,
                    ..Visit::default()
                },
            )
        });
        let folders = walk
            .found
            .into_inner()
            .expect("a panic would have ended the scope");
        Ok(Snapshot {
            header,
            folders: folders.into_iter().collect::<Result<_>>()?,
        })
    }
}

type Found = Result<(String, Arc<Folder>)>;

struct Walk<'a> {
    workspace: &'a Workspace,
    last: &'a Snapshot,
    newest: &'a Snapshot,
    fresh_rules: bool,
    exemptions: Exemptions<'a>,
    started: i128,
    found: Mutex<Vec<Found>>,
}

/// A folder to visit, with what it inherits.
#[derive(Default)]
struct Visit {
    path: String,
    ignored: bool,
    /// A glob, or a rule here or above, differs from the last snapshot's.
    has_other_rules: bool,
    chain: Option<Arc<Chain>>,
    /// Only under fresh rules. Otherwise the last snapshot says what is tracked.
    checkout: Option<Arc<Checkout>>,
}

impl Visit {
    /// Whether Git tracks `name`, or anything below it. `known` has such names, and is kept sorted.
    fn is_tracked(&self, name: &str, known: &mut Vec<String>) -> io::Result<bool> {
        let Err(place) = known.binary_search_by(|other| other.as_str().cmp(name)) else {
            return Ok(true);
        };
        let Some(checkout) = &self.checkout else {
            return Ok(false);
        };
        let is_tracked = checkout.tracks(&join(&self.path, name))?;
        if is_tracked {
            known.insert(place, name.into());
        }
        Ok(is_tracked)
    }

    /// Whether Git's index still says what it said of each name in `last` whose treatment depends on that.
    fn tracks_as_in(&self, last: &Folder) -> io::Result<bool> {
        let Some(checkout) = &self.checkout else {
            return Ok(true);
        };
        let tracked = last
            .rules
            .tracked
            .iter()
            .chain(&last.rules.tracked_exemptions)
            .map(|name| (name, true));
        let untracked = last
            .hidden
            .iter()
            .chain(&last.left_out)
            .map(|name| (name, false));
        for (name, was_tracked) in tracked.chain(untracked) {
            if checkout.tracks(&join(&self.path, name.trim_end_matches('/')))? != was_tracked {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// A file that belongs in the snapshot.
struct Entry {
    name: String,
    status: Status,
    exempt: bool,
}

impl Walk<'_> {
    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, mut visit: Visit) {
        let place = names::under(&self.workspace.root, &visit.path);
        let found = match Directory::open(place.components().as_path()) {
            // Gone or closed to this user, so its files count as deleted.
            Err(error) if !visit.path.is_empty() && is_out_of_reach(&error) => return,
            opened => opened.and_then(|directory| self.read(&directory, &mut visit)),
        };
        if let Ok(folder) = &found {
            for name in &folder.folders {
                let below = Visit {
                    path: join(&visit.path, name),
                    ignored: folder.rules.tracked.binary_search(name).is_ok(),
                    has_other_rules: visit.has_other_rules,
                    chain: visit.chain.clone(),
                    checkout: visit.checkout.clone(),
                };
                scope.spawn(move |scope| self.visit(scope, below));
            }
        }
        let found = match found {
            Err(error) if git::is_unreadable_repository(&error) => {
                Err(git::unreadable_repository(&place, &error))
            }
            other => other.cannot(format_args!("scan {}", place.display())),
        };
        self.found
            .lock()
            .expect("nothing panics under this lock")
            .push(found.map(|folder| (visit.path, folder)));
    }

    fn read(&self, directory: &Directory, visit: &mut Visit) -> io::Result<Arc<Folder>> {
        self.workspace.go_on()?;
        let last = self.last.folders.get(&visit.path);
        let own = directory.own_status()?;
        let mut folder = Folder {
            stamp: self.stamp(&own),
            mode: own.mode,
            ..Folder::default()
        };
        let with_same_names =
            last.filter(|last| folder.stamp.is_some() && last.stamp == folder.stamp);
        let listed = if with_same_names.is_none() {
            Some(directory.names()?)
        } else {
            None
        };
        // A folder that has been recorded cannot drop out of view by becoming a worktree.
        let may_be_worktree = !visit.path.is_empty() && last.is_none_or(|last| last.is_bare());
        if may_be_worktree && git::is_linked_worktree(&self.workspace.root, &visit.path, directory)
        {
            return Ok(Arc::new(folder));
        }

        // A cache that appears with its own `.gitignore` hides nothing that was ever in view.
        let is_new_cache = last.is_none() && is_cache(&visit.path);
        if self.fresh_rules || is_new_cache {
            self.read_rules(directory, listed.as_deref(), visit, &mut folder)?;
        } else if let Some(last) = last {
            folder.rules = last.rules.clone();
            folder.head = last.head.clone();
        }
        visit.chain = Chain::extend(visit.chain.take(), &visit.path, &folder.rules);

        if let Some(last) =
            with_same_names.filter(|last| !visit.has_other_rules && last.head == folder.head)
        {
            let untouched = |file: &File| {
                directory
                    .status(&file.name)
                    .is_ok_and(|now| self.is_untouched(file, &now))
            };
            if last.files.iter().all(untouched) && visit.tracks_as_in(last)? {
                return Ok(last.clone());
            }
        }

        let mut names = listed.map_or_else(|| directory.names(), Ok)?;
        names.sort_unstable();
        let entries = self.sort_out(directory, names, visit, &mut folder)?;
        let newest = self.newest.folders.get(&visit.path);
        let read = |entry: Entry| {
            let earlier = newest
                .into_iter()
                .chain(last)
                .find_map(|folder| folder.file(&entry.name));
            self.read_file(directory, entry, earlier).transpose()
        };
        // One folder may hold all of a project's large files.
        folder.files = entries
            .into_par_iter()
            .filter_map(read)
            .collect::<io::Result<_>>()?;
        folder.files.shrink_to_fit();
        Ok(Arc::new(folder))
    }

    /// Notes the present rules in `folder`, and any commit. `listed` is `None` if its names are the last snapshot's.
    fn read_rules(
        &self,
        directory: &Directory,
        listed: Option<&[String]>,
        visit: &mut Visit,
        folder: &mut Folder,
    ) -> io::Result<()> {
        let last = self.last.folders.get(&visit.path);
        let may_have_rules = match listed {
            Some(names) => names
                .iter()
                .any(|name| name == ".git" || name.eq_ignore_ascii_case(".gitignore")),
            None => last.is_some_and(|last| !last.rules.is_empty()),
        };
        if may_have_rules || visit.path.is_empty() {
            let (rules, checkout) = Rules::read(
                self.workspace,
                &visit.path,
                directory,
                visit.checkout.as_deref(),
            )?;
            folder.rules = rules;
            if let Some(checkout) = checkout {
                folder.head = checkout.head.clone().filter(|_| !visit.path.is_empty());
                visit.checkout = Some(Arc::new(checkout));
            }
        }
        folder.rules.ignored = visit.ignored && !folder.rules.repository;
        visit.has_other_rules |= last.is_some_and(|last| !last.rules.ignore_alike(&folder.rules));

        // A submodule that is not checked out is an empty folder, and Git commits what the index says of it.
        let is_empty = match listed {
            Some(names) => names.is_empty(),
            None => last.is_some_and(|last| last.is_bare()),
        };
        if let Some(checkout) = &visit.checkout
            && is_empty
            && !folder.rules.repository
        {
            folder.head = checkout.submodule_commit(&visit.path)?;
        }
        Ok(())
    }

    /// Notes the subfolders and the ignored names in `folder`, and returns the files to record.
    fn sort_out(
        &self,
        directory: &Directory,
        names: Vec<String>,
        visit: &Visit,
        folder: &mut Folder,
    ) -> io::Result<Vec<Entry>> {
        // Under the rules of a snapshot, all that it has stays in view.
        let recorded = self
            .last
            .folders
            .get(&visit.path)
            .filter(|_| !self.fresh_rules);
        let mut entries = Vec::new();
        for name in names {
            let status = match directory.status(&name) {
                Err(error) if is_out_of_reach(&error) => continue,
                status => status?,
            };
            let path = join(&visit.path, &name);
            if status.kind == Kind::Special || name == ".git" || path == BRIDGE_DIR {
                continue;
            }
            let is_folder = status.kind == Kind::Folder;
            if let Some(file) = recorded
                .and_then(|recorded| recorded.file(&name))
                .filter(|_| !is_folder)
            {
                entries.push(Entry {
                    name,
                    status,
                    exempt: file.exempt,
                });
                continue;
            }
            let is_ignored = folder.rules.ignored
                || visit
                    .chain
                    .as_ref()
                    .is_some_and(|chain| chain.ignores(&path, is_folder));
            if is_ignored && !visit.is_tracked(&name, &mut folder.rules.tracked)? {
                folder
                    .hidden
                    .push(if is_folder { name + "/" } else { name });
                continue;
            }
            let treatment = match is_folder {
                true => self.exemptions.of_folder(&path),
                false => self.exemptions.of_file(&path, status.size == 0),
            };
            if treatment != Treatment::Counts
                && !visit.is_tracked(&name, &mut folder.rules.tracked_exemptions)?
            {
                // Filling the file would leave the folder's time as it is.
                if treatment == Treatment::EmptyPlaceholder {
                    folder.stamp = None;
                }
                folder.left_out.push(name);
            } else if is_folder {
                folder.folders.push(name);
            } else {
                entries.push(Entry {
                    name,
                    status,
                    exempt: treatment == Treatment::SetAside,
                });
            }
        }
        folder.hidden.sort_unstable();
        Ok(entries)
    }

    /// `None` for a change so recent that a second one could get the same time.
    fn stamp(&self, status: &Status) -> Option<u64> {
        let resolution = if status.changed % SECOND == 0 {
            2 * SECOND
        } else {
            SECOND / 50
        };
        let mut hasher = DefaultHasher::new();
        (
            status.changed as u64,
            status.modified as u64,
            status.size,
            status.number,
            status.mode,
        )
            .hash(&mut hasher);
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
        entry: Entry,
        last: Option<&File>,
    ) -> io::Result<Option<File>> {
        let Entry {
            name,
            status,
            exempt,
        } = entry;
        if let Some(last) = last.filter(|last| self.is_untouched(last, &status)) {
            return Ok(Some(File {
                exempt,
                ..last.clone()
            }));
        }
        let (kind, sha256) = match self.hash(directory, &name, &status) {
            Ok(sha256) => (status.kind, sha256),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => (
                Kind::Unreadable,
                Sha256::digest(format!("{} {}", status.size, status.modified)).into(),
            ),
            Err(error) => {
                return Err(io::Error::new(
                    error.kind(),
                    format!("{}: {error}", names::shown(&name)),
                ));
            }
        };
        let source = match last {
            Some(last) if last.sha256 == sha256 => last.source.clone(),
            _ => Source::NotKept,
        };
        let stamp = self.stamp(&status);
        Ok(Some(File {
            name,
            kind,
            mode: status.mode,
            size: status.size,
            sha256,
            stamp,
            source,
            exempt,
        }))
    }

    fn hash(&self, directory: &Directory, name: &str, status: &Status) -> io::Result<[u8; 32]> {
        if status.kind == Kind::Link {
            return Ok(Sha256::digest(directory.link_target(name)?).into());
        }
        // A file that is still growing is read up to the size that was seen.
        let mut file = directory.open_file(name)?.take(status.size);
        let mut chunk = Vec::with_capacity(status.size.min(CHUNK) as usize);
        let mut hasher = Sha256::new();
        while file.by_ref().take(CHUNK).read_to_end(&mut chunk)? > 0 {
            self.workspace.go_on()?;
            hasher.update(&chunk);
            chunk.clear();
        }
        Ok(hasher.finalize().into())
    }
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
    )
}
