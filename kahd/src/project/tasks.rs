//! The active tasks in memory, and finding the task that a request means.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use kah_proto::text::{excerpt, some_of};
use kah_proto::{Code, Refusal, Result, Selector, State};

use super::{Caller, Project};
use crate::ids::is_task_id;
use crate::tree::Snapshot;
use crate::workflow::{self, Facts, Task};

#[derive(Default)]
pub struct Tasks {
    by_slot: BTreeMap<String, Arc<Task>>,
    /// Active tasks that could not be read. They are tried again whenever one is asked for.
    damaged: BTreeMap<String, Refusal>,
    /// By task: the id of its record, and the record, once a step has needed it.
    pub records: HashMap<String, (String, Arc<Snapshot>)>,
    /// By task: the newest run of its checks, until that is stored.
    pub open_runs: HashMap<String, super::verify::OpenRun>,
    /// The tasks during whose run before the work another slot has implemented in the same tree.
    pub shared_runs: HashSet<String>,
    /// By task: how many events it had when its validator last read it.
    pub read_by_validator: HashMap<String, usize>,
}

impl Tasks {
    pub fn active(&self, slot: &str) -> Option<Arc<Task>> {
        self.by_slot.get(slot).cloned()
    }

    pub fn all_active(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.by_slot.values()
    }

    /// Another slot whose task is being implemented.
    pub fn implementing_besides(&self, slot: &str) -> Option<String> {
        let other = self
            .all_active()
            .find(|task| task.state == State::Implementing && task.slot != slot);
        other.map(|task| task.slot.clone())
    }

    pub fn put(&mut self, task: Arc<Task>) {
        if task.checking_before().is_none() {
            self.shared_runs.remove(&task.id);
        }
        if task.has_begun_work() {
            let checking = self
                .by_slot
                .values()
                .filter(|other| other.checking_before().is_some());
            self.shared_runs
                .extend(checking.map(|other| other.id.clone()));
        }
        let has_same_record = self
            .active(&task.slot)
            .is_some_and(|old| old.record == task.record);
        if !has_same_record || !task.state.is_active() {
            self.open_runs.remove(&task.id);
        }
        if task.state.is_active() {
            self.by_slot.insert(task.slot.clone(), task);
        } else {
            self.by_slot.remove(&task.slot);
            self.records.remove(&task.id);
            self.read_by_validator.remove(&task.id);
        }
    }
}

impl Project {
    pub(super) fn load_tasks(self: &Rc<Self>) -> Result<()> {
        self.store
            .active_task_ids()?
            .iter()
            .for_each(|id| self.load_active(id));
        self.tasks
            .borrow()
            .all_active()
            .for_each(|task| self.watch_run_before(task));
        Ok(())
    }

    fn load_active(&self, id: &str) {
        let loaded = self.store.load_task(id).and_then(|loaded| {
            let trusted =
                loaded.map(
                    |loaded| match loaded.sealed && !self.was_rolled_back(&loaded.task) {
                        true => Ok(loaded.task),
                        false => self.distrust(loaded.task),
                    },
                );
            let Some(task) = trusted.transpose()?.filter(|task| task.state.is_active()) else {
                // A crash came before the task's first commit, or after its last.
                self.store.retire(id);
                return Ok(());
            };
            if let Some(other) = self.tasks.borrow().active(&task.slot) {
                let message = format!(
                    "Tasks {id} and {} are both active in slot `{}`.",
                    other.id, task.slot
                );
                return Err(Refusal::new(
                    Code::StoreDamaged,
                    message,
                    "Finish the second one.",
                ));
            }
            self.tasks.borrow_mut().put(Arc::new(task));
            Ok(())
        });
        let damaged = &mut self.tasks.borrow_mut().damaged;
        match loaded {
            Ok(()) => damaged.remove(id),
            Err(mut refusal) => {
                refusal.hint += &format!(" Or give the task up with `kahctl task cancel {id}`.");
                damaged.insert(id.into(), refusal)
            }
        };
    }

    /// Its mark says that the task is active, so that goes for one that was made to look finished too.
    fn distrust(&self, task: Task) -> Result<Task> {
        tracing::warn!(project = self.root, task = task.id, "the seal fails");
        let facts = Facts {
            now: jiff::Timestamp::now(),
            policy: self.policy()?,
            ..Facts::default()
        };
        let section = |kind| {
            let (text, intact) = self.store.artifact(&task.id, task.newest(kind)?);
            intact.then_some(text)
        };
        let decision = workflow::distrust(task.clone(), section, &facts);
        self.store.write_task(&decision.task)?;
        self.note_progress(&decision.task);
        Ok(decision.task)
    }

