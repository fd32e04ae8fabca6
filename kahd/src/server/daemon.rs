//! What all projects share: `KAH_HOME`, the secret, and the list of projects.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kah_proto::files::{self, Access, Durability};
use kah_proto::handshake::Version;
use kah_proto::home::Home;
use kah_proto::process::Marks;
use kah_proto::{BRIDGE_DIR, Code, DaemonInfo, IoContext, Refusal, Reply, Request, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::owner::Owners;
use crate::agents::{Member, Registry};
use crate::store::Secret;

const SECRET_FILE: &str = "secret";
const PROJECTS_FILE: &str = "projects.json";
const AGENTS_FILE: &str = "agents.json";
const FORMAT: u32 = 1;

pub struct Daemon {
    pub home: Home,
    pub secret: Secret,
    pub(super) owners: Owners,
    info: DaemonInfo,
    projects: Mutex<BTreeSet<String>>,
    registry: Mutex<Registry>,
}

/// The layout of each list in `KAH_HOME`.
#[derive(Serialize, Deserialize)]
struct ListFile<T> {
    format: u32,
    entries: T,
}

/// No update under these locks can be left half done, so a panic elsewhere need not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Daemon {
    pub(super) fn open(home: Home) -> Result<Arc<Self>> {
        let info = DaemonInfo {
            pid: std::process::id(),
            version: Version::CURRENT.to_string(),
            started_at: format!("{:.0}", jiff::Timestamp::now()),
            home: home.folder().display().to_string(),
            socket: home
                .socket()
                .cannot("find the socket's place")?
                .display()
                .to_string(),
        };
        let (secret, projects) = (secret(&home)?, Mutex::new(read_list(&home, PROJECTS_FILE)?));
        // Only a power cut can tear this list, and none of its processes outlives that.
        let registry = Mutex::new(read_list(&home, AGENTS_FILE).unwrap_or_default());
        Ok(Arc::new(Self {
            home,
            secret,
            owners: Owners::default(),
            info,
            projects,
            registry,
        }))
    }

    pub fn info(&self) -> DaemonInfo {
        self.info.clone()
    }

    /// Requests that need no project.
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

    pub(super) fn remember_project(&self, root: &str) {
        let mut projects = lock(&self.projects);
        if projects.insert(root.into()) {
            self.write_list(PROJECTS_FILE, &*projects, Durability::New);
        }
    }

    pub fn registry(&self) -> MutexGuard<'_, Registry> {
        lock(&self.registry)
    }

    /// Refuses a process that descends from, or carries the marks of, an agent that has joined.
    pub fn require_user(&self, pid: u32, marks: &Marks, command: &str) -> Result<()> {
        let Some(&(agent, client)) = self.registry().agents_behind(pid, marks).first() else {
            return Ok(());
        };
        Err(Refusal::new(
            Code::UserOnly,
            format!(
                "`{command}` is for the user, and this command was started from inside {} (process {}). `!command` typed \
                 in an agent counts as the agent.",
                agent.title(),
                client.pid,
            ),
            "An agent stops here and tells the user. The user runs it in a terminal that no agent started, such as the \
             lower pane of `kahctl up`.",
        ))
    }

    pub fn admit(&self, member: Member) {
        let mut registry = self.registry();
        if registry.admit(member) {
            self.write_list(AGENTS_FILE, &*registry, Durability::None);
        }
    }

    /// A list is a convenience, so a project is served even if it cannot be written.
    fn write_list(&self, name: &str, entries: &impl Serialize, durability: Durability) {
        let text = format!(
            "{:#}\n",
            serde_json::json!(ListFile {
                format: FORMAT,
                entries
            })
        );
        let path = self.home.folder().join(name);
        if let Err(error) = files::replace(&path, text.as_bytes(), Access::Private, durability) {
            tracing::warn!(name, %error, "cannot write");
        }
    }
}

fn read_list<T: DeserializeOwned + Default>(home: &Home, name: &str) -> Result<T> {
    let path = home.folder().join(name);
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
        read => read.cannot(format_args!("read {}", path.display()))?,
    };
    match serde_json::from_slice::<ListFile<T>>(&bytes) {
        Ok(file) if file.format == FORMAT => Ok(file.entries),
        _ => Err(Refusal::new(
            Code::StoreDamaged,
            format!(
                "{} is damaged, or was written by a later version.",
                path.display()
            ),
            "Upgrade kah, or delete the file: it fills again as projects are used.",
        )),
    }
}

fn secret(home: &Home) -> Result<Secret> {
    let path = home.folder().join(SECRET_FILE);
    let mut secret = Secret(rand::random());
    match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let text = hex::encode(secret.0);
            files::replace(&path, text.as_bytes(), Access::Private, Durability::New)
                .cannot(format_args!("write {}", path.display()))?;
        }
        read => {
            let text = read.cannot(format_args!("read {}", path.display()))?;
            hex::decode_to_slice(text.trim(), &mut secret.0).map_err(|_| {
                let hint = "Put back a copy. Or delete it, run `kahctl init` in each project, and approve again.";
                Refusal::new(Code::StoreDamaged, format!("{} is damaged.", path.display()), hint)
            })?;
        }
    }
    Ok(secret)
}
