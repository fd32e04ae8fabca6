//! The project's tasks: the active ones in memory, the others read when they are asked for.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use kah_proto::text::{excerpt, some_of};
use kah_proto::{Code, Refusal, Result, State};

use super::policy::PolicyFile;
use crate::daemon::Progress;
use crate::ids::is_task_id;
use crate::observe::{LoadedRecord, OpenRun};
use crate::store::Store;
use crate::workflow::{self, Decision, Facts, Task};

pub struct Tasks {
    store: Arc<Store>,
    policy: Rc<PolicyFile>,
    progress: Progress,
    by_slot: BTreeMap<String, (Arc<Task>, Scratch)>,
    /// By id, the active tasks that could not be read. They are tried again whenever one is asked for.
    damaged: BTreeMap<String, Refusal>,
}

/// What the daemon knows of an active task and does not store.
#[derive(Default)]
pub struct Scratch {
    pub record: Option<LoadedRecord>,
    /// The newest run of the checks until it is stored, with the origin of the command that runs it.
    pub open_run: Option<(u64, OpenRun)>,
    /// During the run before the work, another slot has implemented in the same tree.
    pub run_is_shared: bool,
    /// How many events the task had when its validator last read it.
    pub read_by_validator: usize,
}

impl Tasks {
    pub fn load(store: Arc<Store>, policy: Rc<PolicyFile>, progress: Progress) -> Result<Self> {
        let ids = store.active_task_ids()?;
        let mut tasks = Self {
            store,
            policy,
            progress,
            by_slot: BTreeMap::new(),
            damaged: BTreeMap::new(),
        };
        for id in ids {
            tasks.load_or_note_damage(&id);
        }
        Ok(tasks)
    }

    pub fn active(&self, slot: &str) -> Option<Arc<Task>> {
        let (task, _) = self.by_slot.get(slot)?;
        Some(task.clone())
    }

    /// The same, but while an active task is unreadable, no slot can be said to have none.
    pub fn checked_active(&mut self, slot: &str) -> Result<Option<Arc<Task>>> {
        self.try_damaged_again();
        match (self.active(slot), self.damaged.values().next()) {
            (None, Some(damage)) => Err(damage.clone()),
            (task, _) => Ok(task),
        }
    }

    pub fn all_active(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.by_slot.values().map(|(task, _)| task)
    }

    /// `None` unless `task` is active.
    pub fn scratch(&mut self, task: &Task) -> Option<&mut Scratch> {
        let (active, scratch) = self.by_slot.get_mut(&task.slot)?;
        (active.id == task.id).then_some(scratch)
    }

    /// Another slot whose task is being implemented.
    pub fn implementing_besides(&self, slot: &str) -> Option<String> {
        let mut others = self.all_active().filter(|task| task.slot != slot);
        let found = others.find(|task| task.state() == State::Implementing)?;
        Some(found.slot.clone())
    }

    /// Stores a step, and then applies it in memory. `before` is `None` for a new task.
    pub fn commit(&mut self, decision: Decision, before: Option<&Task>) -> Result<Arc<Task>> {
        self.store.commit(&decision, before)?;
        let task = Arc::new(decision.task);
        self.progress.note(&task.id, task.events.len());
        self.put(task.clone());
        Ok(task)
    }

    fn put(&mut self, task: Arc<Task>) {
        let mut scratch = Scratch::default();
        if let Some((before, known)) = self.by_slot.remove(&task.slot) {
            scratch = known;
            // A run's results are about the record on which it began.
            if before.record != task.record {
                scratch.open_run = None;
            }
            scratch.run_is_shared &= task.checking_before().is_some();
        }
        if task.has_begun_work() {
            for (other, scratch) in self.by_slot.values_mut() {
                scratch.run_is_shared |= other.checking_before().is_some();
            }
        }
        if task.state().is_active() {
            self.by_slot.insert(task.slot.clone(), (task, scratch));
        }
    }

    fn try_damaged_again(&mut self) {
        for id in std::mem::take(&mut self.damaged).into_keys() {
            self.load_or_note_damage(&id);
        }
    }

