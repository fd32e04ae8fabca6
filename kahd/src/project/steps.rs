//! Creating a task and taking a step: gather the facts, let the workflow decide, commit, hand over.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use kah_proto::{
    Action, Agent, ArtifactKind, Code, NewTask, Refusal, RepositoryFact, Result, Seen, State, Step, TaskReply,
};

use super::{Caller, Project, in_background, payloads};
use crate::ids;
use crate::mailbox::RequestId;
use crate::tree::{self, Scan, Snapshot};
use crate::workflow::{self, Decision, Facts, Role, Task};

impl Project {
    pub(super) async fn create_task(
        self: Rc<Self>,
        caller: Rc<Caller>,
        request: RequestId,
        new: NewTask,
    ) -> Result<TaskReply> {
        let _one_at_a_time = self.stepping.lock().await;
        let policy = self.workflow_policy()?;
        let slot = self.slot_for(&caller, new.slot.as_deref())?;
        let mut facts = Facts { now: jiff::Timestamp::now(), request: request.to_string(), policy, ..Facts::default() };
        match self.active_task(&slot)? {
            Some(task) if task.has_request(&facts.request) => return Ok(self.reply(&task, Role::User)),
            Some(task) => {
                let message = format!("Slot `{slot}` already has the active task {} (`{}`).", task.id, task.state);
                let hint = "Finish it, cancel it with `kahctl task cancel`, or use another `--slot`.";
                return Err(Refusal::new(Code::TaskActive, message, hint));
            }
            None => {}
        }
        let id = ids::random("task_");
        // Bad input is refused before the tree is read.
        workflow::create(id.clone(), slot.clone(), new.clone(), &facts)?;

        let (store, root, task, ignore) =
            (self.store.clone(), self.root().to_owned(), id.clone(), facts.policy.ignore.clone());
        let recorded = in_background(move || {
            let scan = Scan { root: &root, last: &Snapshot::default(), left_out: &BTreeSet::new() };
            store.save_record(&task, |packs| scan.afresh(ignore, Some(packs)))
        });
        let created = recorded.await.and_then(|(record_id, record)| {
            (facts.tree.new_record, facts.tree.tree_hash) = (Some(record_id.clone()), record.content_hash());
            let task = self.commit(workflow::create(id.clone(), slot.clone(), new, &facts)?, None)?;
            self.tasks.borrow_mut().records.insert(id.clone(), (record_id, Arc::new(record)));
            Ok(task)
        });
        let task = created.inspect_err(|_| self.store.retire(&id))?;
        Ok(TaskReply { notice: self.notice_for_new_task(&slot), ..self.reply(&task, Role::User) })
    }

    /// `session` is the caller's agent and slot at the time of the call.
    pub(super) async fn step(
        self: Rc<Self>,
        caller: Rc<Caller>,
        session: Option<(Agent, String)>,
        request: RequestId,
        step: Step,
    ) -> Result<TaskReply> {
        let Step { task: selector, mut action, seen, model } = step;
        let is_verify = matches!(action, Action::Verify { .. });
        let role = match &session {
            Some((agent, _)) => Role::of(*agent),
            None if is_verify => self.role_behind(&caller),
            None => self.require_user(&caller, &format!("task {}", action.name())).map(|()| Role::User)?,
        };
        let model = model.or_else(|| self.reported_model(&caller));
        let _one_at_a_time = self.stepping.lock().await;
        if self.session_of(&caller).ok() != session {
            return Err(Refusal::new(Code::NoTask, "The session has left the task's slot.", "Call `get_active_task`."));
        }
        workflow::make_paths_relative(&mut action, &self.root);
        if let (Role::User, Action::Cancel { .. }, Some(id)) = (role, &action, &selector.id)
            && self.abandon_damaged(id)
        {
            return Ok(TaskReply { task: None, notice: Some(format!("Gave up {id}. Its files are as they were.")) });
        }
        let task = self.require_task(&caller, &selector)?;
        let mut facts = Facts { request: request.to_string(), model, seen, ..Facts::default() };
        if task.has_request(&facts.request) {
            return Ok(self.reply(&task, role));
        }
        facts.policy = if matches!(action, Action::Resume) { self.policy()? } else { task.policy.clone() };

        let decision =
            self.decide(&task, role, action, facts).await.map_err(|refusal| self.refused(&task, role, refusal))?;
        if session.is_some() {
            self.claim_slot(&caller).ok();
            self.called_in(&caller, false);
        }
        let next = self.commit(decision, Some(&task))?;
        if session.is_some() {
            self.tell_of_turn(&next);
        }
        Ok(self.reply(&next, role))
    }

