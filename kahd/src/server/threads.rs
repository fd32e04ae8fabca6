//! A thread and a runtime for each project. Its connections move there, so a message is read, synced and answered
//! without changing threads, and a project whose disk hangs delays no other.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::{self, Runtime};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio::task::LocalSet;
use tokio::time::{Instant, timeout_at};

use super::project_thread::{Arrival, Command, ProjectThread};
use crate::daemon::{Daemon, lock};

const STOP_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a thread for background work is kept when it has none.
const SPARE_THREAD_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Threads {
    pub daemon: Arc<Daemon>,
    by_root: Mutex<HashMap<String, UnboundedSender<Command>>>,
}

impl Threads {
    pub fn new(daemon: Arc<Daemon>) -> Arc<Self> {
        let by_root = Mutex::default();
        Arc::new(Self { daemon, by_root })
    }

    /// Gives a connection to the thread of the project at `root`, which is started if there is none.
    pub fn pass(self: &Arc<Self>, root: String, arrival: Arrival) -> io::Result<()> {
        let mut by_root = lock(&self.by_root);
        if by_root.get(&root).is_none_or(UnboundedSender::is_closed) {
            by_root.insert(root.clone(), self.start_thread(root.clone())?);
        }
        let passed = by_root[&root].send(Command::Serve(arrival));
        passed.map_err(|_| io::Error::other("the project's thread has ended"))
    }

    fn start_thread(self: &Arc<Self>, root: String) -> io::Result<UnboundedSender<Command>> {
        let (sender, commands) = mpsc::unbounded_channel();
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .thread_keep_alive(SPARE_THREAD_TIMEOUT)
            .build()?;
        let threads = self.clone();
        let thread = std::thread::Builder::new().name("project".into());
        thread.spawn(move || {
            threads.run(&runtime, &root, commands);
            runtime.shutdown_background();
        })?;
        Ok(sender)
    }

    /// Serves one folder after another under `root`, until there is none and nobody asks.
    fn run(
        self: Arc<Self>,
        runtime: &Runtime,
        root: &str,
        mut commands: UnboundedReceiver<Command>,
    ) {
        loop {
            let thread = ProjectThread::new(self.clone(), root.into());
            // Dropping the set closes every connection, and their clients look for the project anew.
            let is_stopping = LocalSet::new().block_on(runtime, thread.serve(&mut commands));
            // No command can be sent while this is locked, so none is lost.
            let mut by_root = lock(&self.by_root);
            if is_stopping || commands.is_empty() {
                by_root.remove(root);
                return;
            }
        }
    }

    /// Makes each thread let go of a folder that has been moved or deleted.
    pub fn check_folders(&self) {
        for thread in lock(&self.by_root).values() {
            let _ = thread.send(Command::CheckFolder);
        }
    }

    pub async fn stop_all(&self) {
        let mut stopping = Vec::new();
        for thread in lock(&self.by_root).values() {
            let (sender, finished) = oneshot::channel();
            let _ = thread.send(Command::Stop(sender));
            stopping.push(finished);
        }
        let deadline = Instant::now() + STOP_TIMEOUT;
        for finished in stopping {
            let _ = timeout_at(deadline, finished).await;
        }
    }
}
