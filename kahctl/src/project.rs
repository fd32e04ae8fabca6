//! Which project and slot a command or a session belongs to.

use std::path::{Path, PathBuf};

use kah_proto::home::path_from_env;
use kah_proto::{BRIDGE_DIR, Code, IoContext, Refusal, Result};

use crate::clients;

/// What the environment says of project and slot.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub root: Option<PathBuf>,
    pub slot: Option<String>,
}

impl Hints {
    /// The variables do not count where they may have been set for another window.
    pub fn from_env() -> Self {
        let slot = std::env::var("BRIDGE_SLOT")
            .ok()
            .filter(|slot| !slot.is_empty());
        let root = path_from_env("BRIDGE_WORKSPACE_ROOT");
        if (root.is_some() || slot.is_some()) && clients::has_foreign_variables() {
            return Self::default();
        }
        Self { root, slot }
    }

    /// The project that the current folder is in.
    pub fn project(&self) -> Result<String> {
        self.project_from(&current_folder()?)
    }

    /// The project that `folder` is in.
    pub fn project_from(&self, folder: &Path) -> Result<String> {
        let start = self.start(folder)?;
        let root = self.root_above(&start);
        if has_bridge(root) {
            return as_text(root.to_owned());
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
    pub fn root_for_init(&self) -> Result<String> {
        let start = self.start(&current_folder()?)?;
        as_text(self.root_above(&start).to_owned())
    }

    /// The folder at which the search for a project starts.
    fn start(&self, folder: &Path) -> Result<PathBuf> {
        let given = self.root.as_deref().unwrap_or(folder);
        canonical(given).cannot(format_args!("find {}", given.display()))
    }

    /// The nearest folder that has `.bridge/` or is the top of a Git working tree, else `start`. A root that the
    /// environment names is taken as it is.
    fn root_above<'a>(&self, start: &'a Path) -> &'a Path {
        if self.root.is_some() {
            return start;
        }
        start
            .ancestors()
            .find(|folder| has_bridge(folder) || is_repository(folder))
            .unwrap_or(start)
    }
}

/// `.bridge/` has a `.git` too, but only to keep `git clean` out. And a sandbox may put an empty one into each folder
/// that it can write to, such as `/tmp`.
fn is_repository(folder: &Path) -> bool {
    let git = folder.join(".git");
    let is_link_to_one = git.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
    (is_link_to_one || git.join("HEAD").exists()) && !folder.ends_with(BRIDGE_DIR)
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