    async fn decide(&self, task: &Arc<Task>, role: Role, action: Action, mut facts: Facts) -> Result<Decision> {
        if let Ok(needs) = workflow::admit(task, role, &action) {
            (facts.edited, facts.false_citations) =
                self.inspect_design(task.clone(), workflow::cited_by(&action)).await?;
            facts.tree = if let Action::Verify { tree_hash, .. } = &action {
                self.effects_of_checks(task.clone(), tree_hash).await?
            } else {
                // Whatever can be refused without the tree is, so that a refusal takes no record.
                let rehearsal = needs
                    .new_record
                    .then(|| {
                        workflow::decide(
                            task,
                            role,
                            action.clone(),
                            &Facts { seen: Seen { changes: None, ..facts.seen.clone() }, ..facts.clone() },
                        )
                    })
                    .transpose()?;
                let ignore = rehearsal.map_or_else(|| task.ignore_globs(), |next| next.task.ignore_globs());
                self.observe(task.clone(), move |observer| observer.facts(needs, ignore)).await?
            };
            facts.tree.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);
        }
        facts.now = jiff::Timestamp::now();
        workflow::decide(task, role, action, &facts)
    }

    /// The design sections whose files were edited, and a sentence for each of `cited` that is false.
    pub(super) async fn inspect_design(
        &self,
        task: Arc<Task>,
        cited: Vec<RepositoryFact>,
    ) -> Result<(Vec<ArtifactKind>, Vec<String>)> {
        let (store, root) = (self.store.clone(), self.root().to_owned());
        in_background(move || {
            let edited = task.design_artifacts().filter(|artifact| !store.artifact(&task.id, artifact).1);
            Ok((edited.map(|artifact| artifact.kind).collect(), tree::false_citations(&root, &cited)))
        })
        .await
    }

    pub(super) fn refused(self: &Rc<Self>, task: &Task, role: Role, refusal: Refusal) -> Refusal {
        self.tell_if_blocked(task, role, &refusal);
        self.changed(&task.slot);
        payloads::cut_paths(&self.store, refusal)
    }

    /// A second shim that an agent starts has no hooks of its own, and runs on that agent's model.
    fn reported_model(&self, caller: &Caller) -> Option<String> {
        let sessions = self.sessions.borrow();
        let own = sessions.get(caller.connection)?;
        own.model.clone().or_else(|| {
            let behind = self.daemon.registry().agents_behind(caller.pid, &caller.marks);
            let mut starters = sessions
                .all()
                .filter(|other| !other.reach.shared_client && behind.contains(&(own.agent, other.client)));
            starters.find_map(|starter| starter.model.clone())
        })
    }

    pub(super) fn commit(self: &Rc<Self>, decision: Decision, before: Option<&Task>) -> Result<Arc<Task>> {
        self.store.commit(&decision, before)?;
        let task = Arc::new(decision.task);
        tracing::info!(project = self.root, task = task.id, state = %task.state, "step");
        if let Some(old) = before.map(|before| &before.record)
            && *old != task.record
            && Some(old) != task.baseline.as_ref()
        {
            self.store.discard_record(&task.id, old);
        }
        self.tasks.borrow_mut().put(task.clone());
        self.progress_made(&task.slot);
        self.attention(&task.slot).stall = None;
        self.attention(&task.slot).blocked = None;
        if before.is_some_and(|before| before.state == State::Implementing && !before.paused) {
            self.call_off(&task);
        }
        self.hand_over(&task.slot);
        self.changed(&task.slot);
        Ok(task)
    }
}
