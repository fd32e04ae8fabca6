//! Files that do not count although Git would commit them: those that the user's globs cover, the
//! clients' own files, and the temporary files of editors.

use kah_proto::Result;
use kah_proto::client_files::ClientFiles;

use super::snapshot::Header;
use super::{Workspace, split};
use crate::globs::Globs;

/// What a scan does with a file. All but `Counts` leave the file out unless Git tracks it.
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Counts,
    /// If it is tracked, it is listed but no gate depends on it.
    SetAside,
    /// If it is tracked, it counts.
    Temporary,
    /// Like `Temporary`, but it will count once it has content.
    EmptyPlaceholder,
}

/// Decides the [`Treatment`] of each path.
pub struct Exemptions<'a> {
    /// The user's globs.
    ignore: Globs,
    /// The design's `planned_files`. A planned file counts even if the user's globs cover it.
    planned: Globs,
    client_files: &'a ClientFiles,
}

impl<'a> Exemptions<'a> {
    pub fn of(workspace: &'a Workspace, header: &Header) -> Result<Self> {
        Ok(Self {
            ignore: Globs::new(&header.ignore)?,
            planned: Globs::new(&header.planned)?,
            client_files: &workspace.client_files,
        })
    }

    pub fn of_file(&self, path: &str, is_empty: bool) -> Treatment {
        if self.ignore.matches(path) && !self.planned.matches(path) {
            return Treatment::SetAside;
        }
        let (_, name) = split(path);
        let treatment = if self.client_files.is_rewritten(path) {
            Treatment::SetAside
        } else if is_temporary(name) {
            Treatment::Temporary
        } else if is_empty && self.client_files.is_placeholder(path) {
            Treatment::EmptyPlaceholder
        } else {
            return Treatment::Counts;
        };
        // A design that plans `src/**` does not mean the swap files in it. So these files count
        // only if the design spells out their names.
        if self.planned.names(path) {
            Treatment::Counts
        } else {
            treatment
        }
    }

    pub fn of_folder(&self, path: &str) -> Treatment {
        if self.ignore.matches(path) && !self.planned.may_match_inside(path) {
            Treatment::SetAside
        } else {
            Treatment::Counts
        }
    }
}

/// Whether an editor or a file manager makes such a file beside the ones that it has open.
fn is_temporary(name: &str) -> bool {
    let is_between = |start, end| name.starts_with(start) && name.ends_with(end);
    let has_swap_ending = matches!(name.as_bytes(), [.., b'.', b's', b'w', b'a'..=b'p']);
    let is_vim_swap = name.starts_with('.') && has_swap_ending;
    let is_from_emacs = name.starts_with(".#") || is_between("#", "#");
    let is_office_lock = name.starts_with("~$") || is_between(".~lock.", "#");
    is_vim_swap
        || is_from_emacs
        || is_office_lock
        || is_between(".", ".kate-swp")
        || name == ".DS_Store"
        || name.eq_ignore_ascii_case("Thumbs.db")
}
