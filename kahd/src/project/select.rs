//! Finding the task that a request means, and keeping it still during a step.

use std::sync::Arc;

use kah_proto::text::excerpt;
use kah_proto::{Code, Refusal, Result, Selector};
use tokio::sync::{OwnedMutexGuard, RwLockReadGuard, RwLockWriteGuard};

use super::{Caller, Project};
use crate::workflow::{Task, TreeUse};

/// While this is held, no other step is taken in the slot.
pub type SlotLock = OwnedMutexGuard<()>;

/// While this is held, other slots' steps leave the tree as a [`TreeUse`] asks. It is taken after a [`SlotLock`].
#[derive(Default)]
pub struct TreeLock<'a> {
    _shared: Option<RwLockReadGuard<'a, ()>>,
    _alone: Option<RwLockWriteGuard<'a, ()>>,
}

impl Project {
    /// An agent only ever means the active task of its own slot.
    pub(super) fn select(&self, caller: &Caller, selector: &Selector) -> Result<Option<Arc<Task>>> {
        if let (None, Some(id)) = (caller.seat(), &selector.id) {
            return self.tasks.borrow_mut().find(id).map(Some);
        }
        let slot = self.selected_slot(caller, selector)?;
        let active = self.tasks.borrow_mut().checked_active(&slot)?;
        if let Some(id) = &selector.id
            && active.as_ref().is_none_or(|active| active.id != *id)
        {
            return Err(Refusal::new(
                Code::NoTask,
                format!("{} is not this slot's active task.", excerpt(id, 100)),
                "Call `get_active_task` without `task_id`.",
            ));
        }
        Ok(active)
    }

    fn selected_slot(&self, caller: &Caller, selector: &Selector) -> Result<String> {
        match (caller.seat(), &selector.id) {
            (Some(seat), _) => Ok(seat.slot),
            (None, Some(id)) => Ok(self.tasks.borrow_mut().find(id)?.slot.clone()),
            (None, None) => self.slot_for(caller, selector.slot.as_deref()),
        }
    }

    pub(super) fn require_task(&self, caller: &Caller, selector: &Selector) -> Result<Arc<Task>> {
        if let Some(task) = self.select(caller, selector)? {
            return Ok(task);
        }
        self.policy.read_for_tasks()?;
        let slot = self.selected_slot(caller, selector)?;
        let how_to_start = "The user starts one with `kahctl task create`; `kahctl task list` shows the finished ones.";
        let elsewhere = self.tasks.borrow().elsewhere();
        Err(Refusal::new(
            Code::NoTask,
            format!("Slot `{slot}` has no active task."),
            elsewhere.unwrap_or(how_to_start.into()),
        ))
    }

    pub(super) async fn lock_slot(&self, name: &str) -> SlotLock {
        let lock = self.with_slot(name, |slot| slot.step_lock.clone());
        lock.lock_owned().await
    }

    pub(super) async fn lock_tree(&self, tree_use: TreeUse) -> TreeLock<'_> {
        let mut lock = TreeLock::default();
        match tree_use {
            TreeUse::Unused => {}
            TreeUse::Shared => lock._shared = Some(self.tree_lock.read().await),
            TreeUse::Alone => lock._alone = Some(self.tree_lock.write().await),
        }
        lock
    }

    /// Waits for the earlier steps of the task's slot, and returns the task as they have left it.
    pub(super) async fn lock_task(
        &self,
        caller: &Caller,
        selector: &Selector,
    ) -> Result<(SlotLock, Arc<Task>)> {
        let slot = self.selected_slot(caller, selector)?;
        let lock = self.lock_slot(&slot).await;
        // The project's default slot may have changed meanwhile, and so may the session's.
        let same_slot = Selector {
            id: selector.id.clone(),
            slot: Some(slot.clone()),
        };
        let task = self.require_task(caller, &same_slot)?;
        if task.slot != slot {
            return Err(has_left_slot());
        }
        Ok((lock, task))
    }
}

pub fn has_left_slot() -> Refusal {
    let message = "The session has left the task's slot.";
    Refusal::new(Code::NoTask, message, "Call `get_active_task`.")
}
