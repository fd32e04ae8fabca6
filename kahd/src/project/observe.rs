//! Looking at the working tree for a task, off the owner's thread.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use kah_proto::{Change, ChangeKind, Code, CodeChanges, Refusal, Result, State};

use super::{Project, in_background};
use crate::store::Store;
use crate::tree::{self, Scan, Snapshot};
use crate::workflow::{Implementation, Needs, Task, TreeFacts, glob_set};

/// How many changed files a prompt names.
const NAMED_FILES: usize = 20;

pub struct Observer {
    pub store: Arc<Store>,
    pub root: PathBuf,
    pub task: Arc<Task>,
    /// The newest record that has been loaded or taken, with its id.
    record: Option<(String, Arc<Snapshot>)>,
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
        let (store, root) = (self.store.clone(), self.root().to_owned());
        let mut observer = Observer { store, root, task, record };
        let (result, record) = in_background(move || Ok((work(&mut observer), observer.record))).await?;
        let mut tasks = self.tasks.borrow_mut();
        if tasks.active(&slot).is_some_and(|active| active.id == id) {
            tasks.records.extend(record.map(|record| (id, record)));
        }
        result
    }
}

impl Observer {
    /// The record that the task names.
    pub fn record(&mut self) -> Result<Arc<Snapshot>> {
        if let Some((_, record)) = self.record.as_ref().filter(|(id, _)| *id == self.task.record) {
            return Ok(record.clone());
        }
        let record = Arc::new(self.store.load_record(&self.task.id, &self.task.record)?);
        self.record = Some((self.task.record.clone(), record.clone()));
        Ok(record)
    }

    pub fn scan<'a>(&'a self, last: &'a Snapshot) -> Scan<'a> {
        Scan { root: &self.root, last, left_out: &self.task.left_out }
    }

    /// How the tree differs from the record, marking the paths that the design cites or plans.
    pub fn changes(&mut self) -> Result<Vec<Change>> {
        let record = self.record()?;
        if record.header.ignore != self.task.ignore_globs() {
            let message = "The record of the working tree leaves out paths that the task no longer does.";
            return Err(Refusal::new(
                Code::StoreDamaged,
                message,
                "The user takes a new one with `kahctl task accept-changes`.",
            ));
        }
        let changes = tree::changes(&record, &self.scan(&record).as_recorded()?);
        self.marked(&record, &changes)
    }

