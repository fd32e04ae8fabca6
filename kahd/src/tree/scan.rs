//! The scan: a parallel walk that makes a [`Snapshot`] of the working tree.
//!
//! A scan starts from the last snapshot, and for each folder it:
//! 1. finds the ignore rules: the present ones, or those of the last snapshot;
//! 2. reuses the last snapshot's folder, if nothing in it has changed;
//! 3. otherwise decides which names count (`select`), and hashes the changed files (`files`);
//! 4. queues the subfolders.
//!
//! Each step of a task needs a scan, so it must be fast. A *stamp* (see `files`) shows that a file
//! or a folder is unchanged without reading it.

mod files;
mod select;

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use kah_proto::{IoContext, Result};

use super::exemptions::Exemptions;
use super::git::{self, Checkout};
use super::hidden::is_cache;
use super::os::Directory;
use super::rules::{Chain, Rules};
use super::snapshot::Header;
use super::{Folder, Snapshot, Workspace, background_threads, join, names};

impl Workspace {
    /// The present tree under the rules of `last`, so that a new rule cannot hide a change.
    /// Files that a `newer` snapshot has hashed are not read again.
    pub fn as_recorded(&self, last: &Snapshot, newer: Option<&Snapshot>) -> Result<Snapshot> {
        let newest = newer.unwrap_or(last);
        self.scan(last, newest, last.header.clone(), RulesFrom::LastSnapshot)
    }

    /// The present tree under the present rules: what `git add -A` would take, without the
    /// exemptions. `ignore` has the user's globs, and `planned` the design's.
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
        self.scan(last, last, header, RulesFrom::Tree)
    }

    fn scan(
        &self,
        last: &Snapshot,
        newest: &Snapshot,
        header: Header,
        rules_from: RulesFrom,
    ) -> Result<Snapshot> {
        let walk = Walk {
            workspace: self,
            last,
            newest,
            rules_from,
            exemptions: Exemptions::of(self, &header)?,
            started: jiff::Timestamp::now().as_nanosecond(),
            found: Mutex::default(),
        };
        let root = Visit {
            has_other_rules: !header.has_globs_of(&last.header),
            ..Visit::default()
        };
        background_threads()?.scope(|scope| walk.visit(scope, root));
        let found = walk.found.into_inner();
        let found = found.expect("a panic would have ended the scope");
        let folders = found.into_iter().collect::<Result<_>>()?;
        Ok(Snapshot { header, folders })
    }
}

/// Where a scan gets its ignore rules, and learns what Git tracks.
#[derive(Clone, Copy, PartialEq)]
enum RulesFrom {
    Tree,
    LastSnapshot,
}

/// A scanned folder with its path, or the reason why it could not be scanned.
type Found = Result<(String, Arc<Folder>)>;

/// What all threads of one scan share.
struct Walk<'a> {
    workspace: &'a Workspace,
    last: &'a Snapshot,
    /// The first place to look for a file's hash. It may be `last`.
    newest: &'a Snapshot,
    rules_from: RulesFrom,
    exemptions: Exemptions<'a>,
    /// In nanoseconds since the epoch.
    started: i128,
    found: Mutex<Vec<Found>>,
}

/// A folder to visit, with what it inherits from the folders above.
#[derive(Default)]
struct Visit {
    path: String,
    /// A rule ignores this folder. It is visited because Git tracks something in it.
    ignored: bool,
    /// A glob, or a rule here or above, differs from the last snapshot's.
    has_other_rules: bool,
    chain: Option<Arc<Chain>>,
    /// The repository around this folder. `None` also where the rules are the last snapshot's.
    checkout: Option<Arc<Checkout>>,
}

impl Visit {
    fn is_root(&self) -> bool {
        self.path.is_empty()
    }

    /// The visit to the subfolder `name`. `rules` are this folder's.
    fn below(&self, name: &String, rules: &Rules) -> Self {
        Self {
            path: join(&self.path, name),
            ignored: rules.tracked.binary_search(name).is_ok(),
            has_other_rules: self.has_other_rules,
            chain: self.chain.clone(),
            checkout: self.checkout.clone(),
        }
    }
}

