//! The run of the checks between the approval and the work. The client that approved runs it. The daemon undoes what
//! it changed, and holds the implementer back until then.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kah_proto::process::Process;
use kah_proto::text::{count, some_of};
use kah_proto::{Action, ChangeKind, Result, Run, State};

use super::observe::Observer;
use super::{Project, verify};
use crate::globs::{Globs, is_at_or_below};
use crate::tree::{self, Restore, Snapshot};
use crate::workflow::{self, Facts, Role, SAFETY_COPY, Task, TreeFacts, runs};

/// How often the daemon looks whether that client still lives, and how long its checks then get to die.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
/// How many paths a notice names.
const NAMED: usize = 5;

impl Project {
    /// Ends the run if its client dies without doing so.
    pub(super) fn watch_run_before(self: &Rc<Self>, task: &Task) {
        let Some(process) = task.checking_before() else {
            return;
        };
        let (project, slot) = (self.clone(), task.slot.clone());
        tokio::task::spawn_local(async move {
            // If it died while no daemon ran, the tree may hold hours of the user's own work by now.
            let mut may_undo = process.is_alive();
            while project.task_checked_by(&slot, process).is_some() {
                let has_died = !process.is_alive();
                tokio::time::sleep(WATCH_INTERVAL).await;
                if has_died
                    && let Err(refusal) = project.end_abandoned_run(&slot, process, may_undo).await
                {
                    tracing::warn!(slot, %refusal, "cannot end the run before the work");
                    may_undo = false;
                    tokio::time::sleep(RETRY_INTERVAL).await;
                }
            }
        });
    }

    /// For `task status`, until the work is reported: the command that ran the checks may not have lived to say this.
    pub(super) fn notice_of_undo(&self, task: &Task) -> Option<String> {
        let run = task
            .events
            .iter()
            .rfind(|event| event.action == Action::CheckBefore(Run::default()).name())?;
        let note = run
            .note
            .as_ref()
            .filter(|note| note.contains(SAFETY_COPY))?;
        let shown = note.replace(
            SAFETY_COPY,
            &format!("Safety copy: {}/", self.daemon.home.folder().display()),
        );
        matches!(task.state, State::Approved | State::Implementing).then_some(shown)
    }

    fn task_checked_by(&self, slot: &str, process: Process) -> Option<Arc<Task>> {
        self.tasks
            .borrow()
            .active(slot)
            .filter(|task| task.checking_before() == Some(process))
    }

    async fn end_abandoned_run(
        self: &Rc<Self>,
        slot: &str,
        process: Process,
        may_undo: bool,
    ) -> Result<()> {
        let _one_at_a_time = self.stepping.lock().await;
        let Some(task) = self.task_checked_by(slot, process) else {
            return Ok(());
        };
        let mut facts = Facts {
            process: Some(process),
            ..Facts::default()
        };
        if may_undo {
            facts.tree = self.undo_run_before(task.clone()).await.0;
        }
        if facts.tree.safety_copy.is_some() {
            self.tell(
                slot,
                "The run of the checks was cut off, and what changed during it was undone. See `kahctl task status`.",
            );
        }
        facts.now = jiff::Timestamp::now();
        let decision = workflow::decide(
            &task,
            Role::User,
            Action::CheckBefore(Run::default()),
            &facts,
        )?;
        self.commit(decision, Some(&task)).map(drop)
    }

