//! The run of the checks between the approval and the work. The command that approved runs it. The daemon undoes what
//! it changed, and holds the implementer back until then.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kah_proto::process::Process;
use kah_proto::text::count;
use kah_proto::{Action, EventKind, Party, Result, Run, SomePaths, State, naming_task};
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::Project;
use super::restore::new_safety_folder;
use super::steps::as_notice;
use crate::workflow::{self, Facts, Task, TreeFacts};

/// How often the daemon looks whether that command still lives, and how long its checks then get to die.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
const NAMED_PATHS: usize = 5;

impl Project {
    /// Ends the task's run, if it has one, when its command dies without doing so.
    pub(super) fn watch_run_before(self: &Rc<Self>, task: &Task) {
        if let Some(process) = task.checking_before() {
            spawn_local(self.clone().watch(task.slot.clone(), process));
        }
    }

    async fn watch(self: Rc<Self>, slot: String, process: Process) {
        // If it died while no daemon ran, the tree may hold hours of the user's own work by now.
        let mut may_undo = process.is_alive();
        while self.task_checked_by(&slot, process).is_some() {
            let has_died = !process.is_alive();
            sleep(WATCH_INTERVAL).await;
            if has_died && let Err(refusal) = self.end_abandoned_run(&slot, process, may_undo).await
            {
                tracing::warn!(slot, %refusal, "cannot end the run before the work");
                may_undo = false;
                sleep(RETRY_INTERVAL).await;
            }
        }
    }

    fn task_checked_by(&self, slot: &str, process: Process) -> Option<Arc<Task>> {
        let task = self.tasks.borrow().active(slot)?;
        (task.checking_before() == Some(process)).then_some(task)
    }

    /// Takes the step that the command would have taken, with no results.
    async fn end_abandoned_run(
        self: &Rc<Self>,
        slot: &str,
        process: Process,
        may_undo: bool,
    ) -> Result<()> {
        let _slot_lock = self.lock_slot(slot).await;
        let Some(task) = self.task_checked_by(slot, process) else {
            return Ok(());
        };
        let action = Action::CheckBefore(Run::default());
        let facts = Facts {
            now: jiff::Timestamp::now(),
            process: Some(process),
            ..Facts::default()
        };
        let plan = workflow::plan(&task, Party::User, &action, &facts)?;
        let _tree_lock = self.lock_tree(plan.tree_use()).await;
        let mut tree = TreeFacts::default();
        if may_undo {
            (tree, _) = self.undo_run_before(&task).await;
        }
        if tree.safety_copy.is_some() {
            let text = "The run of the checks was cut off, and what changed during it was undone. See `kahctl task status`.";
            self.tell_user(slot, &naming_task(text, &task.id, Party::User));
        }
        self.commit(workflow::decide(plan, &tree)?, Some(&task), None)?;
        Ok(())
    }

    /// Also returns a notice for the user. It cannot fail: what is left in the tree blocks the next step, which names it.
    pub(super) async fn undo_run_before(&self, task: &Arc<Task>) -> (TreeFacts, Option<String>) {
        let is_shared = self.has_shared_its_tree(task);
        let copies = new_safety_folder(task);
        let safety = self.daemon.home.folder().join(&copies);
        let folder = safety.clone();
        let undoing = self.observe(task, move |o| o.undo_run(&folder, is_shared));
        let (mut tree, left) = match undoing.await {
            Ok(undone) => undone,
            Err(refusal) => (TreeFacts::default(), Some(refusal.message)),
        };

        let mut lines = Vec::new();
        if safety.exists() || !tree.changes.is_empty() {
            let paths = SomePaths::of(tree.changed_paths());
            lines.push(self.describe_undoing(&paths, &copies));
        }
        if safety.exists() {
            tree.safety_copy = Some(copies);
        }
        if let Some(left) = left {
            lines.push(format!(
                "Not all that changed during the run was undone. {left} The implementer cannot start until you keep it \
                 with `kahctl task accept-changes`, or undo it with `kahctl task restore`."
            ));
        }
        (tree, as_notice(lines))
    }

    fn has_shared_its_tree(&self, task: &Task) -> bool {
        let mut tasks = self.tasks.borrow_mut();
        let was_shared = tasks.scratch(task).is_some_and(|it| it.run_is_shared);
        was_shared || tasks.implementing_besides(&task.slot).is_some()
    }

    /// `copies` is the folder of the safety copy, relative to `KAH_HOME`.
    fn describe_undoing(&self, paths: &SomePaths, copies: &str) -> String {
        let mut lines = Vec::new();
        if paths.count > 0 {
            let number = count(paths.count, "path");
            let named = paths.in_words(NAMED_PATHS);
            lines.push(format!(
                "Undid what changed during the run, {number}: {named}."
            ));
        }
        let safety = self.daemon.home.folder().join(copies);
        if safety.exists() {
            lines.push(format!("What was there is in {}", safety.display()));
        }
        lines.join("\n")
    }

    /// For `task status`, until the work is reported: the command that ran the checks may not have lived to say this.
    pub(super) fn notice_of_undo(&self, task: &Task) -> Option<String> {
        if !matches!(task.state(), State::Approved | State::Implementing) {
            return None;
        }
        for event in task.events.iter().rev() {
            if let EventKind::CheckBefore { undone, .. } = &event.kind {
                let undone = undone.as_ref()?;
                return Some(self.describe_undoing(&undone.paths, &undone.safety_copy));
            }
        }
        None
    }
}
