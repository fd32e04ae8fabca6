//! The list of what an implementation changed.

use std::collections::{BTreeMap, HashSet};

use kah_proto::{Change, ChangeKind, CodeChanges, Origin, Result};

use super::contents::Contents;
use super::git::Checkout;
use super::history::Pulled;
use super::{
    Kind, Snapshot, Source, Vault, Workspace, changes, contents, diff, hidden, join,
    moved_repositories, names, renames,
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
        let mut files: Vec<_> = self
            .kinds()?
            .into_iter()
            .map(|(path, kind)| Change::new(path, kind))
            .collect();
        self.join_renames(&mut files, &planned, &mut contents);

        let pulled = Pulled::since(&self.workspace.root, self.baseline);
        let checkout = Checkout::find(self.workspace, "")
            .ok()
            .flatten()
            .map(|(checkout, _)| checkout);
        for file in &mut files {
            file.not_staged = checkout
                .as_ref()
                .is_some_and(|checkout| self.is_passed_over(checkout, file));
            let mut paths = [&file.path].into_iter().chain(&file.renamed_from);
            let is_planned = |path: &String| {
                planned.matches(path)
                    || planned
                        .fixed_starts()
                        .contains(&path.trim_end_matches('/').into())
            };
            file.in_design = planned.is_empty() || paths.clone().all(is_planned);
            let was_pulled = pulled
                .as_ref()
                .is_some_and(|pulled| paths.all(|path| pulled.explains(self.now, path)));
            file.origin = if was_pulled {
                Some(Origin::Pulled)
            } else {
                self.now.origin_in_checks(&file.path)
            };
            if file.change == ChangeKind::Mode {
                file.recorded_mode = self
                    .baseline
                    .mode(&file.path)
                    .map(|mode| format!("{mode:o}"));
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

    fn kinds(&self) -> Result<BTreeMap<String, ChangeKind>> {
        let mut kinds = BTreeMap::from_iter(changes(self.baseline, self.now));
        kinds.retain(|path, kind| match kind {
            // It has only dropped out of view, by a rule of Git's or a glob of the user's. But a committed file that
            // does so has left the index, and the next commit deletes it.
            ChangeKind::Deleted
                if self.is_still_a_file(path) && !is_committed(self.baseline, path) =>
            {
                *kind = ChangeKind::Ignored;
                self.now.hides(path)
            }
            // The baseline did not look at it, and it is as the baseline's commit has it.
            ChangeKind::Added if self.now.is_exempt(path) => {
                !is_committed(self.now, path) || self.now.header.head != self.baseline.header.head
            }
            ChangeKind::Added => !self.was_only_checked_out(path),
            _ => true,
        });
        for (repository, kind) in moved_repositories(self.baseline, self.now) {
            if kind == ChangeKind::Deleted {
                // Whatever is left of it is the project's own now, and new to Git.
                let inside = self
                    .now
                    .files()
                    .filter(|(folder, _)| is_at_or_below(folder, &repository));
                kinds.extend(
                    inside.map(|(folder, file)| (join(folder, &file.name), ChangeKind::Added)),
                );
            }
            kinds.entry(repository).or_insert(kind);
        }
        let ignored = hidden::newly_ignored(self.workspace, self.baseline, self.now)?;
        for path in ignored
            .into_iter()
            .chain(self.workspace.planned_but_ignored(self.now)?)
        {
            kinds.entry(path).or_insert(ChangeKind::Ignored);
        }
        for (folder, file) in self.now.files() {
            let path = join(folder, &file.name);
            let was_committed_before =
                matches!(file.source, Source::Git(_)) && !kinds.contains_key(&path);
            if self.now.is_private(&path) && !was_committed_before {
                kinds.insert(path, ChangeKind::NoLongerIgnored);
            }
        }
        Ok(kinds)
    }

    /// Whether `path` is as a submodule has it that was not checked out before, and is at the same commit.
    fn was_only_checked_out(&self, path: &str) -> bool {
        let repository = self.now.repository_of(path);
        let Some((old, new)) = self
            .baseline
            .folders
            .get(repository)
            .zip(self.now.folders.get(repository))
        else {
            return false;
        };
        old.is_bare() && old.head.is_some() && old.head == new.head && is_committed(self.now, path)
    }

    /// Git takes a repository below the project only as the commit that it is at.
    fn is_passed_over(&self, checkout: &Checkout, file: &Change) -> bool {
        let repository = self.now.repository_of(&file.path);
        if repository.is_empty() {
            return checkout.overlooks(&file.path);
        }
        let is_submodule = checkout.tracks(repository).unwrap_or(false);
        let head = |snapshot: &Snapshot| snapshot.folders.get(repository)?.head.clone();
        let is_committed_there = match file.change {
            ChangeKind::Deleted => head(self.baseline) != head(self.now),
            _ => is_committed(self.now, &file.path),
        };
        !(is_submodule && is_committed_there)
    }

    fn is_still_a_file(&self, path: &str) -> bool {
        let status = contents::status_at(&self.workspace.root, path);
        status.is_ok_and(|status| matches!(status.kind, Kind::File | Kind::Link))
    }

    /// Makes one change of each deletion and addition that are a rename.
    fn join_renames(&self, files: &mut Vec<Change>, planned: &Globs, contents: &mut Contents) {
        let paths = |kind| {
            files
                .iter()
                .filter(move |file| file.change == kind)
                .map(|file| file.path.as_str())
        };
        let mut added: Vec<_> = paths(ChangeKind::Added).collect();
        added.sort_by_cached_key(|path| !planned.matches(path));
        let renames = renames::find(
            contents,
            self.baseline,
            self.now,
            paths(ChangeKind::Deleted).collect(),
            added,
        );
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

fn is_committed(snapshot: &Snapshot, path: &str) -> bool {
    snapshot
        .file(path)
        .is_some_and(|file| matches!(file.source, Source::Git(_)))
}