    fn load_or_note_damage(&mut self, id: &str) {
        if let Err(mut damage) = self.load_active(id) {
            damage.hint += &format!(" Or give the task up with `kahctl task cancel {id}`.");
            self.damaged.insert(id.into(), damage);
        }
    }

    fn load_active(&mut self, id: &str) -> Result<()> {
        let Some(loaded) = self.store.load_task(id)? else {
            // A crash came before the task's first commit.
            self.store.retire(id);
            return Ok(());
        };
        let mut task = loaded.task;
        if !loaded.sealed || self.progress.was_rolled_back(id, task.events.len()) {
            task = self.distrust(task)?;
        }
        if !task.state().is_active() {
            // A crash came after its last commit.
            self.store.retire(id);
            return Ok(());
        }
        if let Some(other) = self.active(&task.slot) {
            let slot = &task.slot;
            return Err(Refusal::new(
                Code::StoreDamaged,
                format!(
                    "Tasks {id} and {} are both active in slot `{slot}`.",
                    other.id
                ),
                "Finish the second one.",
            ));
        }
        self.store.repair_copies(&task);
        self.put(Arc::new(task));
        Ok(())
    }

    /// Its mark says that the task is active, so that goes for one that was made to look finished too.
    fn distrust(&self, task: Task) -> Result<Task> {
        tracing::warn!(task = task.id, "the seal fails");
        let facts = Facts {
            now: jiff::Timestamp::now(),
            policy: self.policy.read()?,
            ..Facts::default()
        };
        let section = |kind| self.store.intact_artifact(&task.id, task.newest(kind)?);
        let task = workflow::distrust(task.clone(), section, &facts).task;
        self.store.write_task(&task)?;
        self.progress.note(&task.id, task.events.len());
        Ok(task)
    }

    /// Gives up an active task that cannot be read, and leaves its files as they are. Returns whether `id` was one.
    pub fn give_up_damaged(&mut self, id: &str) -> bool {
        let was_damaged = self.damaged.remove(id).is_some();
        if was_damaged {
            self.store.retire(id);
        }
        was_damaged
    }

    /// By id or unique prefix, with or without `task_`, in any slot and any state.
    pub fn find(&mut self, given: &str) -> Result<Arc<Task>> {
        let hint = "`kahctl task list` shows the ids.";
        let missing = || {
            let message = format!("There is no task {}.", excerpt(given, 100));
            Refusal::new(Code::NoTask, message, hint)
        };
        let id = match &self.ids_like(given)?[..] {
            [] => return Err(missing()),
            [id] => id.clone(),
            several => {
                let message = format!("{given} could be {}.", some_of(several, 5));
                return Err(Refusal::invalid(message, hint));
            }
        };
        self.try_damaged_again();
        if let Some(active) = self.all_active().find(|task| task.id == id) {
            return Ok(active.clone());
        }
        if let Some(damage) = self.damaged.get(&id) {
            return Err(damage.clone());
        }
        let loaded = self.store.load_task(&id)?.ok_or_else(missing)?;
        Ok(Arc::new(workflow::finished(loaded.task, loaded.sealed)))
    }

    fn ids_like(&self, given: &str) -> Result<Vec<String>> {
        if given.is_empty() {
            return Ok(Vec::new());
        }
        let lower = given.to_ascii_lowercase();
        let prefix = format!("task_{}", lower.strip_prefix("task_").unwrap_or(&lower));
        if is_task_id(&prefix) {
            return Ok(vec![prefix]);
        }
        let mut ids = self.store.task_ids()?;
        ids.retain(|id| id.starts_with(&prefix));
        Ok(ids)
    }

    /// A sentence for a caller whose own slot has no task.
    pub fn elsewhere(&self) -> Option<String> {
        if self.by_slot.is_empty() {
            return None;
        }
        let described = |task: &Arc<Task>| format!("{} in `{}`", task.id, task.slot);
        let active = some_of(self.all_active().map(described), 10);
        Some(format!("Active in other slots: {active}."))
    }
}
