//! The only code that reads or writes `.bridge/`. A write that returns `Ok` is on disk; one that fails changes nothing
//! that anything refers to.

mod beside_git;
mod copies;
mod disk;
mod drafts;
mod folder;
mod format;
mod implementations;
mod init;
mod log;
mod migration;
mod payloads;
mod policy;
mod records;
mod seal;
#[cfg(test)]
pub mod simulated;
mod stored_task;
mod tasks;

use std::collections::HashSet;
use std::io::{self, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kah_proto::{BRIDGE_DIR, Code, IoContext, Refusal, Result};
use serde_json::Value;

pub use disk::{Confined, Disk, DiskFile, Open};
pub use folder::{Claim, OpenError};
pub use init::init;
pub use log::Log;
pub use seal::Secret;

/// No file that is read whole is larger, unless something else wrote it.
const LARGEST_READ: u64 = 512 << 20;

const REMEMBERED_FOLDERS: usize = 64;

pub struct Store {
    disk: Box<dyn Disk>,
    secret: Secret,
    /// That a folder exists does not show that it was synced: its maker may have failed, or died, in between.
    durable_folders: Mutex<HashSet<String>>,
    /// Held while the protection from `git clean` is made or removed.
    protecting: Mutex<()>,
}

impl Store {
    pub fn new(disk: Box<dyn Disk>, secret: Secret) -> Self {
        Self {
            disk,
            secret,
            durable_folders: Mutex::default(),
            protecting: Mutex::default(),
        }
    }

    /// `None` where there is no such file.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let read = self
            .disk
            .open(path, Open::Read)
            .and_then(|file| file.take(LARGEST_READ).read_to_end(&mut bytes));
        Ok(found(read)
            .cannot(format_args!("read {}", shown(path)))?
            .map(|_| bytes))
    }

    /// Reads a JSON object of a format that this version knows.
    fn read_json(&self, path: &str, format: format::Format) -> Result<Option<Value>> {
        let Some(bytes) = self.read(path)? else {
            return Ok(None);
        };
        let json: Value = serde_json::from_slice(&bytes).map_err(|error| damaged(path, error))?;
        format.check(path, json["format"].as_u64())?;
        Ok(Some(json))
    }

    /// The names in a folder, or none where there is no such folder.
    fn list(&self, path: &str) -> Result<Vec<String>> {
        Ok(found(self.disk.list(path))
            .cannot(format_args!("list {}", shown(path)))?
            .unwrap_or_default())
    }

    /// Replaces or creates a file in one step, with the folders that lead to it.
    fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let draft = format!("{path}.part");
        let written = self.create(&draft).and_then(|mut file| {
            file.write_all(bytes)?;
            file.sync()?;
            drop(file);
            self.disk.rename(&draft, path)?;
            self.disk.sync_dir(parent(path))
        });
        if written.is_err() {
            self.discard(&draft);
        }
        written.cannot(format_args!("write {}", shown(path)))
    }

    /// A new, empty file. The caller syncs it and its folder.
    fn create(&self, path: &str) -> io::Result<Box<dyn DiskFile>> {
        if !self.durable_folders().contains(parent(path)) {
            self.create_folders(parent(path))?;
        }
        match self.disk.open(path, Open::CreateNew) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.create_folders(parent(path))?
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => self.disk.remove(path)?,
            opened => return opened,
        }
        self.disk.open(path, Open::CreateNew)
    }

    fn durable_folders(&self) -> MutexGuard<'_, HashSet<String>> {
        self.durable_folders
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn create_folders(&self, path: &str) -> io::Result<()> {
        let mut durable = self.durable_folders();
        if durable.len() > REMEMBERED_FOLDERS {
            durable.clear();
        }
        for folder in crate::tree::folders_of(path)
            .chain([path])
            .filter(|folder| !folder.is_empty())
        {
            let was_durable = durable.remove(folder);
            match self.disk.create_dir(folder) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) if was_durable => {}
                _ => self.disk.sync_dir(parent(folder))?,
            }
            durable.insert(folder.into());
        }
        Ok(())
    }

    /// Takes back a write that failed late, so that a power cut cannot bring it back either.
    fn undo(&self, path: &str) {
        self.discard(path);
        let _ = self.disk.sync_dir(parent(path));
    }

    /// Removes what nothing refers to. If that fails, it only takes up space.
    fn discard(&self, path: &str) {
        if let Err(error) = found(self.disk.remove(path)) {
            tracing::warn!(path, %error, "cannot remove");
        }
    }
}

fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The path from the project's root.
fn shown(path: &str) -> String {
    format!("{BRIDGE_DIR}/{path}")
}

fn damaged(path: &str, cause: impl std::fmt::Display) -> Refusal {
    let hint = "The file was left as it is. Fix it, or put back a copy.";
    Refusal::new(
        Code::StoreDamaged,
        format!("{} is damaged: {cause}.", shown(path)),
        hint,
    )
}
