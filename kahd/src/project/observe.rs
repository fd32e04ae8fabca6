//! Looking at the working tree for a task, off the owner's thread.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kah_proto::{Change, ChangeKind, Code, CodeChanges, Refusal, Result, State};

use super::{Project, in_background};
use crate::globs::Globs;
use crate::store::Store;
use crate::tree::{self, Implemented, Snapshot, Workspace};
use crate::workflow::{Implementation, Needs, NewRecord, Task, TreeFacts};

/// Sorted by path. The paths are as the tree has them, not as people are shown them.
pub type Changes = Vec<(String, ChangeKind)>;

pub struct Observer {
    pub store: Arc<Store>,
    pub workspace: Workspace,
    pub task: Arc<Task>,
    /// The newest record that has been loaded or taken, with its id.
    record: Option<(String, Arc<Snapshot>)>,
}

/// The present tree in a read-only stage.
pub struct Look {
    pub as_recorded: Snapshot,
    /// Under the present rules, where that was needed.
    pub afresh: Option<Snapshot>,
    /// What blocks a step.
    pub changes: Changes,
}

impl Project {
    /// Runs `work` in the background, and keeps the record that it used for next time.
    pub(super) async fn observe<T: Send + 'static>(
        &self,
        task: Arc<Task>,
        work: impl FnOnce(&mut Observer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (id, slot) = (task.id.clone(), task.slot.clone());
        let record = self.tasks.borrow().records.get(&id).cloned();
        let mut observer = Observer {
            record,
            ..self.observer(task)
        };
        let (result, record) =
            in_background(move || Ok((work(&mut observer), observer.record))).await?;
        let mut tasks = self.tasks.borrow_mut();
        if tasks.active(&slot).is_some_and(|active| active.id == id) {
            tasks.records.extend(record.map(|record| (id, record)));
        }
        result
    }

    pub(super) fn observer(&self, task: Arc<Task>) -> Observer {
        Observer {
            store: self.store.clone(),
            workspace: self.store.workspace(self.root()),
            task,
            record: None,
        }
    }
}

impl Observer {
    /// The record that the task names.
    pub fn record(&mut self) -> Result<Arc<Snapshot>> {
        if let Some((_, record)) = self
            .record
            .as_ref()
            .filter(|(id, _)| *id == self.task.record)
        {
            return Ok(record.clone());
        }
        let mut record = self.store.load_record(&self.task.id, &self.task.record)?;
        if record.header.private.is_none() {
            let hiding = self.workspace.as_recorded(&record, None)?;
            self.workspace.make_private(&hiding, &mut record)?;
        }
        let record = Arc::new(record);
        self.record = Some((self.task.record.clone(), record.clone()));
        Ok(record)
    }

    pub fn into_record(self) -> Option<(String, Arc<Snapshot>)> {
        self.record
    }

    pub fn baseline(&mut self) -> Result<Arc<Snapshot>> {
        match self
            .task
            .baseline
            .as_ref()
            .filter(|baseline| **baseline != self.task.record)
        {
            Some(baseline) => self
                .store
                .load_record(&self.task.id, baseline)
                .map(Arc::new),
            None => self.record(),
        }
    }

    /// The present tree under the present rules, and with the globs of `task`.
    pub fn afresh(&self, last: &Snapshot, task: &Task) -> Result<Snapshot> {
        let mut now =
            self.workspace
                .afresh(last, task.ignore_globs(), task.planned_files().to_vec())?;
        self.workspace.follow_private_moves(&mut now);
        // What is ignored after this may be the implementer's own work.
        if !self.task.has_begun_work() || now.header.private.is_none() {
            self.workspace.make_private(&now.clone(), &mut now)?;
        }
        Ok(now)
    }

    /// The same, for when nothing is to be compared with the record. It does without one that is lost.
    pub fn present_tree(&mut self, task: &Task) -> Result<Snapshot> {
        let last = self
            .record()
            .or_else(|_| self.baseline())
            .unwrap_or_default();
        self.afresh(&last, task)
    }

