//! `KAH_HOME` and the address of the daemon.

#[cfg_attr(unix, path = "home/unix.rs")]
#[cfg_attr(windows, path = "home/windows.rs")]
mod os;

use std::io;
use std::path::{Path, PathBuf};

use interprocess::local_socket::{GenericFilePath, Name, ToFsName};

use crate::{IoContext, Refusal, Result};

/// A variable's value as a path. An empty one counts as unset.
pub fn path_from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

pub fn user_home() -> Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| Refusal::invalid("The home folder is unknown.", "Set HOME."))
}

/// The folder of kah's own state for this user. Each home has its own daemon.
#[derive(Clone, Debug)]
pub struct Home {
    folder: PathBuf,
}

impl Home {
    pub fn from_env() -> Result<Self> {
        let folder = match path_from_env("KAH_HOME") {
            Some(folder) => folder,
            None => os::default_folder()?,
        };
        let folder = std::path::absolute(folder).cannot("resolve KAH_HOME")?;
        Ok(Self { folder })
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn is_default(&self) -> bool {
        os::default_folder().is_ok_and(|default| default == self.folder)
    }

    /// Held by the daemon for its life.
    pub fn lock(&self) -> PathBuf {
        self.folder.join("kahd.lock")
    }

    pub fn logs(&self) -> PathBuf {
        self.folder.join("logs")
    }

    /// Makes the folder, and the socket's if that is another, for this user alone.
    pub fn create(&self) -> Result<()> {
        os::create(self).cannot(format_args!("prepare {}", self.folder.display()))
    }

    /// Fails with `NotFound` while the folder does not exist.
    pub fn socket(&self) -> io::Result<PathBuf> {
        // Every spelling of the folder must lead to the same socket.
        Ok(os::socket(&self.folder.canonicalize()?))
    }

    pub fn socket_name(&self) -> io::Result<Name<'static>> {
        self.socket()?.to_fs_name::<GenericFilePath>()
    }
}

/// Stands for the folder in a socket's name, which must be short.
fn short_hash(folder: &Path) -> String {
    crate::sha256_hex(folder.as_os_str().as_encoded_bytes())[..16].to_owned()
}
