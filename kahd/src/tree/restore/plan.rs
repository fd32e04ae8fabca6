//! Deciding which changes a restore can undo without losing anything.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use kah_proto::{ChangeKind, IoContext, Result, Unrestorable};

use super::Restore;
use super::files::Files;
use crate::tree::contents::Contents;
use crate::tree::{LARGEST_COPY, Snapshot, Source, Vault, Workspace, names};

impl Restore {
    /// Keeps each change whose recorded content is available, and whose path can be cleared
    /// without loss. `changes` lead from `record` to `now`. This writes nothing.
    pub fn plan(
        root: &Path,
        record: &Snapshot,
        now: &Snapshot,
        vault: &dyn Vault,
        mut changes: Vec<(String, ChangeKind)>,
    ) -> Result<Self> {
        let mut planner = Planner {
            tree: Files::open(root).cannot("open the project")?,
            workspace: Workspace::at(root),
            record,
            now,
            lost: BTreeMap::new(),
            lost_by_hash: HashMap::new(),
            removed: BTreeSet::new(),
        };
        let mut contents = Contents::new(root, vault);
        for (path, change) in &changes {
            if let Some(reason) = why_lost(&mut contents, record, path, *change) {
                planner.lost.insert(path.clone(), reason);
                planner
                    .lost_by_hash
                    .insert(record.sha256(path), path.clone());
            }
        }

        let mut plan = Self {
            changes: Vec::new(),
            skipped: Vec::new(),
        };
        // Added files come first, because removing them can make room for the others.
        changes.sort_by_key(|(_, change)| *change != ChangeKind::Added);
        for (path, change) in changes {
            if let Some(reason) = planner.why_skipped(&path, change) {
                let path = names::shown(&path);
                plan.skipped.push(Unrestorable { path, reason });
                continue;
            }
            if change == ChangeKind::Added {
                planner.removed.insert(path.clone());
            }
            plan.changes.push((path, change));
        }
        plan.changes.sort();
        Ok(plan)
    }
}

struct Planner<'a> {
    tree: Files,
    workspace: Workspace,
    record: &'a Snapshot,
    now: &'a Snapshot,
    /// The paths whose recorded content is not available, each with the reason.
    lost: BTreeMap<String, &'static str>,
    /// The same paths, by the hash of that content.
    lost_by_hash: HashMap<Option<[u8; 32]>, String>,
    /// The added files that the restore will remove.
    removed: BTreeSet<String>,
}

impl Planner<'_> {
    /// Why this change must stay. `None` if it can be undone.
    fn why_skipped(&self, path: &str, change: ChangeKind) -> Option<String> {
        if let Some(reason) = self.lost.get(path) {
            return Some(reason.to_string());
        }
        let present = self.now.file(path);
        if let Some(file) = present
            && let Some(old_path) = self.lost_by_hash.get(&Some(file.sha256))
        {
            let old_path = names::shown(old_path);
            return Some(format!("it has the only copy of {old_path}"));
        }
        if let Some(old_path) = self.workspace.private_moved_to(self.record, path) {
            let old_path = names::shown(old_path);
            return Some(format!(
                "it is the ignored {old_path} under a new name; move that back"
            ));
        }
        // It may be a large file that was renamed and then changed.
        if change == ChangeKind::Added && present.is_some_and(|file| file.size > LARGEST_COPY) {
            return Some("files over 64 MiB are left alone".into());
        }
        self.tree.obstacle(path, &self.removed)
    }
}

/// Why the recorded content of `path` is not available. `None` if it is, or if it is not needed.
fn why_lost(
    contents: &mut Contents,
    record: &Snapshot,
    path: &str,
    change: ChangeKind,
) -> Option<&'static str> {
    let file = record.file(path)?;
    if change == ChangeKind::Mode {
        None
    } else if file.size > LARGEST_COPY {
        Some("files over 64 MiB are not kept")
    } else if record.is_private(path) {
        Some("Git ignored it when the task began, so it was never copied")
    } else if contents.of(record, path).is_some() {
        None
    } else if file.source == Source::NotKept {
        Some("it was past `max_record_mib`, so it was not copied")
    } else {
        Some("its recorded content is gone")
    }
}
