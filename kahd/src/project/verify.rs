//! The daemon's part in `task verify`: the tree before a run of the checks, and after it. It never runs one.

use std::rc::Rc;
use std::sync::Arc;

use kah_proto::text::some_of;
use kah_proto::{ChangeKind, CheckPlan, Code, Origin, Refusal, Result, Selector, State};

use super::observe::Observer;
use super::{Caller, Project};
use crate::globs::Globs;
use crate::tree::{self, Snapshot, Written};
use crate::workflow::runs::{self, Outcome, Touched};
use crate::workflow::{self, Facts, Role, RunEffects, Task, TreeFacts};

/// A run that has begun. It is forgotten when the task takes another record, or the daemon ends.
#[derive(Clone)]
pub struct OpenRun {
    client: u64,
    /// The tree as the run, or its repeat, found it.
    tree: Arc<Snapshot>,
    /// During the repeat: what the first run wrote.
    first: Option<Arc<Vec<Touched>>>,
}

enum Ending {
    /// With the tree as it is now, and what the run wrote.
    Repeat(Arc<Snapshot>, Vec<Touched>, Refusal),
    Store(Box<TreeFacts>),
}

impl Project {
    /// For a plain command: the agent whose shell ran it, or else the user.
    pub(super) fn role_behind(&self, caller: &Caller) -> Role {
        let behind = self
            .daemon
            .registry()
            .agents_behind(caller.pid, &caller.marks);
        behind
            .first()
            .map_or(Role::User, |(agent, _)| Role::of(*agent))
    }

    pub(super) async fn begin_verify(
        self: Rc<Self>,
        caller: Rc<Caller>,
        mut selector: Selector,
    ) -> Result<CheckPlan> {
        let _one_at_a_time = self.stepping.lock().await;
        let role = self.role_behind(&caller);
        // An agent's shell does not know that its session has joined another slot.
        if let Some(agent) = role.agent() {
            let (sessions, thread) = (
                self.sessions.borrow(),
                caller.marks.codex_threads.first().map(String::as_str),
            );
            let own = sessions.that_ran(agent, caller.pid, &caller.marks, thread);
            selector.slot = own.map(|session| session.slot.clone()).or(selector.slot);
        }
        let task = self.require_task(&caller, &selector)?;
        let (tree, tree_hash) = self
            .tree_to_check(&task, role)
            .await
            .map_err(|refusal| self.refused(&task, role, refusal))?;
        let run = OpenRun {
            client: caller.origin,
            tree: Arc::new(tree),
            first: None,
        };
        self.tasks
            .borrow_mut()
            .open_runs
            .insert(task.id.clone(), run);
        Ok(CheckPlan {
            task: task.id.clone(),
            design_hash: task
                .design
                .as_ref()
                .map(|design| design.hash.clone())
                .unwrap_or_default(),
            tree_hash,
            criteria: task.criteria().to_vec(),
            timeout_s: task.policy.check_timeout_s,
            before: task
                .run_before()
                .map(|before| before.checks.clone())
                .unwrap_or_default(),
        })
    }

    /// With its hash.
    async fn tree_to_check(&self, task: &Arc<Task>, role: Role) -> Result<(Snapshot, String)> {
        let mut facts = Facts {
            edited: self.inspect_design(task.clone(), Vec::new()).await?.0,
            ..Facts::default()
        };
        workflow::admit_verify(task, role, &facts)?;
        let looking = self.observe(task.clone(), |observer| {
            let mut changes = Vec::new();
            let tree = if observer.task.state == State::Implementing {
                observer.present_tree(&observer.task.clone())?
            } else {
                let look = observer.look(None)?;
                changes = observer.marked(&look.changes)?;
                look.afresh.unwrap_or(look.as_recorded)
            };
            Ok((tree.content_hash(), tree, changes))
        });
        let (hash, tree, changes) = looking.await?;
        facts.tree.changes = changes;
        facts.tree.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);
        workflow::admit_verify(task, role, &facts).map(|()| (tree, hash))
    }

    /// What a run did to the tree that had `tree_hash`. It is refused if it must be repeated first.
    pub(super) async fn effects_of_checks(
        &self,
        caller: &Caller,
        task: Arc<Task>,
        tree_hash: &str,
        is_finished: bool,
    ) -> Result<TreeFacts> {
        let id = task.id.clone();
        let client = caller.origin;
        let open = self
            .tasks
            .borrow()
            .open_runs
            .get(&id)
            .filter(|run| run.client == client)
            .cloned();
        // The record will do if the run began on it.
        if open.is_none() && task.tree_hash != tree_hash {
            let message = "The task moved on, or the daemon was restarted, while the checks ran.";
            return Err(Refusal::new(
                Code::WrongState,
                message,
                "Run `kahctl task verify` again.",
            ));
        }
        let ending = self.observe(task, move |observer| match open {
            Some(run) => observer.end_run(
                &run.tree,
                run.first.as_deref().map(Vec::as_slice),
                is_finished,
            ),
            None => observer
                .record()
                .and_then(|record| observer.end_run(&record, None, is_finished)),
        });
        let ending = ending.await?;
        let open_runs = &mut self.tasks.borrow_mut().open_runs;
        match ending {
            Ending::Repeat(tree, first, refusal) => {
                open_runs.insert(
                    id,
                    OpenRun {
                        client,
                        tree,
                        first: Some(Arc::new(first)),
                    },
                );
                Err(refusal)
            }
            Ending::Store(facts) => {
                if open_runs.get(&id).is_some_and(|run| run.client == client) {
                    open_runs.remove(&id);
                }
                Ok(*facts)
            }
        }
    }
}

