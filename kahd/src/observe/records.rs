//! Loading a task's records, and taking new ones.

use std::sync::Arc;

use kah_proto::{CodeChanges, Result};

use super::{LoadedRecord, Observer};
use crate::tree::{self, Implemented, Snapshot};
use crate::workflow::{Implementation, NewRecord, RecordRules};

impl Observer {
    /// The record that the task names.
    pub fn record(&mut self) -> Result<Arc<Snapshot>> {
        let id = &self.task.record;
        if let Some(loaded) = &self.loaded
            && loaded.id == *id
        {
            return Ok(loaded.snapshot.clone());
        }
        let mut record = self.store.load_record(&self.task.id, id)?;
        // A record of format 1 does not say which files are private.
        if record.header.private.is_none() {
            let hiding = self.workspace.as_recorded(&record, None)?;
            self.workspace.make_private(&hiding, &mut record)?;
        }
        Ok(self.keep_loaded(id.clone(), record))
    }

    fn keep_loaded(&mut self, id: String, record: Snapshot) -> Arc<Snapshot> {
        let snapshot = Arc::new(record);
        self.loaded = Some(LoadedRecord {
            id,
            snapshot: snapshot.clone(),
        });
        snapshot
    }

    /// The record from before any implementation.
    pub(super) fn baseline(&mut self) -> Result<Arc<Snapshot>> {
        match &self.task.baseline {
            Some(id) if *id != self.task.record => {
                Ok(Arc::new(self.store.load_record(&self.task.id, id)?))
            }
            _ => self.record(),
        }
    }

    /// The present tree under Git's present rules. Files that are as `last` has them are not read again.
    pub(super) fn scan(&self, last: &Snapshot, rules: &RecordRules) -> Result<Snapshot> {
        let workspace = &self.workspace;
        let mut now = workspace.afresh(last, rules.ignore.clone(), rules.planned.clone())?;
        workspace.follow_private_moves(&mut now);
        // What is ignored once the work has begun may be the implementer's own, and is no secret.
        if !self.task.has_begun_work() || now.header.private.is_none() {
            workspace.make_private(&now.clone(), &mut now)?;
        }
        Ok(now)
    }

    /// The same, for when nothing is to be compared with the record. It does without one that is lost.
    pub(super) fn present_tree(&mut self, rules: &RecordRules) -> Result<Snapshot> {
        let last = self.record().or_else(|_| self.baseline());
        self.scan(&last.unwrap_or_default(), rules)
    }

    /// For a task that has just been created.
    pub fn first_record(&mut self) -> Result<NewRecord> {
        let rules = RecordRules::of(&self.task);
        let tree = self.scan(&Snapshot::default(), &rules)?;
        self.take_record(tree, &rules)
    }

    /// Saves `tree` as a record.
    pub(super) fn take_record(
        &mut self,
        mut tree: Snapshot,
        rules: &RecordRules,
    ) -> Result<NewRecord> {
        // The ignore rules may have changed with the tree.
        self.store.protect_from_git(&self.workspace.root);
        let mut baseline = None;
        if rules.lists_work {
            baseline = self.baseline().ok();
        }
        if let Some(baseline) = &baseline
            && let Ok(record) = self.record()
        {
            let packs_in_use = &baseline.packs() | &record.packs();
            self.store.discard_unused(&self.task, &packs_in_use);
        }

        tree.header.stash = tree::stash(&self.workspace.root);
        let id = self
            .store
            .save_record(&self.task.id, &mut tree, |tree, packs| {
                self.workspace.keep_content(tree, packs, rules.budget_bytes)
            })?;
        let implementation = match baseline {
            Some(baseline) => Some(self.save_implementation(&baseline, &tree)?),
            // The baseline is lost.
            None if rules.lists_work => None,
            None => self.task.implementation.clone(),
        };
        let tree_hash = tree.content_hash();
        self.keep_loaded(id.clone(), tree);
        Ok(NewRecord {
            id,
            tree_hash,
            implementation,
        })
    }

    fn save_implementation(&self, baseline: &Snapshot, now: &Snapshot) -> Result<Implementation> {
        let changes = self.code_changes(baseline, now, true)?;
        let is_below_top = tree::is_below_top(&self.workspace.root);
        let mut summary = Implementation::summarise(&self.task, &changes, is_below_top);
        let store = &self.store;
        store.save_implementation(&self.task.id, &mut summary, &changes)?;
        Ok(summary)
    }

    /// Saves the task's record again with what `other` knows of runs of the checks, and none of its files.
    pub(super) fn take_notes_of(&mut self, other: &Snapshot) -> Result<NewRecord> {
        let mut record = Snapshot::clone(&*self.record()?);
        record.header.written_by_checks = other.header.written_by_checks.clone();
        let store = &self.store;
        let id = store.save_record(&self.task.id, &mut record, |_, _| Ok(()))?;
        self.keep_loaded(id.clone(), record);
        Ok(NewRecord {
            id,
            tree_hash: self.task.tree_hash.clone(),
            implementation: self.task.implementation.clone(),
        })
    }

    /// While the work goes on: the present tree against the baseline.
    pub fn code_changes_so_far(&mut self, with_diffs: bool) -> Result<CodeChanges> {
        let baseline = self.baseline()?;
        let now = self.present_tree(&RecordRules::of(&self.task))?;
        self.code_changes(&baseline, &now, with_diffs)
    }

    pub(super) fn code_changes(
        &self,
        baseline: &Snapshot,
        now: &Snapshot,
        with_diffs: bool,
    ) -> Result<CodeChanges> {
        let implemented = Implemented {
            workspace: &self.workspace,
            vault: &self.store.packs(&self.task.id),
            baseline,
            now,
        };
        implemented.code_changes(with_diffs)
    }
}
