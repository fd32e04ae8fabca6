//! What Git ignores. Such files are named where that matters, and never read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kah_proto::Result;

use super::exemptions::{Exemptions, Treatment};
use super::os::Directory;
use super::rules::{Chain, Rules};
use super::{Kind, Snapshot, Workspace, folders_of, join, names, split};
use crate::globs::{Globs, is_at_or_below};

/// An ignored folder with more names than this stands for all that is in it, now or later.
const MOST_LISTED: usize = 2000;

/// Folders that tools fill by themselves. They are not listed, and it is expected that Git ignores them.
const CACHES: [&str; 12] = [
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
    "target",
    "venv",
];
/// The endings of files that a build or a run leaves behind.
const BY_PRODUCTS: [&str; 5] = [".class", ".log", ".o", ".pyc", ".tsbuildinfo"];

pub(super) fn is_cache(folder: &str) -> bool {
    CACHES.contains(&split(folder).1)
}

/// A folder's path ends with `/`.
fn is_in_cache(path: &str) -> bool {
    folders_of(path).any(is_cache)
}

impl Workspace {
    /// The files in a hidden folder. A file, a cache or a large folder stands for itself.
    pub(super) fn files_at(&self, hidden: String) -> Vec<String> {
        let mut found = Vec::new();
        let mut to_visit = vec![hidden.clone()];
        let mut seen = 0;
        while let Some(path) = to_visit.pop() {
            let folder = match path.strip_suffix('/') {
                Some(folder) if !is_cache(folder) => folder,
                _ => {
                    found.push(path);
                    continue;
                }
            };
            let Ok(directory) = Directory::below(&self.root, folder) else {
                return vec![hidden];
            };
            let Ok(names) = directory.names() else {
                return vec![hidden];
            };
            seen += names.len();
            if seen > MOST_LISTED {
                return vec![hidden];
            }
            for name in names {
                let mut inner = join(folder, &name);
                let status = directory.status(&name);
                if status.is_ok_and(|status| status.kind == Kind::Folder) {
                    inner.push('/');
                }
                to_visit.push(inner);
            }
        }
        found
    }

    /// What the design plans and Git will not commit.
    pub(super) fn planned_but_ignored(&self, now: &Snapshot) -> Result<Vec<String>> {
        let planned = Globs::new(&now.header.planned)?;
        let exemptions = Exemptions::of(self, &now.header)?;
        let names_in_view: HashSet<_> = now.files().map(|(_, file)| file.name.as_str()).collect();
        // `src/**` does not mean the secrets and by-products in `src`, nor `package.json` its copy in `dist`.
        let is_meant = |path: &String| {
            let is_by_product =
                is_in_cache(path) || BY_PRODUCTS.iter().any(|end| path.ends_with(end));
            let is_copy = planned.names(path) && names_in_view.contains(split(path).1);
            let counts = exemptions.of_file(path, false) == Treatment::Counts;
            planned.matches(path) && counts && !now.is_private(path) && !is_by_product && !is_copy
        };
        let mut found = Vec::new();
        for hidden in now.hidden() {
            let place = hidden.trim_end_matches('/');
            if !planned.may_match_inside(place) {
                continue;
            }
            let mut meant = self.files_at(hidden.clone());
            meant.retain(is_meant);
            // A glob that leads into the folder means it, however large or old it is.
            for start in planned.fixed_starts() {
                if !is_at_or_below(start, place) {
                    continue;
                }
                let Ok(metadata) = names::under(&self.root, start).symlink_metadata() else {
                    continue;
                };
                if !meant.iter().any(|path| is_at_or_below(path, start)) {
                    meant.push(start.clone() + if metadata.is_dir() { "/" } else { "" });
                }
            }
            found.extend(meant);
        }
        Ok(found)
    }
}

/// What `now`'s rules hide, and those of `earlier` would not have.
pub(super) fn newly_ignored(
    workspace: &Workspace,
    earlier: &Snapshot,
    now: &Snapshot,
) -> Result<Vec<String>> {
    let no_rules = Rules::default();
    let earlier_rules = |path: &str| {
        earlier
            .folders
            .get(path)
            .map_or(&no_rules, |folder| &folder.rules)
    };
    if now.ignores_like(earlier) {
        return Ok(Vec::new());
    }
    let exemptions = Exemptions::of(workspace, &now.header)?;
    let mut chains = HashMap::<&str, Option<Arc<Chain>>>::new();
    let mut found = Vec::new();
    // A folder sorts before all that is in it.
    for (path, folder) in &now.folders {
        let above = chains.get(split(path).0).cloned().flatten();
        let chain = Chain::extend(above, path, earlier_rules(path));
        chains.insert(path, chain.clone());
        if earlier_rules(path).ignored {
            continue;
        }
        for hidden in folder.hidden.iter().map(|name| join(path, name)) {
            let place = hidden.trim_end_matches('/');
            let was_hidden = chain
                .as_ref()
                .is_some_and(|chain| chain.ignores(place, hidden.ends_with('/')));
            if was_hidden || earlier.hides(place) || is_in_cache(&hidden) {
                continue;
            }
            if exemptions.of_file(place, false) == Treatment::Counts {
                found.push(hidden);
            }
        }
    }
    Ok(found)
}