    pub fn marked(&self, record: &Snapshot, changes: &[(String, ChangeKind)]) -> Result<Vec<Change>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let planned = glob_set(self.task.planned_files())?;
        let facts = self.task.design.iter().flat_map(|design| &design.facts);
        let cited: BTreeSet<_> = facts.map(|fact| fact.path.trim_start_matches("./")).collect();
        Ok(listed(record, changes, |path| planned.is_match(path) || cited.contains(path)))
    }

    /// Gathers what an admitted step needs to know. `ignore` is the globs that hold after it.
    pub fn facts(&mut self, needs: Needs, ignore: Vec<String>) -> Result<TreeFacts> {
        let mut facts = TreeFacts::default();
        let from = self.task.state;
        if needs.same_tree {
            facts.changes = self.changes()?;
            facts.head_moved = !facts.changes.is_empty() && self.head_moved()?;
        } else if needs.new_record && from.is_read_only() {
            // Taking up the present tree is also the way on from a lost record.
            let changes = self.changes();
            (facts.record_lost, facts.changes) = (changes.is_err(), changes.unwrap_or_default());
        }
        if needs.new_record {
            self.take_record(needs.to, ignore, &mut facts)?;
        } else if from == State::Implementing && !needs.to.is_active() {
            // A cancelled task leaves its diff too, but nothing may stop a cancellation.
            self.take_record(needs.to, ignore, &mut facts).ok();
        }
        Ok(facts)
    }

    pub fn head_moved(&mut self) -> Result<bool> {
        Ok(self.record()?.header.head != tree::head(&self.root))
    }

    fn take_record(&mut self, to: State, ignore: Vec<String>, facts: &mut TreeFacts) -> Result<()> {
        facts.taken_over = self.taken_over();
        self.count_again(&facts.taken_over);
        let last = self.record().unwrap_or_default();
        let (id, record) =
            self.store.save_record(&self.task.id, |packs| self.scan(&last).afresh(ignore, Some(packs)))?;
        let baseline =
            (self.task.has_begun_work() || to == State::AwaitingValidation).then(|| self.baseline().ok()).flatten();
        facts.implementation = baseline.map(|baseline| self.save_implementation(&baseline, &record)).transpose()?;
        (facts.new_record, facts.tree_hash) = (Some(id.clone()), record.content_hash());
        self.record = Some((id, Arc::new(record)));
        Ok(())
    }

    fn save_implementation(&self, baseline: &Snapshot, record: &Snapshot) -> Result<Implementation> {
        let changes = self.code_changes(baseline, record, true)?;
        let unplanned = || changes.files.iter().filter(|file| !file.in_design);
        let named =
            |files: &mut dyn Iterator<Item = &Change>| files.take(NAMED_FILES).map(|f| f.path.clone()).collect();
        let mut implementation = Implementation {
            // Named after its event, so that none is written twice.
            version: self.task.events.len() + 1,
            sha256: Default::default(),
            file_count: changes.files.len(),
            unplanned_count: unplanned().count(),
            files: named(&mut changes.files.iter()),
            unplanned: named(&mut unplanned()),
        };
        self.store.save_implementation(&self.task.id, &mut implementation, &changes)?;
        Ok(implementation)
    }

    fn baseline(&mut self) -> Result<Arc<Snapshot>> {
        match self.task.baseline.as_ref().filter(|baseline| **baseline != self.task.record) {
            Some(baseline) => self.store.load_record(&self.task.id, baseline).map(Arc::new),
            None => self.record(),
        }
    }

    /// What a run of the checks created stops being its by-product once the implementer writes to it.
    pub fn taken_over(&self) -> Vec<String> {
        let last_run = self
            .task
            .events
            .iter()
            .rfind(|event| event.action == "verify")
            .filter(|_| self.task.state == State::Implementing);
        let is_newer = |path: &&String| last_run.is_some_and(|run| tree::changed_since(&self.root, path, run.time));
        self.task.left_out.iter().filter(is_newer).cloned().collect()
    }

    pub fn count_again(&mut self, paths: &[String]) {
        Arc::make_mut(&mut self.task).left_out.retain(|path| !paths.contains(path));
    }

    /// While the work goes on: the present tree against the baseline.
    pub fn code_changes_so_far(&mut self, with_patch: bool) -> Result<CodeChanges> {
        let (last, baseline) = (self.record().unwrap_or_default(), self.baseline()?);
        let now = self.scan(&last).afresh(self.task.ignore_globs(), None)?;
        self.code_changes(&baseline, &now, with_patch)
    }

    fn code_changes(&self, baseline: &Snapshot, now: &Snapshot, with_patch: bool) -> Result<CodeChanges> {
        let mut changes = tree::changes(baseline, now);
        // A file that has only become ignored is not deleted.
        changes.retain(|(path, change)| *change != ChangeKind::Deleted || !self.root.join(path).is_file());
        changes.extend(self.scan(now).newly_ignored(baseline)?.into_iter().map(|path| (path, ChangeKind::Ignored)));
        changes.sort();
        let planned = glob_set(self.task.planned_files())?;
        let files = listed(baseline, &changes, |path| planned.is_empty() || planned.is_match(path));
        let packs = self.store.packs(&self.task.id);
        let patch = tree::unified_diff(&self.root, &packs, [baseline, now], if with_patch { &changes } else { &[] });
        Ok(CodeChanges { files, patch })
    }
}

fn listed(before: &Snapshot, changes: &[(String, ChangeKind)], in_design: impl Fn(&str) -> bool) -> Vec<Change> {
    let change = |(path, change): &(String, ChangeKind)| Change {
        path: tree::shown(path),
        change: *change,
        recorded_mode: before.mode(path).filter(|_| *change == ChangeKind::Mode).map(|mode| format!("{mode:o}")),
        in_design: in_design(path),
    };
    changes.iter().map(change).collect()
}
