//! What all projects share: `KAH_HOME`, the secret, the list of projects, and the list of agents' processes.

mod files;
mod progress;
mod registry;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use kah_proto::files::Durability;
use kah_proto::handshake::Version;
use kah_proto::home::Home;
use kah_proto::{BRIDGE_DIR, Code, DaemonInfo, IoContext, Marks, Refusal, Reply, Request, Result};

pub use progress::Progress;
pub use registry::{Member, Registry};

use crate::store::Secret;

const PROJECTS_FILE: &str = "projects.json";
const AGENTS_FILE: &str = "agents.json";

pub struct Daemon {
    pub home: Home,
    pub secret: Secret,
    info: DaemonInfo,
    projects: Mutex<BTreeSet<String>>,
    registry: Mutex<Registry>,
}

/// No update under these locks can be left half done, so a panic elsewhere need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Daemon {
    pub fn open(home: Home) -> Result<Self> {
        let socket = home.socket().cannot("find the socket's place")?;
        let info = DaemonInfo {
            pid: std::process::id(),
            version: Version::CURRENT.to_string(),
            started_at: format!("{:.0}", jiff::Timestamp::now()),
            home: home.folder().display().to_string(),
            socket: socket.display().to_string(),
        };
        let secret = files::secret(&home)?;
        let projects = files::read_list(&home, PROJECTS_FILE)?;
        // Only a power cut can tear this list, and none of its processes outlives that.
        let registry = files::read_list(&home, AGENTS_FILE).unwrap_or_default();
        Ok(Self {
            home,
            secret,
            info,
            projects: Mutex::new(projects),
            registry: Mutex::new(registry),
        })
    }

    pub fn info(&self) -> DaemonInfo {
        self.info.clone()
    }

    /// Answers the requests that need no project. `pid` and `marks` are the caller's.
    pub fn answer(&self, request: &Request, pid: u32, marks: &Marks) -> Result<Reply> {
        match request {
            Request::DaemonInfo => Ok(self.info().into()),
            Request::RequireUser { command, .. } => {
                self.require_user(pid, marks, command).map(Reply::from)
            }
            Request::Projects => {
                let mut projects: Vec<_> = lock(&self.projects).iter().cloned().collect();
                projects.retain(|root| Path::new(root).join(BRIDGE_DIR).is_dir());
                Ok(projects.into())
            }
            _ => Err(Refusal::new(
                Code::NotInitialised,
                "This needs a project.",
                "Run it in a project's folder.",
            )),
        }
    }

    pub fn remember_project(&self, root: &str) {
        let mut projects = lock(&self.projects);
        if projects.insert(root.into()) {
            files::write_list(&self.home, PROJECTS_FILE, &*projects, Durability::New);
        }
    }

    pub fn registry(&self) -> MutexGuard<'_, Registry> {
        lock(&self.registry)
    }

    pub fn register(&self, member: Member) {
        let mut registry = self.registry();
        if registry.add(member) {
            files::write_list(&self.home, AGENTS_FILE, &*registry, Durability::None);
        }
    }

    /// The user-only gate. It refuses a process that descends from, or carries the marks of, a client that has joined.
    pub fn require_user(&self, pid: u32, marks: &Marks, command: &str) -> Result<()> {
        let behind = self.registry().members_behind(pid, marks);
        let Some(member) = behind.first() else {
            return Ok(());
        };
        let name = member.agent.title();
        let client = member.client.pid;
        let why = if member.is_known_client {
            "`!command` typed in an agent counts as the agent."
        } else {
            "That process started `kahctl mcp`, so it and all that it starts count as the agent."
        };
        Err(Refusal::new(
            Code::UserOnly,
            format!(
                "`{command}` is for the user, and this command was started from inside {name} (process {client}). {why}"
            ),
            "An agent stops here and tells the user. The user runs it in a terminal that no agent started, such as the \
             lower pane of `kahctl up`.",
        ))
    }
}
