//! The home and the named pipe on Windows.

use std::io;
use std::path::{Path, PathBuf};

use super::{Home, path_from_env, short_hash, user_home};
use crate::Result;

pub fn default_folder() -> Result<PathBuf> {
    let local = match path_from_env("LOCALAPPDATA") {
        Some(folder) => folder,
        None => user_home()?.join(r"AppData\Local"),
    };
    Ok(local.join("kah"))
}

pub fn socket(folder: &Path) -> PathBuf {
    format!(r"\\.\pipe\kah-{}", short_hash(folder)).into()
}

/// The folder inherits the access list of the user's profile.
pub fn create(home: &Home) -> io::Result<()> {
    std::fs::create_dir_all(home.folder())
}
