//! The daemon's part in `task verify`: the tree before a run of the checks, and after it. It never runs one.

use std::rc::Rc;
use std::sync::Arc;

use kah_proto::text::some_of;
use kah_proto::{CheckPlan, Code, Party, Refusal, Result, Selector};

use super::{Caller, Project};
use crate::observe::{OpenRun, RunEnding};
use crate::workflow::{self, Task, TreeFacts, TreeUse};

const RUN_AGAIN: &str = "Run `kahctl task verify` again.";

impl Project {
    pub(super) async fn begin_verify(
        self: Rc<Self>,
        caller: Rc<Caller>,
        mut selector: Selector,
    ) -> Result<CheckPlan> {
        let actor = self.party_behind(&caller);
        // An agent's shell does not know that its session has joined another slot.
        if let Some(session) = self.session_behind(&caller) {
            selector.slot = Some(session.slot);
        }
        let (_slot_lock, task) = self.lock_task(&caller, &selector).await?;
        let _tree_lock = self.lock_tree(TreeUse::Shared).await;
        let (run, tree_hash) = match self.begin_run(&task, actor).await {
            Ok(begun) => begun,
            Err(refusal) => return Err(self.refused(&task, actor, refusal)),
        };
        self.set_open_run(&caller, &task, Some(run));
        let before = task.before.as_ref().map(|run| run.checks.clone());
        Ok(CheckPlan {
            task: task.id.clone(),
            design_hash: task.design_hash().unwrap_or_default().into(),
            tree_hash,
            criteria: task.criteria().to_vec(),
            timeout_s: task.policy.check_timeout_s,
            before: before.unwrap_or_default(),
        })
    }

    /// Returns the run, with the hash of the tree on which it begins.
    async fn begin_run(&self, task: &Arc<Task>, actor: Party) -> Result<(OpenRun, String)> {
        let edited = self.observe(task, |o| Ok(o.edited_sections())).await?;
        workflow::may_begin_run(task, actor, &edited)?;
        let observing = self.observe(task, |observer| {
            let (run, tree) = observer.begin_run()?;
            Ok((run.tree_hash(), run, tree))
        });
        let (tree_hash, run, mut tree) = observing.await?;
        tree.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);
        workflow::tree_may_be_checked(task, actor, &tree)?;
        Ok((run, tree_hash))
    }

    /// What a run did to the tree that had `tree_hash`. It is refused if it must be repeated first.
    pub(super) async fn end_run(
        &self,
        caller: &Caller,
        task: &Arc<Task>,
        tree_hash: &str,
        is_finished: bool,
    ) -> Result<TreeFacts> {
        let run = self.open_run(caller, task);
        let is_known = run.is_some();
        // The record will do if the run began on it.
        if !is_known && task.tree_hash != tree_hash {
            let message = "The task moved on, or the daemon was restarted, while the checks ran.";
            return Err(Refusal::new(Code::WrongState, message, RUN_AGAIN));
        }
        let ending = self.observe(task, move |o| o.end_run(run, is_finished));
        match ending.await? {
            RunEnding::Repeat(repeat, paths) => {
                self.set_open_run(caller, task, Some(repeat));
                let paths = some_of(paths, 5);
                let message = format!("These changed while the checks ran: {paths}.");
                Err(Refusal::new(Code::RepeatNeeded, message, RUN_AGAIN))
            }
            RunEnding::Done(tree) => {
                if is_known {
                    self.set_open_run(caller, task, None);
                }
                Ok(*tree)
            }
        }
    }

    /// The task's open run, if `caller` began it.
    fn open_run(&self, caller: &Caller, task: &Task) -> Option<OpenRun> {
        let mut tasks = self.tasks.borrow_mut();
        let (origin, run) = tasks.scratch(task)?.open_run.as_ref()?;
        (*origin == caller.origin).then(|| run.clone())
    }

    fn set_open_run(&self, caller: &Caller, task: &Task, run: Option<OpenRun>) {
        if let Some(scratch) = self.tasks.borrow_mut().scratch(task) {
            scratch.open_run = run.map(|run| (caller.origin, run));
        }
    }
}