    /// `next` is the task after a step that will take a record.
    pub fn look(&mut self, next: Option<&Task>) -> Result<Look> {
        let record = self.record()?;
        if record.header.ignore != self.task.ignore_globs() {
            let message =
                "The record of the working tree leaves out paths that the task no longer does.";
            let hint = "The user takes a new one with `kahctl task accept-changes`.";
            return Err(Refusal::new(Code::StoreDamaged, message, hint));
        }
        let needs_present_rules = next.is_some() || self.task.is_being_judged();
        let mut afresh = needs_present_rules
            .then(|| self.afresh(&record, next.unwrap_or(&self.task)))
            .transpose()?;
        let as_recorded = match &afresh {
            Some(afresh) if afresh.sees_like(&record) => afresh.clone(),
            _ => self.workspace.as_recorded(&record, afresh.as_ref())?,
        };
        let mut changes = tree::changes(&record, &as_recorded);
        self.drop_exempt(&mut changes, &record, &as_recorded);
        match &mut afresh {
            // A verdict is about what Git would commit, and a rule or `git add -f` can change that with no edit.
            Some(afresh) if self.task.is_being_judged() => {
                let mut all = BTreeMap::from_iter(tree::changes_by_rules(&as_recorded, afresh));
                all.extend(tree::moved_repositories(&record, afresh));
                all.extend(changes);
                changes = Vec::from_iter(all);
            }
            Some(afresh) if !self.task.has_begun_work() => {
                self.workspace.make_private(&as_recorded, afresh)?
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
        let needs_baseline =
            self.task.is_being_judged() && changes.iter().any(|(path, _)| is_exempt(path));
        let baseline = if needs_baseline {
            self.baseline().ok()
        } else {
            None
        };
        let is_unlisted = |path: &str| {
            baseline
                .as_ref()
                .is_some_and(|baseline| baseline.agrees_with(record, path))
        };
        changes.retain(|(path, _)| !is_exempt(path) || is_unlisted(path));
    }

    /// How the tree differs from the record.
    pub fn changes(&mut self) -> Result<Vec<Change>> {
        let look = self.look(None)?;
        self.marked(&look.changes)
    }

    /// For people, marking the paths that the design cites or plans.
    pub fn marked(&mut self, changes: &[(String, ChangeKind)]) -> Result<Vec<Change>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let record = self.record().unwrap_or_default();
        let planned = Globs::new(self.task.planned_files())?;
        let facts = self.task.design.iter().flat_map(|design| &design.facts);
        let cited: BTreeSet<_> = facts
            .map(|fact| fact.path.trim_start_matches("./"))
            .collect();
        let change = |(path, kind): &(String, ChangeKind)| Change {
            recorded_mode: record
                .mode(path)
                .filter(|_| *kind == ChangeKind::Mode)
                .map(|mode| format!("{mode:o}")),
            in_design: planned.matches(path) || cited.contains(path.as_str()),
            ..Change::new(tree::shown(path), *kind)
        };
        Ok(changes.iter().map(change).collect())
    }

    /// Gathers what an admitted step needs to know. `next` is the task after it, if the tree allows it.
    pub fn facts(&mut self, needs: Needs, next: &Task) -> Result<TreeFacts> {
        let mut facts = TreeFacts::default();
        let mut present = None;
        if needs.same_tree || (needs.new_record && self.task.state.is_read_only()) {
            match self.look(needs.new_record.then_some(next)) {
                Ok(look) => {
                    facts.changes = self.marked(&look.changes)?;
                    if needs.same_tree && !facts.changes.is_empty() {
                        facts.git_activity = self.git_activity(&look)?;
                        return Ok(facts);
                    }
                    present = look.afresh;
                }
                Err(refusal) if needs.same_tree => return Err(refusal),
                // Taking up the present tree is also the way on from a lost record.
                Err(_) => facts.record_lost = true,
            }
        }
        if needs.new_record {
            let present = present.map_or_else(|| self.present_tree(next), Ok)?;
            facts.new_record = Some(self.take_record(present, next)?);
        } else if self.task.state == State::Implementing && !next.state.is_active() {
            // A cancelled task leaves its diff too, but nothing may stop a cancellation.
            facts.new_record = self
                .present_tree(next)
                .and_then(|present| self.take_record(present, next))
                .ok();
        }
        Ok(facts)
    }

    /// Why undoing all that `look` found would undo Git's work too, if it would.
    pub fn git_activity(&mut self, look: &Look) -> Result<Option<String>> {
        let record = self.record()?;
        let root = &self.workspace.root;
        let new_repository = || tree::new_repositories(root, &record, &look.as_recorded).pop();
        let checked_out = || {
            new_repository().map(|path| {
                format!(
                    "A repository has been checked out in {}",
                    tree::shown(&path)
                )
            })
        };
        Ok(tree::git_activity(root, &record).or_else(checked_out))
    }

    /// Saves `tree` as a record, with how it differs from the baseline if `next` has work to show.
    pub fn take_record(&mut self, mut tree: Snapshot, next: &Task) -> Result<NewRecord> {
        // The ignore rules may have changed with the tree.
        self.store.protect_from_git(&self.workspace.root);
        let has_work_to_show = next.has_begun_work() && next.state != State::Implementing;
        let baseline = if has_work_to_show {
            self.baseline().ok()
        } else {
            None
        };
        if let (Some(baseline), Ok(record)) = (&baseline, self.record()) {
            self.store
                .discard_unused(&self.task, &(&baseline.packs() | &record.packs()));
        }
        tree.header.stash = tree::stash(&self.workspace.root);
        let budget = if next.state.is_active() {
            u64::from(next.policy.max_record_mib) << 20
        } else {
            0
        };
        let id = self
            .store
            .save_record(&self.task.id, &mut tree, |tree, packs| {
                self.workspace.keep_content(tree, packs, budget)
            })?;
        let implementation = match baseline {
            Some(baseline) => {
                let changes = self.code_changes(&baseline, &tree, true)?;
                let mut implementation = Implementation::summarise(
                    &self.task,
                    &changes,
                    tree::is_below_top(&self.workspace.root),
                );
                self.store
                    .save_implementation(&self.task.id, &mut implementation, &changes)?;
                Some(implementation)
            }
            None if has_work_to_show => None,
            None => self.task.implementation.clone(),
        };
        let tree_hash = tree.content_hash();
        self.record = Some((id.clone(), Arc::new(tree)));
        Ok(NewRecord {
            id,
            tree_hash,
            implementation,
        })
    }

    /// Saves the task's record again with what `other` knows of runs of the checks, and none of its files.
    pub fn take_notes_of(&mut self, other: &Snapshot) -> Result<NewRecord> {
        let mut record = Snapshot::clone(&*self.record()?);
        record.header.written_by_checks = other.header.written_by_checks.clone();
        let id = self
            .store
            .save_record(&self.task.id, &mut record, |_, _| Ok(()))?;
        self.record = Some((id.clone(), Arc::new(record)));
        Ok(NewRecord {
            id,
            tree_hash: self.task.tree_hash.clone(),
            implementation: self.task.implementation.clone(),
        })
    }

    /// While the work goes on: the present tree against the baseline.
    pub fn code_changes_so_far(&mut self, with_diffs: bool) -> Result<CodeChanges> {
        let baseline = self.baseline()?;
        let now = self.present_tree(&self.task.clone())?;
        self.code_changes(&baseline, &now, with_diffs)
    }

    fn code_changes(
        &self,
        baseline: &Snapshot,
        now: &Snapshot,
        with_diffs: bool,
    ) -> Result<CodeChanges> {
        let vault = self.store.packs(&self.task.id);
        Implemented {
            workspace: &self.workspace,
            vault: &vault,
            baseline,
            now,
        }
        .code_changes(with_diffs)
    }
}
