//! What does not count although Git would commit it: the user's globs, and a fixed list of temporary files.

use kah_proto::Result;

use super::snapshot::Header;
use super::split;
use crate::globs::Globs;

/// Claude rewrites this whenever the user allows a tool.
const CLAUDE_LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// Claude's sandbox protects these by making each an empty file, for as long as a command runs.
const PLACEHOLDERS: [&str; 11] = [
    ".bash_profile",
    ".bashrc",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
];
/// The same, in a `.claude` folder.
const CLAUDE_PLACEHOLDERS: [&str; 11] = [
    "agents",
    "commands",
    "hooks",
    "launch.json",
    "loop.md",
    "output-styles",
    "routines",
    "scheduled_tasks.json",
    "settings.json",
    "skills",
    "workflows",
];

/// What becomes of a file. Only one that `Counts` is recorded whether or not Git tracks it.
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Counts,
    /// If it is tracked, it is listed and no gate rests on it.
    SetAside,
    /// If it is tracked, it counts.
    Temporary,
    /// The same, but it will count once it has content.
    EmptyPlaceholder,
}

pub struct Exemptions {
    ignore: Globs,
    planned: Globs,
}

impl Exemptions {
    pub fn of(header: &Header) -> Result<Self> {
        Ok(Self {
            ignore: Globs::new(&header.ignore)?,
            planned: Globs::new(&header.planned)?,
        })
    }

    /// A design that plans `src/**` does not mean the swap files in it, so those count only if it names them.
    pub fn of_file(&self, path: &str, is_empty: bool) -> Treatment {
        if self.ignore.matches(path) && !self.planned.matches(path) {
            return Treatment::SetAside;
        }
        let treatment = if path == CLAUDE_LOCAL_SETTINGS {
            Treatment::SetAside
        } else if is_temporary(split(path).1) {
            Treatment::Temporary
        } else if is_empty && is_placeholder(path) {
            Treatment::EmptyPlaceholder
        } else {
            return Treatment::Counts;
        };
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

/// What an editor or a file manager leaves beside the files that it has open.
fn is_temporary(name: &str) -> bool {
    let is_between = |start, end| name.starts_with(start) && name.ends_with(end);
    let is_vim_swap =
        name.starts_with('.') && matches!(name.as_bytes(), [.., b'.', b's', b'w', b'a'..=b'p']);
    let is_from_emacs = name.starts_with(".#") || is_between("#", "#");
    let is_office_lock = name.starts_with("~$") || is_between(".~lock.", "#");
    is_vim_swap
        || is_from_emacs
        || is_office_lock
        || is_between(".", ".kate-swp")
        || name == ".DS_Store"
        || name.eq_ignore_ascii_case("Thumbs.db")
}

fn is_placeholder(path: &str) -> bool {
    let (folder, name) = split(path);
    PLACEHOLDERS.contains(&name)
        || (split(folder).1 == ".claude" && CLAUDE_PLACEHOLDERS.contains(&name))
}