    /// Gives up an active task that cannot be read, and leaves its files as they are.
    pub(super) fn abandon_damaged(&self, id: &str) -> bool {
        let was_damaged = self.tasks.borrow_mut().damaged.remove(id).is_some();
        if was_damaged {
            self.store.retire(id);
        }
        was_damaged
    }

    /// While an active task is unreadable, no slot can be said to have none.
    pub(super) fn active_task(&self, slot: &str) -> Result<Option<Arc<Task>>> {
        let damaged: Vec<_> = self.tasks.borrow().damaged.keys().cloned().collect();
        damaged.iter().for_each(|id| self.load_active(id));
        let tasks = self.tasks.borrow();
        match (tasks.active(slot), tasks.damaged.values().next()) {
            (None, Some(damage)) => Err(damage.clone()),
            (task, _) => Ok(task),
        }
    }

    /// An agent only ever means the active task of its own slot.
    pub(super) fn select(&self, caller: &Caller, selector: &Selector) -> Result<Option<Arc<Task>>> {
        let is_agent = self.session_of(caller).is_ok();
        if let Some(id) = selector.id.as_deref().filter(|_| !is_agent) {
            return self.find(id).map(Some);
        }
        let active = self
            .active_task(&self.slot_for(caller, selector.slot.as_deref().filter(|_| !is_agent))?)?;
        match selector.id.as_deref() {
            Some(id) if active.as_ref().is_none_or(|active| active.id != id) => Err(Refusal::new(
                Code::NoTask,
                format!("{} is not this slot's active task.", excerpt(id, 100)),
                "Call `get_active_task` without `task_id`.",
            )),
            _ => Ok(active),
        }
    }

    pub(super) fn require_task(&self, caller: &Caller, selector: &Selector) -> Result<Arc<Task>> {
        if let Some(task) = self.select(caller, selector)? {
            return Ok(task);
        }
        self.workflow_policy()?;
        let slot = self.slot_for(caller, selector.slot.as_deref())?;
        let hint = self.tasks_elsewhere().unwrap_or_else(|| {
            "The user starts one with `kahctl task create`; `kahctl task list` shows the finished ones.".into()
        });
        Err(Refusal::new(
            Code::NoTask,
            format!("Slot `{slot}` has no active task."),
            hint,
        ))
    }

    /// For a caller whose own slot has none.
    pub(super) fn tasks_elsewhere(&self) -> Option<String> {
        let tasks = self.tasks.borrow();
        let mut active = tasks
            .all_active()
            .map(|task| format!("{} in `{}`", task.id, task.slot))
            .peekable();
        active
            .peek()
            .is_some()
            .then(|| format!("Active in other slots: {}.", some_of(active, 10)))
    }

    /// The policy, if it allows tasks.
    pub(super) fn workflow_policy(&self) -> Result<kah_proto::Policy> {
        let policy = self.policy()?;
        if policy.enabled {
            return Ok(policy);
        }
        let hint = "The user turns it on with `kahctl init --workflow`.";
        Err(Refusal::new(
            Code::WorkflowOff,
            "The workflow is off in this project.",
            hint,
        ))
    }

    /// By id or unique prefix, with or without `task_`, in any slot and any state.
    fn find(&self, given: &str) -> Result<Arc<Task>> {
        let lower = given.to_ascii_lowercase();
        let prefix = if lower.starts_with("task_") {
            lower
        } else {
            format!("task_{lower}")
        };
        let mut ids = if is_task_id(&prefix) {
            vec![prefix.clone()]
        } else {
            self.store.task_ids()?
        };
        ids.retain(|id| id.starts_with(&prefix) && !given.is_empty());
        let hint = "`kahctl task list` shows the ids.";
        if ids.len() > 1 {
            return Err(Refusal::invalid(
                format!("{given} could be {}.", some_of(&ids, 5)),
                hint,
            ));
        }
        let missing = || {
            Refusal::new(
                Code::NoTask,
                format!("There is no task {}.", excerpt(given, 100)),
                hint,
            )
        };
        let id = ids.first().ok_or_else(missing)?;
        if self.tasks.borrow().damaged.contains_key(id) {
            self.load_active(id);
        }
        let tasks = self.tasks.borrow();
        match (
            tasks.all_active().find(|task| task.id == *id),
            tasks.damaged.get(id),
        ) {
            (Some(active), _) => Ok(active.clone()),
            (_, Some(damage)) => Err(damage.clone()),
            _ => {
                let loaded = self.store.load_task(id)?.ok_or_else(missing)?;
                Ok(Arc::new(workflow::finished(loaded.task, loaded.sealed)))
            }
        }
    }
}