impl Walk<'_> {
    /// Scans one folder and queues its subfolders.
    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, mut visit: Visit) {
        let root = &self.workspace.root;
        let read = match Directory::below(root, &visit.path) {
            Ok(directory) => self.read_folder(&directory, &mut visit),
            // It is gone or closed to this user, so its files count as deleted.
            Err(error) if !visit.is_root() && is_out_of_reach(&error) => return,
            Err(error) => Err(error),
        };
        let found = match read {
            Ok(folder) => {
                for name in &folder.folders {
                    let below = visit.below(name, &folder.rules);
                    scope.spawn(move |scope| self.visit(scope, below));
                }
                Ok((visit.path, folder))
            }
            Err(error) => {
                let full_path = names::under(root, &visit.path);
                if git::is_unreadable_repository(&error) {
                    Err(git::unreadable_repository(&full_path, &error))
                } else {
                    Err(error).cannot(format_args!("scan {}", full_path.display()))
                }
            }
        };
        let mut all = self.found.lock().expect("nothing panics under this lock");
        all.push(found);
    }

    /// Also adds the folder's rules to `visit`, for the subfolders to inherit.
    fn read_folder(&self, directory: &Directory, visit: &mut Visit) -> io::Result<Arc<Folder>> {
        self.workspace.check_not_stopped()?;
        let last = self.last.folders.get(&visit.path);
        let status = directory.own_status()?;
        let mut folder = Folder {
            stamp: self.stamp(&status),
            mode: status.mode,
            ..Folder::default()
        };
        let last_stamp = last.and_then(|last| last.stamp);
        let has_same_names = folder.stamp.is_some() && folder.stamp == last_stamp;
        let listed = if has_same_names {
            None
        } else {
            Some(directory.names()?)
        };

        // A linked worktree is not a part of the project. But a folder with recorded files stays
        // in view, or an agent could hide changes by making it a worktree.
        let may_be_worktree = !visit.is_root() && last.is_none_or(|last| last.is_empty());
        if may_be_worktree && git::is_linked_worktree(&self.workspace.root, &visit.path, directory)
        {
            return Ok(Arc::new(folder));
        }

        // A new cache may bring its own `.gitignore`. That hides nothing that was recorded.
        let is_new_cache = last.is_none() && is_cache(&visit.path);
        if self.rules_from == RulesFrom::Tree || is_new_cache {
            self.read_rules(directory, listed.as_deref(), visit, &mut folder)?;
        } else if let Some(last) = last {
            folder.rules = last.rules.clone();
            folder.head = last.head.clone();
        }
        visit.chain = Chain::extend(visit.chain.take(), &visit.path, &folder.rules);

        if let Some(last) = last
            && has_same_names
            && !visit.has_other_rules
            && last.head == folder.head
            && self.are_all_untouched(directory, &last.files)
            && visit.tracks_as_in(last)?
        {
            return Ok(last.clone());
        }

        let mut names = match listed {
            Some(names) => names,
            None => directory.names()?,
        };
        names.sort_unstable();
        let entries = self.select(directory, names, visit, &mut folder)?;
        folder.files = self.read_files(directory, &visit.path, entries)?;
        Ok(Arc::new(folder))
    }

    /// Notes the present rules in `folder`, and its commit if it is a repository.
    /// `listed` is `None` if the folder has the same names as in the last snapshot.
    fn read_rules(
        &self,
        directory: &Directory,
        listed: Option<&[String]>,
        visit: &mut Visit,
        folder: &mut Folder,
    ) -> io::Result<()> {
        let last = self.last.folders.get(&visit.path);
        let may_have_rules = match listed {
            Some(names) => names.iter().any(|name| may_bring_rules(name)),
            None => last.is_some_and(|last| !last.rules.is_empty()),
        };
        if may_have_rules || visit.is_root() {
            let outer = visit.checkout.as_deref();
            let (rules, checkout) = Rules::read(self.workspace, &visit.path, directory, outer)?;
            folder.rules = rules;
            if let Some(checkout) = checkout {
                // The commit of the project itself is in the snapshot's header.
                if !visit.is_root() {
                    folder.head = checkout.head.clone();
                }
                visit.checkout = Some(Arc::new(checkout));
            }
        }
        folder.rules.ignored = visit.ignored && !folder.rules.repository;
        if last.is_some_and(|last| !last.rules.ignore_alike(&folder.rules)) {
            visit.has_other_rules = true;
        }

        // A submodule that is not checked out is an empty folder. Its commit is in Git's index.
        let is_empty = match listed {
            Some(names) => names.is_empty(),
            None => last.is_some_and(|last| last.is_empty()),
        };
        if let Some(checkout) = &visit.checkout
            && is_empty
            && !folder.rules.repository
        {
            folder.head = checkout.submodule_commit(&visit.path)?;
        }
        Ok(())
    }
}

fn may_bring_rules(name: &str) -> bool {
    name == ".git" || name.eq_ignore_ascii_case(".gitignore")
}

/// Whether `error` says that a name is gone, or closed to this user.
fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
    )
}
