//! The daemon's part in `task verify`: the tree before a run of the checks, and after it. It never runs one.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use kah_proto::{ChangeKind, CheckPlan, Code, Refusal, Result, Selector, State};

use super::{Caller, Project};
use crate::tree::{self, Snapshot};
use crate::workflow::{self, Facts, Role, Task, TreeFacts, glob_set};

#[derive(Clone)]
pub struct BeforeChecks {
    hash: String,
    tree: Arc<Snapshot>,
    taken_over: Vec<String>,
}

impl Project {
    /// For a plain command: the agent whose shell ran it, or else the user.
    pub(super) fn role_behind(&self, caller: &Caller) -> Role {
        let behind = self.daemon.registry().agents_behind(caller.pid, &caller.marks);
        behind.first().map_or(Role::User, |(agent, _)| Role::of(*agent))
    }

    pub(super) async fn begin_verify(self: Rc<Self>, caller: Rc<Caller>, mut selector: Selector) -> Result<CheckPlan> {
        let _one_at_a_time = self.stepping.lock().await;
        let role = self.role_behind(&caller);
        // An agent's shell does not know that its session has joined another slot.
        if let Some(agent) = role.agent() {
            let (sessions, thread) = (self.sessions.borrow(), caller.marks.codex_threads.first().map(String::as_str));
            let own = sessions.that_ran(agent, caller.pid, &caller.marks, thread);
            selector.slot = own.map(|session| session.slot.clone()).or(selector.slot);
        }
        let task = self.require_task(&caller, &selector)?;
        let tree_hash = self.note_tree(&task, role).await.map_err(|refusal| self.refused(&task, role, refusal))?;
        Ok(CheckPlan {
            task: task.id.clone(),
            design_hash: task.design.as_ref().map(|design| design.hash.clone()).unwrap_or_default(),
            tree_hash,
            criteria: task.criteria().to_vec(),
            timeout_s: task.policy.check_timeout_s,
        })
    }

    async fn note_tree(&self, task: &Arc<Task>, role: Role) -> Result<String> {
        let mut facts = Facts { edited: self.inspect_design(task.clone(), Vec::new()).await?.0, ..Facts::default() };
        workflow::admit_verify(task, role, &facts)?;
        if task.state.is_read_only() {
            facts.tree.changes = self.observe(task.clone(), |observer| observer.changes()).await?;
            facts.tree.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);
            return workflow::admit_verify(task, role, &facts).map(|()| task.tree_hash.clone());
        }
        let before = self
            .observe(task.clone(), |observer| {
                let taken_over = observer.taken_over();
                observer.count_again(&taken_over);
                let last = observer.record().unwrap_or_default();
                let tree = Arc::new(observer.scan(&last).afresh(observer.task.ignore_globs(), None)?);
                Ok(BeforeChecks { hash: tree.content_hash(), tree, taken_over })
            })
            .await?;
        self.tasks.borrow_mut().before_checks.insert(task.id.clone(), before.clone());
        Ok(before.hash)
    }

    /// What has been created, and what else changed, since the tree had `tree_hash`.
    pub(super) async fn effects_of_checks(&self, task: Arc<Task>, tree_hash: &str) -> Result<TreeFacts> {
        let noted = self.tasks.borrow().before_checks.get(&task.id).filter(|before| before.hash == tree_hash).cloned();
        if noted.is_none() && task.tree_hash != tree_hash {
            let message = "The task moved on, or the daemon was restarted, while the checks ran.";
            return Err(Refusal::new(Code::WrongState, message, "Run `kahctl task verify` again."));
        }
        self.observe(task, |observer| {
            let (before, taken_over) = match noted {
                Some(noted) => (noted.tree, noted.taken_over),
                None => (observer.record()?, Vec::new()),
            };
            observer.count_again(&taken_over);
            let changes = tree::changes(&before, &observer.scan(&before).as_recorded()?);
            let (added, others): (Vec<_>, _) =
                changes.into_iter().partition(|(_, change)| *change == ChangeKind::Added);
            // The implementer may be at work during the run, and what is or may be its work must stay in view.
            let (planned, is_implementing) =
                (glob_set(observer.task.planned_files())?, observer.task.state == State::Implementing);
            let is_work = |path: &str| is_implementing && (!others.is_empty() || planned.is_match(path));
            let topmost = |wanted| {
                added
                    .iter()
                    .filter(move |(path, _)| is_work(path) == wanted)
                    .map(|(path, _)| tree::topmost_new(&before, path))
            };
            let work: BTreeSet<_> = topmost(true).collect();
            // So must a folder that has taken a recorded file's place.
            let created: BTreeSet<_> =
                topmost(false).filter(|path| !work.contains(path) && before.mode(path).is_none()).collect();
            let created = created.into_iter().map(String::from).collect();
            Ok(TreeFacts { created, taken_over, changes: observer.marked(&before, &others)?, ..TreeFacts::default() })
        })
        .await
    }
}
