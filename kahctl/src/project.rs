//! Which project and slot a command or a session belongs to.

use std::path::{Path, PathBuf};

use kah_proto::home::path_from_env;
use kah_proto::{BRIDGE_DIR, Code, IoContext, Refusal, Result, process};

/// What the environment says of project and slot.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub root: Option<PathBuf>,
    pub slot: Option<String>,
}

impl Hints {
    pub fn from_env() -> Self {
        let slot = std::env::var("BRIDGE_SLOT")
            .ok()
            .filter(|slot| !slot.is_empty());
        let root = path_from_env("BRIDGE_WORKSPACE_ROOT");
        if (root.is_some() || slot.is_some()) && is_under_codex_shared_server() {
            return Self::default();
        }
        Self { root, slot }
    }

    /// The project that the current folder is in.
    pub fn project(&self) -> Result<String> {
        self.project_from(&current_folder()?)
    }

    pub fn project_from(&self, folder: &Path) -> Result<String> {
        let (root, start) = self.search(folder)?;
        if has_bridge(&root) {
            return as_text(root);
        }
        Err(Refusal::new(
            Code::NotInitialised,
            format!(
                "{} is not in a kah project: no {BRIDGE_DIR}/ was found.",
                start.display()
            ),
            "Run `kahctl init --workflow` in the project, then restart the agents there.",
        ))
    }

    /// The project if there is one, else where `init` would make it.
    pub fn place_for_init(&self) -> Result<String> {
        as_text(self.search(&current_folder()?)?.0)
    }

    /// The nearest folder with `.bridge/`, else the root of the Git working tree, else the start; and the start.
    fn search(&self, folder: &Path) -> Result<(PathBuf, PathBuf)> {
        let given = self.root.as_deref().unwrap_or(folder);
        let start = canonical(given).cannot(format_args!("find {}", given.display()))?;
        // `.bridge/` has a `.git` too, which only keeps `git clean` out.
        let is_repository =
            |folder: &Path| folder.join(".git").exists() && !folder.ends_with(BRIDGE_DIR);
        let ends_search =
            |folder: &&Path| self.root.is_some() || has_bridge(folder) || is_repository(folder);
        Ok((
            start
                .ancestors()
                .find(ends_search)
                .unwrap_or(&start)
                .to_owned(),
            start,
        ))
    }
}

/// All that the shared server starts has the variables of the window that happened to start it.
fn is_under_codex_shared_server() -> bool {
    let is_server = |ancestor: process::Process| {
        process::command_line(ancestor.pid)
            .iter()
            .any(|word| word == "--managed-daemon")
    };
    process::lineage(std::process::id()).skip(1).any(is_server)
}

fn has_bridge(folder: &Path) -> bool {
    folder.join(BRIDGE_DIR).symlink_metadata().is_ok()
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().cannot("find the current folder")
}

/// Without Windows' `\\?\` prefix, which shells and the clients do not take.
pub fn canonical(path: &Path) -> std::io::Result<PathBuf> {
    dunce::canonicalize(path)
}

pub fn as_text(path: PathBuf) -> Result<String> {
    path.into_os_string().into_string().map_err(|path| {
        Refusal::invalid(
            format!("The path {} is not valid UTF-8.", path.display()),
            "Rename the folder.",
        )
    })
}
