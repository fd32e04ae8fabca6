//! `task restore`: show what would be undone, and undo it once the caller has repeated that list.

use std::rc::Rc;
use std::sync::Arc;

use kah_proto::{Action, Restoration, Result, Seen, Selector, Unrestorable};

use super::observe::{Look, Observer};
use super::{Caller, Project};
use crate::globs::{composed, is_at_or_below};
use crate::mailbox::RequestId;
use crate::tree::{self, Restore};
use crate::workflow::{self, Facts, Role, Task};

/// Relative to `KAH_HOME`.
pub fn new_safety_folder(task: &Task) -> String {
    format!(
        "restored/{}-{}",
        jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%6f"),
        task.id
    )
}

impl Project {
    pub(super) async fn restore(
        self: Rc<Self>,
        caller: Rc<Caller>,
        request: RequestId,
        selector: Selector,
        paths: Vec<String>,
        seen: Seen,
    ) -> Result<Box<Restoration>> {
        self.require_user(&caller, "task restore")?;
        let _one_at_a_time = self.stepping.lock().await;
        let task = self.require_task(&caller, &selector)?;
        let mut facts = Facts {
            request: request.to_string(),
            ..Facts::default()
        };
        let others = self
            .tasks
            .borrow()
            .all_active()
            .filter(|other| other.id != task.id && other.has_begun_work())
            .map(|other| other.slot.clone())
            .collect();
        let report = |task: &Task, restored, not_restored, safety_copy| {
            let task = workflow::view(task, Role::User, &self.root);
            Ok(Box::new(Restoration {
                task,
                restored,
                not_restored,
                safety_copy,
                work_of_slots: Vec::clone(&others),
            }))
        };
        let copies = new_safety_folder(&task);
        let safety = self.daemon.home.folder().join(&copies);
        let shown_safety = || safety.exists().then(|| safety.display().to_string());
        if task.has_request(&facts.request) {
            return report(
                &task,
                seen.changes.unwrap_or_default(),
                Vec::new(),
                safety.parent().map(|all| all.display().to_string()),
            );
        }
        let action = Action::Restore {
            paths: paths.clone(),
        };
        facts.tree.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);
        workflow::decide(&task, Role::User, action.clone(), &facts)?;

        let plan;
        (plan, facts.tree.changes, facts.tree.git_activity) = self
            .observe(task.clone(), move |observer| {
                let look = observer.look(None)?;
                let git_activity = observer.git_activity(&look)?;
                let plan = observer.plan_restore(look, &paths)?;
                let changes = observer.marked(&plan.changes)?;
                Ok((Arc::new(plan), changes, git_activity))
            })
            .await?;
        let is_confirmed = seen.changes.is_some();
        (facts.now, facts.seen, facts.tree.safety_copy) =
            (jiff::Timestamp::now(), seen, Some(copies));
        let with_copies = |mut refusal: kah_proto::Refusal| {
            refusal.hint.extend(
                shown_safety()
                    .map(|folder| format!(" All that has been replaced so far is in {folder}.")),
            );
            refusal
        };
        let decision = workflow::decide(&task, Role::User, action, &facts)?;
        if !is_confirmed || plan.changes.is_empty() {
            return report(&task, facts.tree.changes, plan.skipped.clone(), None);
        }
        let (work, folder) = (plan.clone(), safety.clone());
        let restoring = self.observe(task.clone(), move |observer| {
            let (record, packs) = (observer.record()?, observer.store.packs(&observer.task.id));
            work.run(&observer.workspace.root, &record, &packs, &folder, &|| {
                Ok(())
            })
        });
        let next = restoring
            .await
            .and_then(|()| self.commit(decision, Some(&task)))
            .map_err(with_copies)?;
        report(
            &next,
            facts.tree.changes,
            plan.skipped.clone(),
            shown_safety(),
        )
    }
}

impl Observer {
    /// A folder among `named` stands for all that is in it, and `""` is the project.
    fn plan_restore(&mut self, look: Look, named: &[String]) -> Result<Restore> {
        let record = self.record()?;
        let mut changes = look.changes;
        if !named.is_empty() {
            // The user may name a file that is set aside, which no gate looks at.
            changes = tree::changes(&record, &look.as_recorded);
            changes.retain(|(path, _)| {
                let path = tree::shown(path);
                named.iter().any(|name| {
                    name.is_empty() || is_at_or_below(&composed(&path), &composed(name))
                })
            });
        }
        let (by_git, changes): (Vec<_>, _) = changes
            .into_iter()
            .partition(|(path, _)| record.agrees_with(&look.as_recorded, path));
        let packs = self.store.packs(&self.task.id);
        let mut plan = Restore::plan(
            &self.workspace.root,
            &record,
            &look.as_recorded,
            &packs,
            changes,
        )?;
        for (path, _) in by_git {
            let reason = "what has changed is an ignore rule, Git's index or a commit".into();
            plan.skipped.push(Unrestorable {
                path: tree::shown(&path),
                reason,
            });
        }
        Ok(plan)
    }
}
