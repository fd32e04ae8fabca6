//! The tree before a run of the checks, and after it. `workflow/runs.rs` says what the differences mean.

use std::sync::Arc;

use kah_proto::{ChangeKind, Origin, Result, State};

use super::Observer;
use crate::globs::Globs;
use crate::tree::{self, Snapshot, Written};
use crate::workflow::runs::{self, Outcome, Touched};
use crate::workflow::{RecordRules, RunEffects, TreeFacts};

/// A run that has begun.
#[derive(Clone)]
pub struct OpenRun {
    /// The tree as the run, or its repeat, found it.
    tree: Arc<Snapshot>,
    /// During the repeat: what the first run wrote.
    first: Option<Arc<[Touched]>>,
}

impl OpenRun {
    pub fn tree_hash(&self) -> String {
        self.tree.content_hash()
    }
}

pub enum RunEnding {
    /// The checks may have tested these paths in another form than they have now, so they must run once more.
    Repeat(OpenRun, Vec<String>),
    Done(Box<TreeFacts>),
}

impl Observer {
    /// In a read-only stage, also says how the tree differs from the record.
    pub fn begin_run(&mut self) -> Result<(OpenRun, TreeFacts)> {
        let mut facts = TreeFacts::default();
        let tree = if self.task.state() == State::Implementing {
            self.present_tree(&RecordRules::of(&self.task))?
        } else {
            let look = self.look(None)?;
            facts.changes = self.for_people(&look.changes)?;
            look.into_present_tree()
        };
        let run = OpenRun {
            tree: Arc::new(tree),
            first: None,
        };
        Ok((run, facts))
    }

    /// Without `run`, the run began on the task's record.
    pub fn end_run(&mut self, run: Option<OpenRun>, is_finished: bool) -> Result<RunEnding> {
        let OpenRun { tree: start, first } = match run {
            Some(run) => run,
            None => OpenRun {
                tree: self.record()?,
                first: None,
            },
        };
        let rules = RecordRules::of(&self.task);
        let mut now = self.scan(&start, &rules)?;
        let last = touched(&start, &now);
        let outputs = Globs::new(&self.task.outputs)?;

        let reasons = runs::reasons_to_repeat(&last, &outputs);
        let is_repeat = first.is_some();
        if !is_repeat && is_finished && !reasons.is_empty() {
            let paths = reasons.iter().map(|file| tree::shown(&file.path)).collect();
            let repeat = OpenRun {
                tree: Arc::new(now),
                first: Some(last.into()),
            };
            return Ok(RunEnding::Repeat(repeat, paths));
        }

        let planned = Globs::new(&rules.planned)?;
        let mut baseline = Arc::default();
        if is_repeat {
            baseline = self.baseline().unwrap_or_default();
        }
        let is_work = |path: &str| planned.names(path) || baseline.has(path);
        let outcome = runs::outcome(&first.unwrap_or_default(), &last, &outputs, &is_work);
        note_in(&mut now, &outcome);

        let mut facts = TreeFacts {
            run: effects(&outcome, &now, is_repeat),
            ..TreeFacts::default()
        };
        let differs_from_record = self.task.state() == State::Implementing
            || !outcome.origins.is_empty()
            || !now.ignores_like(&start);
        if !outcome.unsettled.is_empty() {
            let paths = outcome.unsettled.into_iter();
            let changes: Vec<_> = paths.map(|path| (path, ChangeKind::Modified)).collect();
            facts.changes = self.for_people(&changes)?;
            // The record keeps its files, so that `task restore` can undo the run.
            facts.new_record = self.take_notes_of(&now).ok();
        } else if differs_from_record {
            facts.new_record = Some(self.take_record(now, &rules)?);
        }
        Ok(RunEnding::Done(Box::new(facts)))
    }
}

/// The files that changed during a run.
pub(super) fn touched(start: &Snapshot, end: &Snapshot) -> Vec<Touched> {
    let mut changes = tree::changes(start, end);
    changes.extend(tree::moved_repositories(start, end));
    let mut files = Vec::new();
    for (path, mut change) in changes {
        if change == ChangeKind::Added && start.hides(&path) {
            change = ChangeKind::NoLongerIgnored;
        }
        let written = start.header.written_by_checks.get(&path);
        files.push(Touched {
            change,
            is_exempt: start.is_exempt(&path) || end.is_exempt(&path),
            origin: start.origin_in_checks(&path),
            was_created_by_a_run: written.is_some_and(|written| written.created),
            path,
        });
    }
    files
}

/// Notes in `tree`'s header what the run left there.
pub(super) fn note_in(tree: &mut Snapshot, outcome: &Outcome) {
    for (path, &origin) in &outcome.origins {
        let sha256 = tree.sha256(path);
        let all = Arc::make_mut(&mut tree.header.written_by_checks);
        let was_created_earlier = all.remove(path).is_some_and(|earlier| earlier.created);
        if let Some(sha256) = sha256 {
            let written = Written {
                origin,
                sha256,
                created: was_created_earlier || outcome.created.contains(path),
            };
            all.insert(path.clone(), written);
        }
    }
}

fn effects(outcome: &Outcome, now: &Snapshot, was_repeated: bool) -> RunEffects {
    let mut effects = RunEffects {
        was_repeated,
        ..RunEffects::default()
    };
    for (path, origin) in &outcome.origins {
        let list = match origin {
            _ if now.is_exempt(path) => continue,
            Origin::Output => &mut effects.outputs,
            Origin::CreatedByChecks if now.has(path) => &mut effects.created,
            _ => &mut effects.rewritten,
        };
        list.push(tree::shown(path));
    }
    effects
}
