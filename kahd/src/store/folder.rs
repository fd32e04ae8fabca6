//! Opening a project's `.bridge/`: it must be a real folder, sealed by this user, and have no other owner.

use std::io;
use std::path::{Path, PathBuf};

use kah_proto::{BRIDGE_DIR, Code, IoContext, Refusal, Result};
use serde_json::{Value, json};

use super::disk::Identity;
use super::{Confined, Open, Secret, Store, format, found};

const PROJECT_FILE: &str = "project.json";
/// An empty folder, which Git cannot carry. Without it a clone of the user's own project would bring a valid seal.
pub(super) const NOT_A_CLONE: &str = "not-a-clone";
pub(super) const LOCK_FILE: &str = "lock";

/// The sole right to write a `.bridge/`, until dropped.
pub struct Claim {
    /// While it is open, no other folder can get its number.
    _folder: Confined,
    identity: Identity,
    path: PathBuf,
    _lock: std::fs::File,
}

pub enum OpenError {
    /// Another owner has it: this daemon's under the folder's old name, or another daemon's.
    InUse,
    Refused(Refusal),
}

impl From<Refusal> for OpenError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Claim {
    pub(super) fn take(root: &Path) -> Result<Self, OpenError> {
        let folder = open_folder(root)?;
        let path = root.join(BRIDGE_DIR);
        let lock = match folder.open_file(LOCK_FILE, Open::Update) {
            Ok(lock) => Ok(lock),
            Err(_) => folder.open_file(LOCK_FILE, Open::CreateNew),
        };
        let lock = lock.cannot(format_args!(
            "open {}/{BRIDGE_DIR}/{LOCK_FILE}",
            root.display()
        ))?;
        match fs4::FileExt::try_lock(&lock) {
            Ok(()) => {}
            Err(fs4::TryLockError::WouldBlock) => return Err(OpenError::InUse),
            Err(fs4::TryLockError::Error(error)) => Err(error).cannot("lock the project")?,
        }
        Ok(Self {
            identity: folder.identity().cannot("look at the project")?,
            _folder: folder,
            path,
            _lock: lock,
        })
    }

    /// False once the folder has been moved, deleted or replaced.
    pub fn holds(&self) -> bool {
        let found = Identity::of_folder(&self.path);
        found.is_ok_and(|found| found.file == self.identity.file)
    }
}

impl Store {
    pub fn open(root: &Path, secret: &Secret) -> Result<(Self, Claim), OpenError> {
        let store = Self::new(Box::new(open_folder(root)?), secret.clone());
        if !store.is_ours()? {
            return Err(not_initialised(format!(
                "{}/{BRIDGE_DIR} was not made by this user's `kahctl init`, so it is not served.",
                root.display()
            ))
            .into());
        }
        Ok((store, Claim::take(root)?))
    }

    /// Whether this user's `kahctl init` made the folder, here and not in a clone.
    pub(super) fn is_ours(&self) -> Result<bool> {
        let has_mark = self.list("")?.iter().any(|name| name == NOT_A_CLONE);
        if !has_mark {
            return Ok(false);
        }
        let in_mark = self.disk.list(NOT_A_CLONE);
        if !in_mark.is_ok_and(|names| names.is_empty()) {
            return Ok(false);
        }
        let Some(bytes) = self.read(PROJECT_FILE)? else {
            return Ok(false);
        };
        let Ok(json) = serde_json::from_slice::<Value>(&bytes) else {
            return Ok(false);
        };
        if !self.secret.verifies("project", &json) {
            return Ok(false);
        }
        format::PROJECT.check(PROJECT_FILE, json["format"].as_u64())?;
        Ok(true)
    }

    /// Writes what `is_ours` looks for.
    pub(super) fn seal_project(&self) -> Result<()> {
        self.create_folders(NOT_A_CLONE)
            .cannot("seal the project")?;
        let json = format::PROJECT.stamped(&json!({"id": crate::ids::random("project_")}));
        self.write(PROJECT_FILE, self.secret.sealed("project", json).as_bytes())
    }
}

pub(super) fn open_folder(root: &Path) -> Result<Confined> {
    let path = root.join(BRIDGE_DIR);
    if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
        let hint = format!("Remove or rename {BRIDGE_DIR}, then run `kahctl init`.");
        let message = format!("{} is a link or a file, not a folder.", path.display());
        return Err(Refusal::new(Code::NotInitialised, message, hint));
    }
    let opened: io::Result<_> = Confined::at(root).and_then(|root| root.child(BRIDGE_DIR));
    let opened = found(opened).cannot(format_args!("open {}", path.display()))?;
    opened.ok_or_else(|| not_initialised(format!("There is no {}.", path.display())))
}

fn not_initialised(message: String) -> Refusal {
    Refusal::new(
        Code::NotInitialised,
        message,
        "The user runs `kahctl init --workflow` in the project.",
    )
}
