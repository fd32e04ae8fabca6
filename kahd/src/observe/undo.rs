//! Putting the tree back as the record has it: for `task restore`, and after the run before the work.

use std::path::Path;

use kah_proto::text::some_of;
use kah_proto::{ChangeKind, Result, Unrestorable};

use super::changes::Changes;
use super::{Observer, runs};
use crate::globs::{Globs, composed, is_at_or_below};
use crate::tree::{self, Restore, Snapshot};
use crate::workflow::{self, RecordRules, TreeFacts};

/// How many of the paths that were not undone are named.
const NAMED_PATHS: usize = 5;

impl Observer {
    /// Touches nothing. A folder among `named` stands for all that is in it, `""` is the project, and none means all.
    pub fn plan_restore(&mut self, named: &[String]) -> Result<(Restore, TreeFacts)> {
        let look = self.look(None)?;
        let git_activity = self.git_activity(&look)?;
        let record = self.record()?;
        let now = look.as_recorded;
        let mut changes = look.changes;
        if !named.is_empty() {
            // The user may name a file that is set aside, which no gate looks at.
            changes = tree::changes(&record, &now);
            changes.retain(|(path, _)| is_named(&tree::shown(path), named));
        }
        let has_same_content =
            |(path, _): &mut (String, ChangeKind)| record.agrees_with(&now, path);
        let by_git: Changes = changes.extract_if(.., has_same_content).collect();

        let packs = self.store.packs(&self.task.id);
        let mut plan = Restore::plan(&self.workspace.root, &record, &now, &packs, changes)?;
        for (path, _) in by_git {
            plan.skipped.push(Unrestorable {
                path: tree::shown(&path),
                reason: "what has changed is an ignore rule, Git's index or a commit".into(),
            });
        }
        let facts = TreeFacts {
            changes: self.for_people(&plan.changes)?,
            git_activity,
            ..TreeFacts::default()
        };
        Ok((plan, facts))
    }

    /// All that it replaces or removes is first copied to the folder `safety`.
    pub fn restore(&mut self, plan: &Restore, safety: &Path) -> Result<()> {
        let record = self.record()?;
        let packs = self.store.packs(&self.task.id);
        plan.run(&self.workspace.root, &record, &packs, safety, &|| Ok(()))
    }

    /// Undoes what changed during the run before the work. Also returns a sentence on what it left, if that blocks the
    /// task. With `is_shared`, another slot has worked in the tree meanwhile.
    pub fn undo_run(
        &mut self,
        safety: &Path,
        is_shared: bool,
    ) -> Result<(TreeFacts, Option<String>)> {
        let record = self.record()?;
        let now = self.workspace.as_recorded(&record, None)?;
        let mut changes = tree::changes(&record, &now);
        let mut facts = TreeFacts::default();
        if changes.is_empty() {
            return Ok((facts, None));
        }
        if let Some(sign) = self.sign_of_other_work(&record, is_shared) {
            let why = format!("{sign}, so it may not be the checks' doing.");
            return Ok((facts, Some(why)));
        }
        let rules = RecordRules::of(&self.task);
        let mut after_run = self.scan(&now, &rules)?;
        note_created_files(&record, &mut after_run)?;

        // What ignores itself stays, such as a new environment. So does a checkout, which would be of no use emptied.
        let root = self.workspace.root.clone();
        let checkouts = tree::new_repositories(&root, &record, &now);
        let is_checked_out = |path: &str| checkouts.iter().any(|top| is_at_or_below(path, top));
        changes.retain(|(path, change)| {
            *change != ChangeKind::Added || (after_run.has(path) && !is_checked_out(path))
        });
        let packs = self.store.packs(&self.task.id);
        let plan = Restore::plan(&root, &record, &now, &packs, changes)?;
        if !plan.changes.is_empty() {
            self.restore(&plan, safety)?;
        }
        facts.changes = self.for_people(&plan.changes)?;

        let undone = self.scan(&after_run, &rules)?;
        let mut left = tree::changes(&record, &undone);
        left.retain(|(path, _)| !record.is_exempt(path) && !is_checked_out(path));
        if left.is_empty() {
            facts.new_record = Some(self.take_record(undone, &rules)?);
            return Ok((facts, None));
        }
        facts.new_record = Some(self.take_notes_of(&after_run)?);
        Ok((facts, Some(describe_left(&left, &plan.skipped))))
    }

    fn sign_of_other_work(&self, record: &Snapshot, is_shared: bool) -> Option<String> {
        let root = &self.workspace.root;
        if is_shared {
            Some("Another slot has worked in this tree".into())
        } else if tree::stash(root) != record.header.stash {
            Some("`git stash` has been used".into())
        } else {
            tree::git_activity(root, record)
        }
    }
}

fn is_named(path: &str, named: &[String]) -> bool {
    let path = composed(path);
    let covers = |name: &String| name.is_empty() || is_at_or_below(&path, &composed(name));
    named.iter().any(covers)
}

/// A file that the run made may come back as the checks' output, so later records know of it.
fn note_created_files(record: &Snapshot, after_run: &mut Snapshot) -> Result<()> {
    let mut created = runs::touched(record, after_run);
    created.retain(|file| file.change == ChangeKind::Added);
    let outcome = workflow::runs::outcome(&[], &created, &Globs::new(&[])?, &|_| true);
    runs::note_in(after_run, &outcome);
    Ok(())
}

fn describe_left(left: &Changes, skipped: &[Unrestorable]) -> String {
    let described = left.iter().map(|(path, _)| {
        let path = tree::shown(path);
        match skipped.iter().find(|skipped| skipped.path == path) {
            Some(skipped) => format!("{path} ({})", skipped.reason),
            None => path,
        }
    });
    format!("Left: {}.", some_of(described, NAMED_PATHS))
}
