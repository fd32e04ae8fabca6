//! File names as text, without loss: a byte that is not UTF-8 becomes NUL and two hex digits, and no name has a NUL.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub fn from_bytes(bytes: &[u8]) -> String {
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        name += chunk.valid();
        name.extend(chunk.invalid().iter().map(|byte| format!("\0{byte:02x}")));
    }
    name
}

pub fn to_bytes(name: &str) -> Cow<'_, [u8]> {
    if !name.contains('\0') {
        return name.as_bytes().into();
    }
    let mut parts = name.split('\0');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16));
        bytes.extend(rest.as_bytes());
    }
    bytes.into()
}

/// The path as people see it, with `\xNN` for each byte that is not UTF-8.
pub fn shown(path: &str) -> String {
    path.replace('\0', "\\x")
}

/// A snapshot's path as the system spells it.
pub fn to_path(path: &str) -> PathBuf {
    super::os::path_from_bytes(&to_bytes(path))
}

/// The full path of `path` in the project at `root`.
pub fn under(root: &Path, path: &str) -> PathBuf {
    root.join(to_path(path))
}

/// A relative path with `/` between its parts on every system.
pub fn from_path(path: &Path) -> String {
    path.iter()
        .map(|part| from_bytes(part.as_encoded_bytes()))
        .collect::<Vec<_>>()
        .join("/")
}
