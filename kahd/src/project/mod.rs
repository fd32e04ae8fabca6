//! Serves one project, on a thread of its own. The rules are in `workflow` and `slot`; this module gives them their
//! input and carries out what they decide.
//!
//! A change is decided, stored, applied in memory and then answered. Work that can take long, such as a scan of the
//! tree, runs on another thread. `requests.rs` says which function serves which request.

mod before;
mod caller;
mod conversation;
mod create;
mod drafts;
mod effects;
#[cfg(test)]
mod faults;
mod hooks;
mod identity;
mod observing;
mod payloads;
mod policy;
mod queries;
mod receiving;
mod replies;
mod requests;
mod restore;
mod select;
mod sending;
mod sessions;
mod setup;
mod shims;
mod situation;
mod slots;
mod steps;
mod tasks;
mod verify;
mod waits;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use kah_proto::client_files::ClientFiles;
use kah_proto::{Code, Policy, Refusal, Result};
use tokio::sync::{RwLock, watch};

pub use caller::{Answer, Caller, Share};
use policy::PolicyFile;
use shims::Shims;
use slots::Slots;
use tasks::Tasks;

use crate::daemon::{Daemon, Progress};
use crate::store::{Claim, Store};
use crate::tree::Workspace;

/// All that the daemon has of one project. Its methods are the handlers of requests, in a file for each subject.
pub struct Project {
    root: String,
    daemon: Arc<Daemon>,
    store: Arc<Store>,
    claim: Claim,
    policy: Rc<PolicyFile>,
    /// As the connection that opened the project listed them.
    client_files: ClientFiles,
    shims: Shims,
    /// A slot's rules are told of a change only through [`Project::change_slot`].
    slots: RefCell<Slots>,
    tasks: RefCell<Tasks>,
    /// The slots share one working tree. See [`Project::lock_tree`].
    tree_lock: RwLock<()>,
    /// Counts changes, for clients that show the project live.
    revision: watch::Sender<u64>,
}

impl Project {
    pub fn open(
        root: String,
        daemon: Arc<Daemon>,
        store: Store,
        claim: Claim,
        client_files: ClientFiles,
    ) -> Result<Rc<Self>> {
        let store = Arc::new(store);
        let policy = Rc::new(PolicyFile::new(store.clone()));
        let progress = Progress::of(&daemon.home, &root);
        let tasks = Tasks::load(store.clone(), policy.clone(), progress)?;
        let earlier_shims = daemon.registry().with_live_shims(&root);
        let project = Rc::new(Self {
            root,
            daemon,
            store,
            claim,
            policy,
            client_files,
            shims: Shims::default(),
            slots: RefCell::new(Slots::new(earlier_shims)),
            tasks: RefCell::new(tasks),
            tree_lock: RwLock::new(()),
            revision: watch::Sender::new(unused_number()),
        });
        for task in project.tasks.borrow().all_active() {
            project.watch_run_before(task);
        }
        project.store.protect_from_git(project.root());
        Ok(project)
    }

    /// False once the project's folder has been moved, deleted or replaced.
    pub fn is_in_place(&self) -> bool {
        self.claim.holds()
    }

    fn root(&self) -> &Path {
        Path::new(&self.root)
    }

    fn workspace(&self) -> Workspace {
        Workspace {
            client_files: self.client_files.clone(),
            ..self.store.workspace(self.root())
        }
    }

    /// The policy, or while its file has a mistake the last one that had none. A slip must not stop the conversation.
    fn last_good_policy(&self) -> Result<Policy> {
        self.policy.read().or_else(|mistake| {
            let tasks = self.tasks.borrow();
            let of_a_task = tasks.all_active().next().map(|task| task.policy.clone());
            self.policy.last_good().or(of_a_task).ok_or(mistake)
        })
    }
}

/// A start for a counter, above any number that an earlier daemon can have counted to: the time in microseconds.
fn unused_number() -> u64 {
    jiff::Timestamp::now().as_microsecond() as u64
}

/// Runs `work` where it delays no message or hook.
async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(failure) => Err(Refusal::new(
            Code::Io,
            format!("The daemon failed at this: {failure}."),
            "Try again. If it fails again, report it with the output of `kahctl daemon logs`.",
        )),
    }
}
