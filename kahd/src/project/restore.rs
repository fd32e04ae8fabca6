//! `task restore` and `task cancel --restore`: show what would be undone, and undo it once the caller has repeated that list.

use std::path::Path;
use std::rc::Rc;

use kah_proto::{Action, Party, Refusal, Restoration, Result};

use super::steps::StepCall;
use super::{Project, in_background};
use crate::workflow::{self, Task};

/// Has a folder for each restore. Relative to `KAH_HOME`.
const SAFETY_COPIES: &str = "restored";

/// Relative to `KAH_HOME`.
pub fn new_safety_folder(task: &Task) -> String {
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f");
    format!("{SAFETY_COPIES}/{time}-{}", task.id)
}

impl Project {
    pub(super) async fn restore(self: Rc<Self>, call: StepCall) -> Result<Box<Restoration>> {
        let command = format!("task {}", call.step.action.name());
        self.require_user(&call.caller, &command)?;
        let confirmed = &call.step.seen.changes;
        let (_slot_lock, task) = self.lock_task(&call.caller, &call.step.task).await?;
        let home = self.daemon.home.folder();
        let mut report = self.empty_report(&task);
        if task.has_request(&call.request.to_string()) {
            report.restored = confirmed.clone().unwrap_or_default();
            report.safety_copy = shown_if_there(&home.join(SAFETY_COPIES));
            return Ok(report);
        }

        let named = |refusal: Refusal| refusal.for_task(&task.id, Party::User);
        let step = self
            .work_out(&call, &task, Party::User)
            .await
            .map_err(named)?;
        let observed = step.observed;
        let Some(plan) = observed.restore else {
            unreachable!("the observation for a restore makes a plan");
        };
        report.restored = observed.tree.changes;
        report.agent_to_stop = task.agent_to_stop(!report.restored.is_empty());
        report.not_restored = plan.skipped.clone();
        let is_cancelling = matches!(call.step.action, Action::Cancel { .. });
        if is_cancelling && !plan.changes.is_empty() {
            workflow::work_is_its_own(&task, &self.readable_tasks().await?).map_err(named)?;
        }
        if confirmed.is_none() || (plan.changes.is_empty() && !is_cancelling) {
            return Ok(report);
        }

        let safety = observed.tree.safety_copy.map(|folder| home.join(folder));
        let name_copies = |refusal| with_safety_copy(refusal, safety.as_deref());
        if let Some(folder) = safety.clone() {
            let restoring = self.observe(&task, move |observer| {
                if is_cancelling {
                    observer.undo_work(&plan, &folder)
                } else {
                    observer.restore(&plan, &folder)
                }
            });
            restoring.await.map_err(name_copies)?;
        }
        let next = self
            .commit(step.decision, Some(&task), None)
            .map_err(name_copies)?;
        report.task = self.user_view(&next);
        report.safety_copy = safety.as_deref().and_then(shown_if_there);
        Ok(report)
    }

    async fn readable_tasks(&self) -> Result<Vec<Task>> {
        let store = self.store.clone();
        in_background(move || {
            let ids = store.task_ids()?;
            let loaded = ids.iter().filter_map(|id| store.load_task(id).ok()?);
            Ok(loaded.map(|loaded| loaded.task).collect())
        })
        .await
    }

    fn empty_report(&self, task: &Task) -> Box<Restoration> {
        let mut work_of_slots = Vec::new();
        for other in self.tasks.borrow().all_active() {
            if other.id != task.id && other.has_begun_work() {
                work_of_slots.push(other.slot.clone());
            }
        }
        Box::new(Restoration {
            task: self.user_view(task),
            restored: Vec::new(),
            not_restored: Vec::new(),
            safety_copy: None,
            work_of_slots,
            agent_to_stop: None,
        })
    }
}

fn shown_if_there(folder: &Path) -> Option<String> {
    folder.exists().then(|| folder.display().to_string())
}

/// For a restore that failed half way.
fn with_safety_copy(mut refusal: Refusal, safety: Option<&Path>) -> Refusal {
    if let Some(folder) = safety.and_then(shown_if_there) {
        refusal.hint += &format!(" All that has been replaced so far is in {folder}.");
    }
    refusal
}
