//! The list of what an implementation changed.

use std::collections::{BTreeMap, HashSet};

use kah_proto::{Change, ChangeKind, CodeChanges, Origin, Result};

use super::contents::Contents;
use super::history::Pulled;
use super::{Kind, Snapshot, Source, Vault, Workspace, changes, contents, diff, hidden, join, names, renames, split};
use crate::globs::Globs;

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
        let mut files: Vec<_> = self.kinds()?.into_iter().map(|(path, kind)| Change::new(path, kind)).collect();
        self.join_renames(&mut files, &planned, &mut contents);

        let pulled = Pulled::since(&self.workspace.root, self.baseline);
        for file in &mut files {
            let mut paths = [&file.path].into_iter().chain(&file.renamed_from);
            let is_planned = |path: &String| {
                planned.matches(path) || planned.fixed_starts().contains(&path.trim_end_matches('/').into())
            };
            file.in_design = planned.is_empty() || paths.clone().all(is_planned);
            let was_pulled = pulled.as_ref().is_some_and(|pulled| paths.all(|path| pulled.explains(self.now, path)));
            file.origin = if was_pulled { Some(Origin::Pulled) } else { self.now.origin_in_checks(&file.path) };
            if file.change == ChangeKind::Mode {
                file.recorded_mode = self.baseline.mode(&file.path).map(|mode| format!("{mode:o}"));
            }
        }

        let diffs = if with_diffs { diff::of_each(&mut contents, self.baseline, self.now, &files) } else { Vec::new() };
        for file in &mut files {
            file.path = names::shown(&file.path);
            file.renamed_from = file.renamed_from.as_deref().map(names::shown);
        }
        Ok(CodeChanges { files, diffs })
    }

    fn kinds(&self) -> Result<BTreeMap<String, ChangeKind>> {
        let mut kinds = BTreeMap::from_iter(changes(self.baseline, self.now));
        // A file that is still there has only dropped out of view: by a rule of Git's, or by a glob of the user's.
        kinds.retain(|path, kind| {
            if *kind != ChangeKind::Deleted || !self.is_still_a_file(path) {
                return true;
            }
            *kind = ChangeKind::Ignored;
            self.now.hides(path)
        });
        let ignored = hidden::newly_ignored(self.baseline, self.now)?;
        for path in ignored.into_iter().chain(self.workspace.planned_but_ignored(self.now)?) {
            kinds.insert(path, ChangeKind::Ignored);
        }
        for (folder, file) in self.now.files() {
            let path = join(folder, &file.name);
            let was_committed_before = matches!(file.source, Source::Git(_)) && !kinds.contains_key(&path);
            if self.now.is_private(&path) && !was_committed_before {
                kinds.insert(path, ChangeKind::NoLongerIgnored);
            }
        }
        Ok(kinds)
    }

    fn is_still_a_file(&self, path: &str) -> bool {
        let (folder, name) = split(path);
        let status = contents::open_folder(&self.workspace.root, folder).and_then(|folder| folder.status(name));
        status.is_ok_and(|status| matches!(status.kind, Kind::File | Kind::Link))
    }

    /// Makes one change of each deletion and addition that are a rename.
    fn join_renames(&self, files: &mut Vec<Change>, planned: &Globs, contents: &mut Contents) {
        let paths = |kind| files.iter().filter(move |file| file.change == kind).map(|file| file.path.as_str());
        let mut added: Vec<_> = paths(ChangeKind::Added).collect();
        added.sort_by_cached_key(|path| !planned.matches(path));
        let renames = renames::find(contents, self.baseline, self.now, paths(ChangeKind::Deleted).collect(), added);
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
