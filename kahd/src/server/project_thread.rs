//! What a project's thread does: it opens the project, serves its connections, and lets it go.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kah_proto::client_files::ClientFiles;
use kah_proto::{Code, FromDaemon, Init, Initialised, Opening, Refusal, Result};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, timeout_at};

use super::threads::Threads;
use super::{connection, os};
use crate::project::{Caller, Project};
use crate::store::{self, OpenError, Store};

/// How long last replies may take to reach clients that are slow to read.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);
/// How long the thread under a renamed folder's old path may take to let go.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(1);

/// A connection that has been greeted.
pub struct Arrival {
    pub socket: os::InTransit,
    pub connection: u64,
    pub pid: u32,
    pub opening: Opening,
}

pub enum Command {
    Serve(Arrival),
    /// Let go of the project if its folder is no longer there.
    CheckFolder,
    /// The sender is dropped when the writes are finished.
    Stop(oneshot::Sender<()>),
}

pub struct ProjectThread {
    threads: Arc<Threads>,
    root: String,
    /// `None` until a call needs it, and for as long as it cannot be opened.
    project: RefCell<Option<Rc<Project>>>,
    /// As the newest connection listed them.
    client_files: RefCell<ClientFiles>,
    callers: RefCell<HashMap<u64, Rc<Caller>>>,
    let_go: Notify,
}

impl ProjectThread {
    pub fn new(threads: Arc<Threads>, root: String) -> Rc<Self> {
        Rc::new(Self {
            threads,
            root,
            project: RefCell::default(),
            client_files: RefCell::default(),
            callers: RefCell::default(),
            let_go: Notify::new(),
        })
    }

    /// Serves until the project is let go. Returns whether the daemon is stopping.
    pub async fn serve(self: Rc<Self>, commands: &mut mpsc::UnboundedReceiver<Command>) -> bool {
        let stop = loop {
            let command = tokio::select! {
                biased;
                () = self.let_go.notified() => break None,
                command = commands.recv() => command,
            };
            match command {
                Some(Command::Serve(arrival)) => self.welcome(arrival),
                Some(Command::CheckFolder) if self.is_still_needed() => {}
                Some(Command::Stop(finished)) => break Some(finished),
                Some(Command::CheckFolder) | None => break None,
            }
        };
        self.say_goodbye(stop.is_some()).await;
        stop.is_some()
    }

    fn is_still_needed(&self) -> bool {
        match self.opened() {
            Some(project) => project.is_in_place(),
            None => !self.callers.borrow().is_empty(),
        }
    }

    async fn say_goodbye(&self, is_stopping: bool) {
        if let Some(project) = self.opened() {
            project.finish_writes();
        }
        let callers: Vec<_> = self.callers.borrow().values().cloned().collect();
        for caller in &callers {
            caller.stop_reading();
            if is_stopping {
                let _ = caller.push(&FromDaemon::Stopping);
            }
        }
        let deadline = Instant::now() + DRAIN_TIMEOUT;
        for caller in callers {
            let _ = timeout_at(deadline, caller.drained()).await;
        }
    }

    fn welcome(self: &Rc<Self>, arrival: Arrival) {
        let opening = arrival.opening;
        self.client_files.replace(opening.client_files);
        let connection = arrival.connection;
        let caller = Caller::new(connection, arrival.pid, opening.origin, opening.marks);
        self.callers.borrow_mut().insert(connection, caller.clone());
        let thread = self.clone();
        let serving = spawn_local(connection::serve(
            self.clone(),
            caller.clone(),
            arrival.socket,
        ));
        spawn_local(async move {
            let _ = serving.await;
            caller.close();
            thread.callers.borrow_mut().remove(&caller.connection);
            match thread.opened() {
                Some(project) => project.disconnected(&caller),
                None if thread.callers.borrow().is_empty() => thread.let_go.notify_one(),
                None => {}
            }
        });
    }

    pub fn opened(&self) -> Option<Rc<Project>> {
        self.project.borrow().clone()
    }

    /// Never returns if the folder has gone from under an open project: the connection is closed instead.
    pub async fn project(&self) -> Result<Rc<Project>> {
        if let Some(project) = self.opened() {
            if project.is_in_place() {
                return Ok(project);
            }
            tracing::info!(project = self.root, "moved or deleted");
            self.let_go.notify_one();
            std::future::pending::<()>().await;
        }
        self.claiming(|| {
            // Another connection may have opened it while this one waited.
            if let Some(project) = self.opened() {
                return Ok(project);
            }
            let daemon = &self.threads.daemon;
            let (store, claim) = Store::open(Path::new(&self.root), &daemon.secret)?;
            let files = self.client_files.borrow().clone();
            let project = Project::open(self.root.clone(), daemon.clone(), store, claim, files)?;
            daemon.remember_project(&self.root);
            *self.project.borrow_mut() = Some(project.clone());
            self.threads.check_folders();
            Ok(project)
        })
        .await
    }

    /// `init` for a project that could not be opened.
    pub async fn init(&self, request: &Init) -> Result<Initialised> {
        let root = Path::new(&self.root);
        let secret = &self.threads.daemon.secret;
        let done = self.claiming(|| store::init(root, secret, request)).await?;
        if !request.dry_run {
            self.project().await?;
        }
        Ok(done)
    }

    /// Repeats `attempt` while another thread has the folder, which may be about to let it go.
    async fn claiming<T>(&self, attempt: impl Fn() -> Result<T, OpenError>) -> Result<T> {
        let deadline = Instant::now() + CLAIM_TIMEOUT;
        while Instant::now() < deadline {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(OpenError::Refused(refusal)) => return Err(refusal),
                Err(OpenError::InUse) => self.threads.check_folders(),
            }
            sleep(Duration::from_millis(5)).await;
        }
        Err(Refusal::new(
            Code::DaemonUnavailable,
            format!(
                "{} is in use by a daemon with another KAH_HOME, or under another path.",
                self.root
            ),
            "Use that KAH_HOME or path, or stop that daemon with `kahctl daemon stop`.",
        ))
    }
}
