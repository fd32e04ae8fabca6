//! The list of what an implementation changed.

use std::collections::{BTreeMap, HashSet};

use kah_proto::{Change, ChangeKind, CodeChanges, Origin, Result};

use super::contents::Contents;
use super::git::Checkout;
use super::history::Pulled;
use super::{
    Kind, Snapshot, Vault, Workspace, changes, contents, diff, hidden, join, moved_repositories,
    names, renames,
};
use crate::globs::{Globs, is_at_or_below};

/// The tree before an implementation, and now.
pub struct Implemented<'a> {
    pub workspace: &'a Workspace,
    pub vault: &'a dyn Vault,
    pub baseline: &'a Snapshot,
    pub now: &'a Snapshot,
}

impl Implemented<'_> {
    /// Sorted by path.
    pub fn code_changes(&self, with_diffs: bool) -> Result<CodeChanges> {
        let planned = Globs::new(&self.now.header.planned)?;
        let mut contents = Contents::new(&self.workspace.root, self.vault);
        let mut files = Vec::new();
        for (path, kind) in self.kinds()? {
            files.push(Change::new(path, kind));
        }
        self.join_renames(&mut files, &planned, &mut contents);

        let pulled = Pulled::since(&self.workspace.root, self.baseline);
        let found = Checkout::find(self.workspace, "").unwrap_or(None);
        for file in &mut files {
            if let Some((checkout, _)) = &found {
                file.not_staged = self.is_skipped_by_git_add(checkout, file);
            }
            file.in_design =
                planned.is_empty() || paths_of(file).all(|path| is_planned(&planned, path));
            file.origin = self.origin_of(file, pulled.as_ref());
            if file.change == ChangeKind::Mode {
                let mode = self.baseline.mode(&file.path);
                file.recorded_mode = mode.map(|mode| format!("{mode:o}"));
            }
        }

        let diffs = if with_diffs {
            diff::of_each(&mut contents, self.baseline, self.now, &files)
        } else {
            Vec::new()
        };
        for file in &mut files {
            file.path = names::shown(&file.path);
            file.renamed_from = file.renamed_from.as_deref().map(names::shown);
        }
        Ok(CodeChanges { files, diffs })
    }

    /// What made this change, if the implementer did not.
    fn origin_of(&self, file: &Change, pulled: Option<&Pulled>) -> Option<Origin> {
        if let Some(pulled) = pulled
            && paths_of(file).all(|path| pulled.explains(self.now, path))
        {
            return Some(Origin::Pulled);
        }
        self.now.origin_in_checks(&file.path)
    }

    /// Each path to list, with its kind of change. Renames are not found yet.
    fn kinds(&self) -> Result<BTreeMap<String, ChangeKind>> {
        let mut kinds = BTreeMap::new();
        for (path, kind) in changes(self.baseline, self.now) {
            if let Some(kind) = self.listed_as(&path, kind) {
                kinds.insert(path, kind);
            }
        }
        for (repository, kind) in moved_repositories(self.baseline, self.now) {
            if kind == ChangeKind::Deleted {
                // What is left of the repository belongs to the project, and is new to Git.
                for (folder, file) in self.now.files() {
                    if is_at_or_below(folder, &repository) {
                        kinds.insert(join(folder, &file.name), ChangeKind::Added);
                    }
                }
            }
            kinds.entry(repository).or_insert(kind);
        }
        let mut ignored = hidden::newly_ignored(self.workspace, self.baseline, self.now)?;
        ignored.extend(self.workspace.planned_but_ignored(self.now)?);
        for path in ignored {
            kinds.entry(path).or_insert(ChangeKind::Ignored);
        }

        // A private file that is in view would go into the next commit, so it is always listed.
        for (folder, file) in self.now.files() {
            let path = join(folder, &file.name);
            if !self.now.is_private(&path) {
                continue;
            }
            // But not if Git holds it already and it is unchanged.
            let was_committed_before = self.now.is_committed(&path) && !kinds.contains_key(&path);
            if !was_committed_before {
                kinds.insert(path, ChangeKind::NoLongerIgnored);
            }
        }
        Ok(kinds)
    }

    /// How a difference between the two snapshots is listed. `None` if it is no real change.
    fn listed_as(&self, path: &str, kind: ChangeKind) -> Option<ChangeKind> {
        match kind {
            // A rule of Git's or a glob of the user's has taken the file out of view. This is not
            // for a committed file: that has left the index, so the next commit deletes it.
            ChangeKind::Deleted
                if self.is_still_a_file(path) && !self.baseline.is_committed(path) =>
            {
                self.now.hides(path).then_some(ChangeKind::Ignored)
            }
            ChangeKind::Added if self.was_there_unseen(path) => None,
            other => Some(other),
        }
    }

    /// Whether the baseline lacks this file although its commit had the same content.
    fn was_there_unseen(&self, path: &str) -> bool {
        if !self.now.is_committed(path) {
            return false;
        }
        // The baseline may not have looked at an exempt file.
        if self.now.is_exempt(path) {
            return self.now.header.head == self.baseline.header.head;
        }
        // A submodule may have been checked out since, at the same commit.
        let repository = self.now.repository_of(path);
        let Some(old) = self.baseline.folders.get(repository) else {
            return false;
        };
        old.is_empty() && old.head.is_some() && old.head.as_deref() == self.now.head_at(repository)
    }

    /// Whether `git add -A` would leave this change out.
    fn is_skipped_by_git_add(&self, checkout: &Checkout, file: &Change) -> bool {
        let repository = self.now.repository_of(&file.path);
        if repository.is_empty() {
            return checkout.skips(&file.path);
        }
        // Of a repository below the project, Git takes only the commit that it is at.
        let is_submodule = checkout.tracks(repository).unwrap_or(false);
        let is_committed_there = match file.change {
            ChangeKind::Deleted => {
                self.baseline.head_at(repository) != self.now.head_at(repository)
            }
            _ => self.now.is_committed(&file.path),
        };
        !(is_submodule && is_committed_there)
    }

    fn is_still_a_file(&self, path: &str) -> bool {
        let status = contents::status_at(&self.workspace.root, path);
        status.is_ok_and(|status| matches!(status.kind, Kind::File | Kind::Link))
    }

    /// Where a deletion and an addition are a rename, makes one change of the two.
    fn join_renames(&self, files: &mut Vec<Change>, planned: &Globs, contents: &mut Contents) {
        let mut added = Vec::new();
        let mut deleted = Vec::new();
        for file in files.iter() {
            match file.change {
                ChangeKind::Added => added.push(file.path.as_str()),
                ChangeKind::Deleted => deleted.push(file.path.as_str()),
                _ => {}
            }
        }
        // A planned path is the most likely new name.
        added.sort_by_cached_key(|path| !planned.matches(path));
        let renames = renames::find(contents, self.baseline, self.now, deleted, added);
        let old_paths: HashSet<_> = renames.values().collect();
        files.retain(|file| !old_paths.contains(&file.path));
        for file in files {
            if let Some(old_path) = renames.get(&file.path) {
                file.change = ChangeKind::Renamed;
                file.renamed_from = Some(old_path.clone());
            }
        }
    }
}

/// The file's path, and its old one if it was renamed.
fn paths_of(file: &Change) -> impl Iterator<Item = &String> {
    std::iter::once(&file.path).chain(&file.renamed_from)
}

/// An ignored folder is listed as a whole, and is planned if a glob leads to it.
fn is_planned(planned: &Globs, path: &str) -> bool {
    let folder = path.trim_end_matches('/');
    planned.matches(path) || planned.fixed_starts().iter().any(|start| start == folder)
}
