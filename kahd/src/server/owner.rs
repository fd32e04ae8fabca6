//! A thread and a runtime for each project. Its connections move there, so a message is read, synced and answered
//! without changing threads, and a project whose disk hangs delays no other.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kah_proto::process::Marks;
use kah_proto::{Code, FromDaemon, Init, Initialised, Refusal, Result};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{Instant, sleep, timeout_at};

use super::daemon::lock;
use super::{Daemon, connection, os};
use crate::project::{Caller, Project};
use crate::store::{self, OpenError, Store};

const STOP_TIMEOUT: Duration = Duration::from_secs(3);
/// How long last replies may take to reach clients that are slow to read.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);
/// How long the owner under a renamed folder's old path may take to let go.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Arrival {
    pub socket: os::InTransit,
    pub connection: u64,
    pub pid: u32,
    pub origin: u64,
    pub marks: Marks,
}

enum Command {
    Serve(Arrival),
    /// Let go of the project if its folder is no longer there.
    CheckPlace,
    /// The sender is dropped when the writes are finished.
    Stop(oneshot::Sender<()>),
}

#[derive(Default)]
pub struct Owners(Mutex<HashMap<String, mpsc::UnboundedSender<Command>>>);

impl Owners {
    pub fn pass(&self, daemon: &Arc<Daemon>, root: String, arrival: Arrival) -> io::Result<()> {
        let mut owners = lock(&self.0);
        if owners
            .get(&root)
            .is_none_or(mpsc::UnboundedSender::is_closed)
        {
            let (sender, commands) = mpsc::unbounded_channel();
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime
                .enable_all()
                .thread_keep_alive(Duration::from_secs(1))
                .build()?;
            let (daemon, root_for_thread) = (daemon.clone(), root.clone());
            std::thread::Builder::new()
                .name("project".into())
                .spawn(move || {
                    own(&runtime, &daemon, &root_for_thread, commands);
                    runtime.shutdown_background();
                })?;
            owners.insert(root.clone(), sender);
        }
        owners[&root]
            .send(Command::Serve(arrival))
            .map_err(|_| io::Error::other("the project's thread has ended"))
    }

    fn check_places(&self) {
        lock(&self.0)
            .values()
            .for_each(|owner| drop(owner.send(Command::CheckPlace)));
    }

    pub async fn stop_all(&self) {
        let stop = |owner: &mpsc::UnboundedSender<_>| {
            let (sender, finished) = oneshot::channel();
            let _ = owner.send(Command::Stop(sender));
            finished
        };
        let stopping: Vec<_> = lock(&self.0).values().map(stop).collect();
        let deadline = Instant::now() + STOP_TIMEOUT;
        for finished in stopping {
            let _ = timeout_at(deadline, finished).await;
        }
    }
}

/// Serves one folder after another under `root`, until there is none and nobody asks.
fn own(
    runtime: &tokio::runtime::Runtime,
    daemon: &Arc<Daemon>,
    root: &str,
    mut commands: mpsc::UnboundedReceiver<Command>,
) {
    loop {
        let owner = Rc::new(Owner {
            daemon: daemon.clone(),
            root: root.into(),
            project: RefCell::default(),
            callers: RefCell::default(),
            let_go: Notify::new(),
        });
        // Dropping the set closes every connection, and their clients look for the project anew.
        let stopping = LocalSet::new().block_on(runtime, owner.serve(&mut commands));
        let mut owners = lock(&daemon.owners.0);
        if stopping || commands.is_empty() {
            owners.remove(root);
            return;
        }
    }
}

pub struct Owner {
    daemon: Arc<Daemon>,
    root: String,
    project: RefCell<Option<Rc<Project>>>,
    callers: RefCell<HashMap<u64, Rc<Caller>>>,
    let_go: Notify,
}

impl Owner {
    /// Returns whether the daemon is stopping.
    async fn serve(self: Rc<Self>, commands: &mut mpsc::UnboundedReceiver<Command>) -> bool {
        let stop = loop {
            let command = tokio::select! {
                biased;
                () = self.let_go.notified() => break None,
                command = commands.recv() => command,
            };
            match command {
                Some(Command::Serve(arrival)) => self.welcome(arrival),
                Some(Command::CheckPlace)
                    if self.opened().is_some_and(|project| project.is_in_place()) => {}
                Some(Command::CheckPlace)
                    if self.opened().is_none() && !self.callers.borrow().is_empty() => {}
                Some(Command::Stop(finished)) => break Some(finished),
                Some(Command::CheckPlace) | None => break None,
            }
        };
        if let Some(project) = self.opened() {
            project.finish_writes();
        }
        let callers: Vec<_> = self.callers.borrow().values().cloned().collect();
        callers.iter().for_each(|caller| caller.stop_reading());
        if stop.is_some() {
            callers
                .iter()
                .for_each(|caller| drop(caller.push(&FromDaemon::Stopping)));
        }
        let deadline = Instant::now() + DRAIN_TIMEOUT;
        for caller in callers {
            let _ = timeout_at(deadline, caller.drained()).await;
        }
        stop.is_some()
    }

    fn welcome(self: &Rc<Self>, arrival: Arrival) {
        let caller = Caller::new(
            arrival.connection,
            arrival.pid,
            arrival.origin,
            arrival.marks,
        );
        self.callers
            .borrow_mut()
            .insert(caller.connection, caller.clone());
        let owner = self.clone();
        let serving = spawn_local(connection::serve(
            self.clone(),
            caller.clone(),
            arrival.socket,
        ));
        spawn_local(async move {
            let _ = serving.await;
            caller.close();
            owner.callers.borrow_mut().remove(&caller.connection);
            match owner.opened() {
                Some(project) => project.disconnected(&caller),
                None if owner.callers.borrow().is_empty() => owner.let_go.notify_one(),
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
            let (store, claim) = Store::open(Path::new(&self.root), &self.daemon.secret)?;
            let project = Project::open(self.root.clone(), self.daemon.clone(), store, claim)?;
            self.daemon.remember_project(&self.root);
            *self.project.borrow_mut() = Some(project.clone());
            self.daemon.owners.check_places();
            Ok(project)
        })
        .await
    }

    /// `init` for a project that could not be opened.
    pub async fn init(&self, request: &Init) -> Result<Initialised> {
        let done = self
            .claiming(|| store::init(Path::new(&self.root), &self.daemon.secret, request))
            .await?;
        if !request.dry_run {
            self.project().await?;
        }
        Ok(done)
    }

    async fn claiming<T>(&self, attempt: impl Fn() -> Result<T, OpenError>) -> Result<T> {
        let deadline = Instant::now() + CLAIM_TIMEOUT;
        while Instant::now() < deadline {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(OpenError::Refused(refusal)) => return Err(refusal),
                Err(OpenError::InUse) => self.daemon.owners.check_places(),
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
