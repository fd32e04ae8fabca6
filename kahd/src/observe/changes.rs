//! How the tree differs from a task's record, in a read-only stage.

use std::collections::{BTreeMap, BTreeSet};

use kah_proto::{Change, ChangeKind, Code, Refusal, Result};

use super::Observer;
use crate::globs::Globs;
use crate::tree::{self, Snapshot};
use crate::workflow::RecordRules;

/// Sorted by path. The paths are as the tree has them, not as people are shown them.
pub type Changes = Vec<(String, ChangeKind)>;

/// One look at the present tree.
pub struct Look {
    /// Under the ignore rules of the record, so that a new rule cannot hide a change.
    pub as_recorded: Snapshot,
    /// Under the present rules, where that was needed.
    afresh: Option<Snapshot>,
    /// What blocks a step.
    pub changes: Changes,
}

impl Look {
    pub fn into_present_tree(self) -> Snapshot {
        self.afresh.unwrap_or(self.as_recorded)
    }
}

impl Observer {
    /// `rules` are given if a record may be taken of what is seen.
    pub(super) fn look(&mut self, rules: Option<&RecordRules>) -> Result<Look> {
        let record = self.record()?;
        if record.header.ignore != self.task.ignore_globs() {
            return Err(Refusal::new(
                Code::StoreDamaged,
                "The record of the working tree leaves out paths that the task no longer does.",
                "The user takes a new one with `kahctl task accept-changes`.",
            ));
        }
        let is_being_judged = self.task.is_being_judged();
        let mut afresh = match rules {
            Some(rules) => Some(self.scan(&record, rules)?),
            None if is_being_judged => Some(self.scan(&record, &RecordRules::of(&self.task))?),
            None => None,
        };
        let as_recorded = match &afresh {
            Some(afresh) if afresh.sees_like(&record) => afresh.clone(),
            _ => self.workspace.as_recorded(&record, afresh.as_ref())?,
        };
        let mut changes = tree::changes(&record, &as_recorded);
        self.drop_exempt(&mut changes, &record, &as_recorded);

        match &mut afresh {
            // A verdict is about what Git would commit, and a rule or `git add -f` can change that with no edit.
            Some(afresh) if is_being_judged => {
                let mut all = BTreeMap::from_iter(tree::changes_by_rules(&as_recorded, afresh));
                all.extend(tree::moved_repositories(&record, afresh));
                all.extend(changes);
                changes = Vec::from_iter(all);
            }
            // A file that only the old rules hide, and that came after the record, may be a secret too.
            Some(afresh) if !self.task.has_begun_work() => {
                self.workspace.make_private(&as_recorded, afresh)?;
            }
            _ => {}
        }
        Ok(Look {
            as_recorded,
            afresh,
            changes,
        })
    }

    /// A change to an exempt file blocks only if the list of changed files would otherwise lack that file.
    fn drop_exempt(&mut self, changes: &mut Changes, record: &Snapshot, now: &Snapshot) {
        let is_exempt = |path: &str| record.is_exempt(path) || now.is_exempt(path);
        let mut baseline = None;
        if self.task.is_being_judged() && changes.iter().any(|(path, _)| is_exempt(path)) {
            baseline = self.baseline().ok();
        }
        let is_unlisted = |path: &str| match &baseline {
            Some(baseline) => baseline.agrees_with(record, path),
            None => false,
        };
        changes.retain(|(path, _)| !is_exempt(path) || is_unlisted(path));
    }

    /// Marks the paths that the design cites or plans.
    pub(super) fn for_people(&mut self, changes: &[(String, ChangeKind)]) -> Result<Vec<Change>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let record = self.record().unwrap_or_default();
        let planned = Globs::new(self.task.planned_files())?;
        let mut cited = BTreeSet::new();
        for fact in self.task.design.iter().flat_map(|design| &design.facts) {
            cited.insert(fact.path.trim_start_matches("./"));
        }

        let mut shown = Vec::new();
        for (path, kind) in changes {
            let mut change = Change::new(tree::shown(path), *kind);
            change.in_design = planned.matches(path) || cited.contains(path.as_str());
            if *kind == ChangeKind::Mode {
                change.recorded_mode = record.mode(path).map(|mode| format!("{mode:o}"));
            }
            shown.push(change);
        }
        Ok(shown)
    }

    /// Why undoing all that `look` found would undo Git's work too, if it would.
    pub(super) fn git_activity(&mut self, look: &Look) -> Result<Option<String>> {
        let record = self.record()?;
        Ok(self.git_activity_between(&record, &look.as_recorded))
    }

    /// The same, for the changes from `record` to `now`.
    pub(super) fn git_activity_between(&self, record: &Snapshot, now: &Snapshot) -> Option<String> {
        let root = &self.workspace.root;
        if let Some(activity) = tree::git_activity(root, record) {
            return Some(activity);
        }
        let checkout = tree::new_repositories(root, record, now).pop()?;
        let path = tree::shown(&checkout);
        Some(format!("A repository has been checked out in {path}"))
    }
}
