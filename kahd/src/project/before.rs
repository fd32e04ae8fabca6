//! The run of the checks between the approval and the work. The client that approved runs it. The daemon undoes what
//! it changed, and holds the implementer back until then.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kah_proto::process::Process;
use kah_proto::text::{count, some_of};
use kah_proto::{Action, ChangeKind, Result, Run};

use super::observe::Observer;
use super::{Project, verify};
use crate::globs::Globs;
use crate::tree::{self, Restore};
use crate::workflow::{self, Facts, Role, Task, TreeFacts, runs};

/// How often the daemon looks whether that client still lives, and how long its checks then get to die.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

impl Project {
    /// Ends the run if its client dies without doing so.
    pub(super) fn watch_run_before(self: &Rc<Self>, task: &Task) {
        let Some(process) = task.checking_before() else { return };
        let (project, slot) = (self.clone(), task.slot.clone());
        tokio::task::spawn_local(async move {
            // If it died while no daemon ran, the tree may hold hours of the user's own work by now.
            let mut may_undo = process.is_alive();
            while project.task_checked_by(&slot, process).is_some() {
                let has_died = !process.is_alive();
                tokio::time::sleep(WATCH_INTERVAL).await;
                if has_died && let Err(refusal) = project.end_abandoned_run(&slot, process, may_undo).await {
                    tracing::warn!(slot, %refusal, "cannot end the run before the work");
                    may_undo = false;
                    tokio::time::sleep(RETRY_INTERVAL).await;
                }
            }
        });
    }

    fn task_checked_by(&self, slot: &str, process: Process) -> Option<Arc<Task>> {
        self.tasks.borrow().active(slot).filter(|task| task.checking_before() == Some(process))
    }

    async fn end_abandoned_run(self: &Rc<Self>, slot: &str, process: Process, may_undo: bool) -> Result<()> {
        let _one_at_a_time = self.stepping.lock().await;
        let Some(task) = self.task_checked_by(slot, process) else { return Ok(()) };
        let mut facts = Facts { process: Some(process), ..Facts::default() };
        if may_undo {
            facts.tree = self.undo_run_before(task.clone()).await.0;
        }
        facts.now = jiff::Timestamp::now();
        let decision = workflow::decide(&task, Role::User, Action::CheckBefore(Run::default()), &facts)?;
        self.commit(decision, Some(&task)).map(drop)
    }

    /// With a notice for the user. It cannot fail: what is left in the tree blocks the next step, which names it.
    pub(super) async fn undo_run_before(&self, task: Arc<Task>) -> (TreeFacts, Option<String>) {
        let is_shared = self.tasks.borrow().implementing_besides(&task.slot).is_some();
        let copies = super::restore::new_safety_folder(&task);
        let safety = self.daemon.home.folder().join(&copies);
        let folder = safety.clone();
        let undone = self.observe(task, move |observer| observer.undo_run(&folder, is_shared)).await;
        let (mut facts, is_clean) = undone.unwrap_or_else(|refusal| {
            tracing::warn!(%refusal, "cannot undo the run before the work");
            (TreeFacts::default(), false)
        });
        let mut lines = Vec::new();
        if !facts.changes.is_empty() {
            let paths = some_of(facts.changes.iter().map(|change| &change.path), 5);
            lines.push(format!("Undid what changed during the run, {}: {paths}.", count(facts.changes.len(), "path")));
        }
        if safety.exists() {
            lines.push(format!("What was there is in {}", safety.display()));
            facts.safety_copy = Some(copies);
        }
        if !is_clean {
            lines.push(
                "Not all that changed during the run could be undone. See it with `kahctl task restore`, or keep it \
                 with `kahctl task accept-changes`."
                    .into(),
            );
        }
        (facts, (!lines.is_empty()).then(|| lines.join("\n")))
    }
}

impl Observer {
    /// Also returns whether the tree is as it was. Nothing is undone that may be Git's work or another slot's.
    fn undo_run(&mut self, safety: &Path, is_shared: bool) -> Result<(TreeFacts, bool)> {
        let task = self.task.clone();
        let record = self.record()?;
        let look = self.look(None)?;
        let mut facts = TreeFacts::default();
        if look.changes.is_empty() || is_shared || self.git_activity()?.is_some() {
            return Ok((facts, look.changes.is_empty()));
        }

        // A file that the run made may come back as the checks' output.
        let mut after = self.afresh(&look.as_recorded, &task)?;
        let mut created = verify::touched(&record, &after);
        created.retain(|file| file.change == ChangeKind::Added);
        verify::note_in(&mut after, &runs::outcome(&[], &created, &Globs::new(&[])?));

        // A cache that ignores itself, such as a new `.venv`, stays.
        let mut changes = look.changes;
        changes.retain(|(path, change)| *change != ChangeKind::Added || after.has(path));
        let root = self.workspace.root.clone();
        let store = self.store.clone();
        let packs = store.packs(&task.id);
        let plan = Restore::plan(&root, &record, &look.as_recorded, &packs, changes)?;
        if !plan.changes.is_empty() {
            plan.run(&root, &record, &packs, safety, &|| Ok(()))?;
        }
        facts.changes = self.marked(&plan.changes)?;

        let undone = self.afresh(&after, &task)?;
        let is_clean = tree::changes(&record, &undone).iter().all(|(path, _)| record.is_exempt(path));
        facts.new_record = Some(if is_clean { self.take_record(undone, &task)? } else { self.take_notes_of(&after)? });
        Ok((facts, is_clean))
    }
}
