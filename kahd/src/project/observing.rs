//! Making the observation that a step's plan asks for, off the project's thread.

use std::sync::Arc;

use kah_proto::Result;

use super::restore::new_safety_folder;
use super::{Caller, Project, in_background};
use crate::observe::Observer;
use crate::tree::Restore;
use crate::workflow::{Observation, Task, TreeFacts};

/// What an observation found.
#[derive(Default)]
pub struct Observed {
    pub tree: TreeFacts,
    /// For the caller.
    pub notice: Option<String>,
    /// For a step that restores: what it would do.
    pub restore: Option<Restore>,
}

impl Project {
    /// Runs `work` in the background, and keeps the record that it used for next time.
    pub(super) async fn observe<T: Send + 'static>(
        &self,
        task: &Arc<Task>,
        work: impl FnOnce(&mut Observer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut record = None;
        if let Some(scratch) = self.tasks.borrow_mut().scratch(task) {
            record = scratch.record.clone();
        }
        let mut observer =
            Observer::new(self.store.clone(), self.workspace(), task.clone(), record);
        let working = in_background(move || Ok((work(&mut observer), observer)));
        let (result, observer) = working.await?;
        if let Some(record) = observer.into_loaded_record()
            && let Some(scratch) = self.tasks.borrow_mut().scratch(task)
        {
            scratch.record = Some(record);
        }
        result
    }

    pub(super) async fn make_observation(
        &self,
        caller: &Caller,
        task: &Arc<Task>,
        observation: Observation,
    ) -> Result<Observed> {
        let mut observed = Observed::default();
        observed.tree = match observation {
            Observation::Nothing => TreeFacts::default(),
            Observation::Compare => self.observe(task, |o| o.compare(None)).await?,
            Observation::CompareAndRecord(rules) => {
                self.observe(task, move |o| o.compare(Some(&rules))).await?
            }
            Observation::Accept(rules) => self.observe(task, move |o| o.accept(&rules)).await?,
            Observation::Record(rules) => {
                let recording = self.observe(task, move |o| o.record_present_tree(&rules));
                recording.await?
            }
            Observation::RecordIfPossible(rules) => {
                let recording = self.observe(task, move |o| o.record_present_tree(&rules));
                recording.await.unwrap_or_default()
            }
            // A lost record must not keep another agent from taking over.
            Observation::ListWork => {
                let listing = self.observe(task, Observer::list_work);
                listing.await.unwrap_or_default()
            }
            Observation::EndOfRun {
                tree_hash,
                is_finished,
            } => self.end_run(caller, task, &tree_hash, is_finished).await?,
            Observation::UndoRun => {
                let (tree, notice) = self.undo_run_before(task).await;
                observed.notice = notice;
                tree
            }
            Observation::PlanRestore(paths) => {
                let planning = self.observe(task, move |o| o.plan_restore(&paths));
                let (restore, mut tree) = planning.await?;
                tree.safety_copy = Some(new_safety_folder(task));
                observed.restore = Some(restore);
                tree
            }
            Observation::PlanUndoWork(rules) => {
                let planning = self.observe(task, move |o| o.plan_undo_work(rules.as_ref()));
                let (restore, mut tree) = planning.await?;
                if !restore.changes.is_empty() {
                    tree.safety_copy = Some(new_safety_folder(task));
                }
                observed.restore = Some(restore);
                tree
            }
        };
        observed.tree.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);
        Ok(observed)
    }
}
