//! Reading Git's ignore files, and finding those that lie outside the project's folders.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use git2::{Config, ConfigLevel, Repository};
use kah_proto::text::without_bom;
use serde::{Deserialize, Serialize};

use crate::tree::{Workspace, names};

const LARGEST_IGNORE_FILE: u64 = 4 << 20;

/// One ignore file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// The path from the folder where its patterns start, down to the folder that has this layer.
    pub below: String,
    pub patterns: String,
}

impl Layer {
    pub fn read(file: File, below: &str) -> Option<Self> {
        let mut bytes = Vec::new();
        file.take(LARGEST_IGNORE_FILE)
            .read_to_end(&mut bytes)
            .ok()?;
        let text = String::from_utf8_lossy(&bytes);
        Some(Self {
            below: below.into(),
            patterns: without_bom(&text).into(),
        })
    }

    fn read_at(path: &Path, below: &str) -> Option<Self> {
        // Opening a pipe would block.
        if !path.is_file() {
            return None;
        }
        Self::read(File::open(path).ok()?, below)
    }
}

/// The ignore files that apply at `repository_path` and lie outside that folder, weakest first.
pub fn outer_layers(
    workspace: &Workspace,
    repository: &Repository,
    config: &Config,
    repository_path: &str,
) -> Vec<Layer> {
    let top = repository.workdir().unwrap_or(&workspace.root);
    let mut layers = Vec::new();
    if let Some(file) = global_ignore_file(workspace, config) {
        // For Git, a relative path starts at the top of the working tree.
        layers.extend(Layer::read_at(&top.join(file), repository_path));
    }
    let exclude = repository.commondir().join("info/exclude");
    layers.extend(Layer::read_at(&exclude, repository_path));

    let mut folder = top.to_owned();
    let mut rest = repository_path;
    while !rest.is_empty() {
        layers.extend(Layer::read_at(&folder.join(".gitignore"), rest));
        let (next, below) = rest.split_once('/').unwrap_or((rest, ""));
        folder = names::under(&folder, next);
        rest = below;
    }
    layers
}

/// The repository's own setting comes first, then the file that a client named. The daemon's view
/// of the global settings comes last, because its environment may not be the user's.
fn global_ignore_file(workspace: &Workspace, config: &Config) -> Option<PathBuf> {
    const KEY: &str = "core.excludesFile";
    let level = config.get_entry(KEY).map(|entry| entry.level());
    let has_own_setting = matches!(level, Ok(ConfigLevel::Local | ConfigLevel::Worktree));
    if workspace.ignore_file.is_some() && !has_own_setting {
        return workspace.ignore_file.clone();
    }
    match config.get_path(KEY) {
        Ok(path) => Some(path),
        Err(_) => ignore::gitignore::gitconfig_excludes_path(),
    }
}
