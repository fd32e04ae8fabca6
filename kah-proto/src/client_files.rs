//! The files that clients write into a project by themselves. They are not an agent's work, so the
//! daemon must not take them for changes. It gets them as data, because it knows no client.

use bincode::{Decode, Encode};

/// Each entry is a plain path with `/` between its parts. It is no glob, and letter case counts.
///
/// A file that the design's `planned_files` spell out always counts, whatever these lists say.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct ClientFiles {
    /// Files or folders that a client rewrites by itself, each as a path from the project's root.
    ///
    /// `a/b` matches only the file `a/b`, and not `x/a/b`. An entry that ends with `/` is a
    /// folder: `a/` matches each file below `a`.
    ///
    /// Such a file is left out of records. If Git tracks it, its changes are listed, but no gate
    /// depends on them.
    pub rewritten: Vec<String>,
    /// Empty files that a client's sandbox makes for as long as a command runs.
    ///
    /// An entry matches the last parts of a file's path, in any folder: `a/b` matches `a/b` and
    /// `x/a/b`, but not `xa/b` or `a/b/c`.
    ///
    /// Such a file is left out of records only while it is empty and Git does not track it.
    pub placeholders: Vec<String>,
}

impl ClientFiles {
    /// Whether an entry of `rewritten` matches the file at `path`.
    pub fn is_rewritten(&self, path: &str) -> bool {
        self.rewritten.iter().any(|entry| {
            if entry.ends_with('/') {
                path.starts_with(entry)
            } else {
                path == entry
            }
        })
    }

    /// Whether an entry of `placeholders` matches the file at `path`.
    pub fn is_placeholder(&self, path: &str) -> bool {
        self.placeholders.iter().any(|entry| {
            let Some(folder) = path.strip_suffix(entry) else {
                return false;
            };
            folder.is_empty() || folder.ends_with('/')
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewritten_entry_starts_at_the_root() {
        let files = ClientFiles {
            rewritten: vec!["a/b".into(), "cache/".into()],
            ..ClientFiles::default()
        };
        for path in ["a/b", "cache/x", "cache/x/y"] {
            assert!(files.is_rewritten(path), "{path}");
        }
        for path in ["x/a/b", "a/b/c", "a/bc", "cache", "x/cache/y"] {
            assert!(!files.is_rewritten(path), "{path}");
        }
    }

    #[test]
    fn a_placeholder_matches_whole_parts_in_any_folder() {
        let files = ClientFiles {
            placeholders: vec!["a/b".into()],
            ..ClientFiles::default()
        };
        for path in ["a/b", "x/a/b"] {
            assert!(files.is_placeholder(path), "{path}");
        }
        for path in ["b", "xa/b", "a/b/c"] {
            assert!(!files.is_placeholder(path), "{path}");
        }
    }
}