    /// With a notice for the user. It cannot fail: what is left in the tree blocks the next step, which names it.
    pub(super) async fn undo_run_before(&self, task: Arc<Task>) -> (TreeFacts, Option<String>) {
        let is_shared = {
            let tasks = self.tasks.borrow();
            tasks.shared_runs.contains(&task.id) || tasks.implementing_besides(&task.slot).is_some()
        };
        let copies = super::restore::new_safety_folder(&task);
        let safety = self.daemon.home.folder().join(&copies);
        let folder = safety.clone();
        let undone = self
            .observe(task, move |observer| observer.undo_run(&folder, is_shared))
            .await;
        let (mut facts, left) =
            undone.unwrap_or_else(|refusal| (TreeFacts::default(), Some(refusal.message)));
        let mut lines = Vec::new();
        if !facts.changes.is_empty() {
            let paths = some_of(facts.changes.iter().map(|change| &change.path), NAMED);
            lines.push(format!(
                "Undid what changed during the run, {}: {paths}.",
                count(facts.changes.len(), "path")
            ));
        }
        if safety.exists() {
            lines.push(format!("What was there is in {}", safety.display()));
            facts.safety_copy = Some(copies);
        }
        if let Some(left) = left {
            lines.push(format!(
                "Not all that changed during the run was undone. {left} The implementer cannot start until you keep it \
                 with `kahctl task accept-changes`, or undo it with `kahctl task restore`."
            ));
        }
        (facts, (!lines.is_empty()).then(|| lines.join("\n")))
    }
}

impl Observer {
    /// Also says what was left as it is, if that blocks the task.
    fn undo_run(&mut self, safety: &Path, is_shared: bool) -> Result<(TreeFacts, Option<String>)> {
        let task = self.task.clone();
        let record = self.record()?;
        let root = self.workspace.root.clone();
        let now = self.workspace.as_recorded(&record, None)?;
        let mut changes = tree::changes(&record, &now);
        let mut facts = TreeFacts::default();
        if changes.is_empty() {
            return Ok((facts, None));
        }
        if let Some(sign) = sign_of_other_work(&root, &record, is_shared) {
            return Ok((
                facts,
                Some(format!("{sign}, so it may not be the checks' doing.")),
            ));
        }

        // A file that the run made may come back as the checks' output.
        let mut after = self.afresh(&now, &task)?;
        let mut created = verify::touched(&record, &after);
        created.retain(|file| file.change == ChangeKind::Added);
        verify::note_in(
            &mut after,
            &runs::outcome(&[], &created, &Globs::new(&[])?, &|_| true),
        );

        // What ignores itself stays, such as a new environment. So does a checkout, which would be of no use emptied.
        let checkouts = tree::new_repositories(&root, &record, &now);
        let is_checked_out = |path: &str| {
            checkouts
                .iter()
                .any(|checkout| is_at_or_below(path, checkout))
        };
        changes.retain(|(path, change)| {
            *change != ChangeKind::Added || (after.has(path) && !is_checked_out(path))
        });
        let store = self.store.clone();
        let packs = store.packs(&task.id);
        let plan = Restore::plan(&root, &record, &now, &packs, changes)?;
        if !plan.changes.is_empty() {
            plan.run(&root, &record, &packs, safety, &|| Ok(()))?;
        }
        facts.changes = self.marked(&plan.changes)?;

        let undone = self.afresh(&after, &task)?;
        let mut left = tree::changes(&record, &undone);
        left.retain(|(path, _)| !record.is_exempt(path) && !is_checked_out(path));
        if left.is_empty() {
            facts.new_record = Some(self.take_record(undone, &task)?);
            return Ok((facts, None));
        }
        facts.new_record = Some(self.take_notes_of(&after)?);
        let described = left.iter().map(|(path, _)| {
            let path = tree::shown(path);
            let reason = plan
                .skipped
                .iter()
                .find(|skipped| skipped.path == path)
                .map(|skipped| &skipped.reason);
            reason.map_or(path.clone(), |reason| format!("{path} ({reason})"))
        });
        let more = if left.len() > NAMED { " and more" } else { "" };
        Ok((
            facts,
            Some(format!(
                "Left: {}{more}.",
                some_of(described.take(NAMED), NAMED)
            )),
        ))
    }
}

fn sign_of_other_work(root: &Path, record: &Snapshot, is_shared: bool) -> Option<String> {
    if is_shared {
        Some("Another slot has worked in this tree".into())
    } else if tree::stash(root) != record.header.stash {
        Some("`git stash` has been used".into())
    } else {
        tree::git_activity(root, record)
    }
}
