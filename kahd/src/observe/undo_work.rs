//! Putting the tree back as it was before the implementation, for `task cancel --restore`.

use std::path::Path;
use std::sync::Arc;

use kah_proto::{Code, Refusal, Result, Unrestorable};

use super::Observer;
use super::changes::Changes;
use crate::globs::Globs;
use crate::tree::{self, Restore, Snapshot};
use crate::workflow::{self, RecordRules, TreeFacts};

impl Observer {
    /// Touches nothing in the tree. With `rules`, the work is recorded if that is possible.
    pub fn plan_undo_work(&mut self, rules: Option<&RecordRules>) -> Result<(Restore, TreeFacts)> {
        // What has changed before the work began is not the implementation.
        if !self.task.has_begun_work() {
            return Ok((Restore::default(), TreeFacts::default()));
        }
        let baseline = self.baseline_to_restore()?;
        let now = self.workspace.as_recorded(&baseline, None)?;
        let mut changes = tree::changes(&baseline, &now);
        let set_aside = self.take_set_aside(&mut changes, &baseline, &now)?;

        let packs = self.store.packs(&self.task.id);
        let mut plan = Restore::plan(&self.workspace.root, &baseline, &now, &packs, changes)?;
        for (path, _) in set_aside {
            if baseline.has(&path) {
                plan.skipped.push(Unrestorable {
                    path: tree::shown(&path),
                    reason: "it is set aside".into(),
                });
            }
        }
        let mut facts = TreeFacts {
            changes: self.for_people(&plan.changes)?,
            git_activity: self.git_activity_between(&baseline, &now),
            ..TreeFacts::default()
        };
        if let Some(rules) = rules {
            let recorded = self.record_present_tree(rules).unwrap_or_default();
            facts.new_record = recorded.new_record;
        }
        Ok((plan, facts))
    }

    /// All that it replaces or removes is first copied to the folder `safety`. Fails if there is more to undo after it.
    pub fn undo_work(&mut self, plan: &Restore, safety: &Path) -> Result<()> {
        let baseline = self.baseline_to_restore()?;
        let packs = self.store.packs(&self.task.id);
        plan.run(&self.workspace.root, &baseline, &packs, safety, &|| Ok(()))?;
        drop(packs);
        let (_, left) = self.plan_undo_work(None)?;
        workflow::work_is_undone(&self.task, &left)
    }

    /// No newer record will do in its place, because that has the work in it.
    fn baseline_to_restore(&mut self) -> Result<Arc<Snapshot>> {
        if self.task.baseline.is_some()
            && let Ok(baseline) = self.baseline()
        {
            return Ok(baseline);
        }
        let id = &self.task.id;
        Err(Refusal::new(
            Code::StoreDamaged,
            "The record of the tree from before the implementation is missing or damaged.",
            format!(
                "Run `kahctl task cancel {id}` without `--restore`, and undo the work with Git."
            ),
        ))
    }

    /// The user may have set more aside since the baseline, so the task's present globs count too.
    fn take_set_aside(
        &self,
        changes: &mut Changes,
        baseline: &Snapshot,
        now: &Snapshot,
    ) -> Result<Changes> {
        let ignore = Globs::new(&self.task.ignore_globs())?;
        let planned = Globs::new(self.task.planned_files())?;
        let is_set_aside = |path: &str| {
            if ignore.matches(path) {
                return !planned.matches(path);
            }
            baseline.is_exempt(path) || now.is_exempt(path)
        };
        let taken = changes.extract_if(.., |(path, _)| is_set_aside(path));
        Ok(taken.collect())
    }
}