impl Observer {
    /// `start` is the tree as this run found it. `first` is set if the run is a repeat.
    fn end_run(
        &mut self,
        start: &Snapshot,
        first: Option<&[Touched]>,
        is_finished: bool,
    ) -> Result<Ending> {
        let task = self.task.clone();
        let mut now = self.afresh(start, &task)?;
        let last = touched(start, &now);
        let outputs = Globs::new(&task.outputs)?;
        let reasons = runs::reasons_to_repeat(&last, &outputs);
        if first.is_none() && is_finished && !reasons.is_empty() {
            let paths = some_of(reasons.iter().map(|file| tree::shown(&file.path)), 5);
            let message = format!("These changed while the checks ran: {paths}.");
            let refusal = Refusal::new(
                Code::RepeatNeeded,
                message,
                "Run `kahctl task verify` again.",
            );
            return Ok(Ending::Repeat(Arc::new(now), last, refusal));
        }

        let planned = Globs::new(task.planned_files())?;
        let baseline = if first.is_some() {
            self.baseline().unwrap_or_default()
        } else {
            Arc::default()
        };
        let is_work = |path: &str| planned.names(path) || baseline.has(path);
        let outcome = runs::outcome(first.unwrap_or_default(), &last, &outputs, &is_work);
        note_in(&mut now, &outcome);
        let mut facts = TreeFacts {
            run: effects(&outcome, &now, first.is_some()),
            ..TreeFacts::default()
        };
        if !outcome.unsettled.is_empty() {
            // The record stays as it is, so that `task restore` can undo the run.
            let unsettled: Vec<_> = outcome
                .unsettled
                .into_iter()
                .map(|path| (path, ChangeKind::Modified))
                .collect();
            facts.changes = self.marked(&unsettled)?;
            facts.new_record = self.take_notes_of(&now).ok();
        } else if task.state == State::Implementing
            || !outcome.origins.is_empty()
            || !now.ignores_like(start)
        {
            facts.new_record = Some(self.take_record(now, &task)?);
        }
        Ok(Ending::Store(Box::new(facts)))
    }
}

pub fn touched(start: &Snapshot, end: &Snapshot) -> Vec<Touched> {
    let describe = |(path, change): (String, ChangeKind)| Touched {
        change: if change == ChangeKind::Added && start.hides(&path) {
            ChangeKind::NoLongerIgnored
        } else {
            change
        },
        is_exempt: start.is_exempt(&path) || end.is_exempt(&path),
        origin: start.origin_in_checks(&path),
        was_created_by_a_run: start
            .header
            .written_by_checks
            .get(&path)
            .is_some_and(|written| written.created),
        path,
    };
    tree::changes(start, end)
        .into_iter()
        .chain(tree::moved_repositories(start, end))
        .map(describe)
        .collect()
}

/// Notes in `tree`'s header what the run left there.
pub fn note_in(tree: &mut Snapshot, outcome: &Outcome) {
    let mut all = Arc::unwrap_or_clone(std::mem::take(&mut tree.header.written_by_checks));
    for (path, &origin) in &outcome.origins {
        let earlier = all.remove(path);
        let created =
            outcome.created.contains(path) || earlier.is_some_and(|earlier| earlier.created);
        if let Some(sha256) = tree.sha256(path) {
            all.insert(
                path.clone(),
                Written {
                    origin,
                    sha256,
                    created,
                },
            );
        }
    }
    tree.header.written_by_checks = Arc::new(all);
}

fn effects(outcome: &Outcome, now: &Snapshot, was_repeated: bool) -> RunEffects {
    let mut effects = RunEffects {
        was_repeated,
        ..RunEffects::default()
    };
    for (path, origin) in outcome
        .origins
        .iter()
        .filter(|(path, _)| !now.is_exempt(path))
    {
        let list = match origin {
            Origin::Output => &mut effects.outputs,
            Origin::CreatedByChecks if now.has(path) => &mut effects.created,
            _ => &mut effects.rewritten,
        };
        list.push(tree::shown(path));
    }
    effects
}
