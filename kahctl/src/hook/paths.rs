//! Finding the file that an edit would really change.

use std::path::{Component, Path, PathBuf};

use crate::project::canonical;

/// Where a write to `path` would land, though its last parts may not exist yet.
pub fn resolve(path: &Path) -> String {
    let followed = follow_links(path);
    let real = with_real_case(&followed).unwrap_or(followed);
    real.to_string_lossy().into_owned()
}

/// Also follows a link whose target does not exist, since a write would create that target.
fn follow_links(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => {
                real.pop();
            }
            Component::Normal(name) => {
                real.push(name);
                if let Ok(target) = real.read_link() {
                    real = canonical(&real).unwrap_or_else(|_| real.with_file_name(target));
                }
            }
            other => real.push(other),
        }
    }
    real
}

/// Spells the part of `path` that exists as the file system does, which matters where that ignores letter case.
fn with_real_case(path: &Path) -> Option<PathBuf> {
    for existing in path.ancestors() {
        if let Ok(real) = canonical(existing) {
            return Some(real.join(path.strip_prefix(existing).ok()?));
        }
    }
    None
}
