//! Private files, and replacing a file in one step.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Who can read a file after [`replace`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Only this user. This is for kah's own files, and the caller must be their only writer: the draft always has
    /// the same name, so that crashes do not pile up drafts.
    Private,
    /// Whoever could before. A link stays a link and the mode stays; a new file gets the usual mode.
    AsBefore,
}

/// What a file holds if the power fails just after [`replace`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Anything, even a part of the new bytes. Nothing waits for the disk.
    None,
    /// All of the old bytes, or all of the new ones.
    OldOrNew,
    /// The new bytes.
    New,
}

/// Options that open a file to read and write, and create a missing one for this user alone.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true);
    options
}

/// Writes a draft beside the file and renames it, so that no reader sees half a file. The folder must exist.
pub fn replace(
    path: &Path,
    bytes: &[u8],
    access: Access,
    durability: Durability,
) -> io::Result<()> {
    let target = match access {
        Access::Private => path.to_owned(),
        Access::AsBefore => follow_link(path),
    };
    let mut draft = match access {
        Access::Private => private_draft(&target)?,
        Access::AsBefore => draft_with_same_mode(&target)?,
    };
    draft.as_file_mut().write_all(bytes)?;
    if durability != Durability::None {
        draft.as_file().sync_data()?;
    }
    // Unlike `persist`, this also works on Windows while a reader has the file open.
    std::fs::rename(draft.path(), &target)?;
    draft.disable_cleanup(true);
    if durability == Durability::New {
        sync_parent(&target)?;
    }
    Ok(())
}

/// Waits until the name of a new or renamed file is on the disk. Windows cannot sync a folder.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder_of(path))?.sync_all()?;
    }
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// The file that `path` leads to, even if it does not exist yet.
fn follow_link(path: &Path) -> PathBuf {
    if let Ok(existing) = path.canonicalize() {
        return existing;
    }
    match path.read_link() {
        Ok(missing) => folder_of(path).join(missing),
        Err(_) => path.to_owned(),
    }
}

fn private_draft(target: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(target.file_name().unwrap_or_default())
        .rand_bytes(0)
        .suffix(".part")
        .make_in(folder_of(target), |draft| {
            private().truncate(true).open(draft)
        })
}

fn draft_with_same_mode(target: &Path) -> io::Result<NamedTempFile> {
    let draft =
        tempfile::Builder::new().make_in(folder_of(target), |draft| File::create_new(draft))?;
    if let Ok(existing) = target.metadata() {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft)
}
