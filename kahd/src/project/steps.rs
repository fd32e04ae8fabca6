//! Taking a step: gather the facts, let the workflow decide, commit, hand over.

use std::rc::Rc;
use std::sync::Arc;

use kah_proto::process::Process;
use kah_proto::{
    Action, Agent, ArtifactKind, Code, Refusal, RepositoryFact, Result, Seen, State, Step,
    TaskReply,
};

use super::{Caller, Project, in_background, payloads};
use crate::mailbox::RequestId;
use crate::tree;
use crate::workflow::{self, Decision, Facts, Role, Task};

impl Project {
    /// `session` is the caller's agent and slot at the time of the call.
    pub(super) async fn step(
        self: Rc<Self>,
        caller: Rc<Caller>,
        session: Option<(Agent, String)>,
        request: RequestId,
        step: Step,
    ) -> Result<TaskReply> {
        let Step {
            task: selector,
            mut action,
            seen,
            model,
        } = step;
        let is_verify = matches!(action, Action::Verify { .. });
        let role = match &session {
            Some((agent, _)) => Role::of(*agent),
            None if is_verify => self.role_behind(&caller),
            None => self
                .require_user(&caller, &format!("task {}", action.name()))
                .map(|()| Role::User)?,
        };
        let model = model.or_else(|| self.reported_model(&caller));
        let _one_at_a_time = self.stepping.lock().await;
        if self.session_of(&caller).ok() != session {
            return Err(Refusal::new(
                Code::NoTask,
                "The session has left the task's slot.",
                "Call `get_active_task`.",
            ));
        }
        workflow::make_paths_relative(&mut action, &self.root);
        if let (Role::User, Action::Cancel { .. }, Some(id)) = (role, &action, &selector.id)
            && self.abandon_damaged(id)
        {
            return Ok(TaskReply {
                task: None,
                notice: Some(format!("Gave up {id}. Its files are as they were.")),
            });
        }
        let task = self.require_task(&caller, &selector)?;
        let mut facts = Facts {
            request: request.to_string(),
            model,
            seen,
            ..Facts::default()
        };
        if task.has_request(&facts.request) {
            return Ok(self.reply(&task, role));
        }
        facts.policy = if matches!(action, Action::Resume) {
            self.policy()?
        } else {
            task.policy.clone()
        };
        facts.validator_has_read = self
            .tasks
            .borrow()
            .read_by_validator
            .get(&task.id)
            .copied()
            .unwrap_or(0);
        if matches!(
            action,
            Action::Approve {
                check_before: true,
                ..
            } | Action::CheckBefore(_)
        ) {
            facts.process = Process::find(caller.pid);
        }

        let deciding = self.decide(&caller, &task, role, action, facts);
        let (decision, notice) = deciding
            .await
            .map_err(|refusal| self.refused(&task, role, refusal))?;
        if session.is_some() {
            self.claim_slot(&caller).ok();
            self.called_in(&caller, false);
        }
        let next = self.commit(decision, Some(&task))?;
        if session.is_some() {
            self.tell_of_turn(&next);
        }
        self.watch_run_before(&next);
        Ok(TaskReply {
            notice,
            ..self.reply(&next, role)
        })
    }

    /// With a notice for the caller.
    async fn decide(
        &self,
        caller: &Caller,
        task: &Arc<Task>,
        role: Role,
        action: Action,
        mut facts: Facts,
    ) -> Result<(Decision, Option<String>)> {
        let mut notice = None;
        if let Ok(needs) = workflow::admit(task, role, &action) {
            (facts.edited, facts.false_citations) = self
                .inspect_design(task.clone(), workflow::cited_by(&action))
                .await?;
            // Whatever can be refused without the tree is, so that a refusal takes no record and undoes nothing.
            let rehearse = || {
                let unseen = Facts {
                    seen: Seen {
                        changes: None,
                        ..facts.seen.clone()
                    },
                    ..facts.clone()
                };
                workflow::decide(task, role, action.clone(), &unseen)
                    .map(|next| Arc::new(next.task))
            };
            match &action {
                Action::Verify { tree_hash, run } => {
                    rehearse()?;
                    let is_finished = workflow::is_finished(run);
                    facts.tree = self
                        .effects_of_checks(caller, task.clone(), tree_hash, is_finished)
                        .await?;
                }
                Action::CheckBefore(_) => {
                    rehearse()?;
                    (facts.tree, notice) = self.undo_run_before(task.clone()).await;
                }
                _ => {
                    let next = if needs.new_record || needs.to == State::Cancelled {
                        rehearse()?
                    } else {
                        task.clone()
                    };
                    facts.tree = self
                        .observe(task.clone(), move |observer| observer.facts(needs, &next))
                        .await?;
                }
            }
            facts.tree.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);
        }
        facts.now = jiff::Timestamp::now();
        let is_verify = matches!(action, Action::Verify { .. });
        let decision = workflow::decide(task, role, action, &facts)?;
        if is_verify {
            notice = workflow::notice_of_run(&decision.task, &facts);
        }
        Ok((decision, notice))
    }

    /// The design sections whose files were edited, and a sentence for each of `cited` that is false.
    pub(super) async fn inspect_design(
        &self,
        task: Arc<Task>,
        cited: Vec<RepositoryFact>,
    ) -> Result<(Vec<ArtifactKind>, Vec<String>)> {
        let (store, root) = (self.store.clone(), self.root().to_owned());
        in_background(move || {
            let edited = task
                .design_artifacts()
                .filter(|artifact| !store.artifact(&task.id, artifact).1);
            Ok((
                edited.map(|artifact| artifact.kind).collect(),
                tree::false_citations(&root, &cited),
            ))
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
            let behind = self
                .daemon
                .registry()
                .agents_behind(caller.pid, &caller.marks);
            let mut starters = sessions.all().filter(|other| {
                !other.targets.shared_client && behind.contains(&(own.agent, other.client))
            });
            starters.find_map(|starter| starter.model.clone())
        })
    }

    pub(super) fn commit(
        self: &Rc<Self>,
        decision: Decision,
        before: Option<&Task>,
    ) -> Result<Arc<Task>> {
        self.store.commit(&decision, before)?;
        let task = Arc::new(decision.task);
        tracing::info!(project = self.root, task = task.id, state = %task.state, "step");
        self.note_progress(&task);
        for old in before
            .into_iter()
            .flat_map(|before| before.baseline.iter().chain([&before.record]))
        {
            if *old != task.record && Some(old) != task.baseline.as_ref() {
                self.store.discard_record(&task.id, old);
            }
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
