//! The home and the socket on Linux and macOS.

use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::{Home, short_hash, user_home};
use crate::Result;

/// `sun_path` holds 104 bytes on macOS and 108 on Linux.
const LONGEST_SOCKET_PATH: usize = 100;
const SOCKET: &str = "kahd.sock";

/// No XDG variable is consulted: Codex strips them from the shim's environment.
pub fn default_folder() -> Result<PathBuf> {
    Ok(user_home()?.join(".local/state/kah"))
}

/// Inside the home, unless that path is too long for a socket.
pub fn socket(folder: &Path) -> PathBuf {
    let inside = folder.join(SOCKET);
    if inside.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return inside;
    }
    // Not TMPDIR, which differs between the clients' environments.
    let user = rustix::process::geteuid().as_raw();
    let hash = short_hash(folder);
    format!("/tmp/kah-{user}-{hash}/{SOCKET}").into()
}

pub fn create(home: &Home) -> io::Result<()> {
    create_folder(home.folder())?;
    // The home may be a link. The socket's folder under /tmp must not be one.
    make_private(&home.folder().canonicalize()?)?;
    let mut socket_folder = home.socket()?;
    socket_folder.pop();
    create_folder(&socket_folder)?;
    make_private(&socket_folder)
}

fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Fails for a link, and for a folder that another user made first.
fn make_private(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other(format!(
            "{} is not a folder that this user owns",
            folder.display()
        )));
    }
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))
}
