//! Taking a step: gather the facts, plan, observe the tree, decide, commit, and tell the slot.

use std::rc::Rc;
use std::sync::Arc;

use kah_proto::process::Process;
use kah_proto::text::{excerpt, is_model};
use kah_proto::{Action, Agent, Code, Party, Refusal, Result, Role, Step, TaskReply, naming_task};

use super::caller::Seat;
use super::identity::FoundSession;
use super::observing::Observed;
use super::select::{TreeLock, has_left_slot};
use super::{Caller, Project, payloads};
use crate::slot::mailbox::RequestId;
use crate::slot::{Briefing, Event, Given};
use crate::tree;
use crate::workflow::{self, Decision, Facts, Task, TreeFacts, Turn};

/// A request for a step, with who made it. It is carried out even if its caller goes meanwhile.
pub struct StepCall {
    pub caller: Rc<Caller>,
    /// At the time of the call. The session's next call may move it to another slot while this one waits.
    seat: Option<Seat>,
    pub request: RequestId,
    pub step: Step,
}

impl StepCall {
    pub fn new(caller: &Rc<Caller>, request: RequestId, step: Step) -> Self {
        Self {
            caller: caller.clone(),
            seat: caller.seat(),
            request,
            step,
        }
    }
}

/// A step that has been decided, and is not yet stored.
pub struct WorkedOut<'a> {
    pub decision: Decision,
    pub observed: Observed,
    /// To be held until the step is stored.
    pub tree_lock: TreeLock<'a>,
}

impl Project {
    pub(super) async fn step(self: Rc<Self>, mut call: StepCall) -> Result<TaskReply> {
        let actor = self.actor_of(&call)?;
        workflow::make_paths_relative(&mut call.step.action, &self.root);
        if call.step.model.is_none() {
            call.step.model = self.reported_model(&call.caller);
        }
        if let Some(reply) = self.cancel_damaged_task(actor, &call.step) {
            return Ok(reply);
        }

        let (slot_lock, task) = self.lock_task(&call.caller, &call.step.task).await?;
        if call.caller.seat() != call.seat {
            return Err(has_left_slot());
        }
        if task.has_request(&call.request.to_string()) {
            return Ok(self.reply(&call, actor, &task).await);
        }

        let draft = self.complete_draft(&mut call.step.action, &task, actor)?;
        let step = match self.work_out(&call, &task, actor).await {
            Ok(step) => step,
            Err(mut refusal) => {
                self.keep_draft(&task, draft, &mut refusal);
                if refusal.code == Code::UnreadNote
                    && let Some(notes) = self.unread_notes(&call, &task)
                {
                    self.tell_slot(
                        &task.slot,
                        Event::WasGiven(call.caller.connection, notes.given),
                    );
                }
                return Err(self.refused(&task, actor, refusal));
            }
        };
        let session = call.seat.is_some().then_some(call.caller.connection);
        let next = self.commit(step.decision, Some(&task), session)?;
        drop((step.tree_lock, slot_lock));
        if let Some(connection) = session {
            let given = Given {
                task: next.id.clone(),
                keys: workflow::written_by_step(&next),
                ..Given::default()
            };
            self.tell_slot(&next.slot, Event::WasGiven(connection, given));
        }

        let mut reply = self.reply(&call, actor, &next).await;
        let notice = match &call.step.action {
            Action::Verify { .. } => workflow::notice_of_run(&next, &step.observed.tree.run),
            Action::Assign { role, .. } => {
                self.notice_of_assignment(&next, *role, task.cast.agent(*role))
            }
            Action::Answer { .. } => notice_of_answer(&next),
            _ => step.observed.notice,
        };
        reply.notice = notice.map(|notice| naming_task(&notice, &next.id, actor));
        Ok(reply)
    }

    async fn reply(self: &Rc<Self>, call: &StepCall, actor: Party, task: &Arc<Task>) -> TaskReply {
        match &call.seat {
            Some(seat) => self.reply_to_agent(seat, call.caller.connection, task, false),
            None if actor == Party::User => self.reply_to_user(task).await,
            // An agent's `verify` offers no choices, so it is spared a second look at the tree.
            None => self.reply_without_look(task),
        }
    }

    fn unread_notes(&self, call: &StepCall, task: &Task) -> Option<Briefing> {
        call.seat.as_ref()?;
        let connection = call.caller.connection;
        self.with_slot(&task.slot, |slot| {
            slot.rules.unread_notes(connection, task, &self.root)
        })
    }

    /// Stores a prompt that was typed to an agent with an open question. Returns whether it had one.
    pub(super) async fn take_as_answer(
        self: &Rc<Self>,
        request: RequestId,
        found: &FoundSession,
        text: &str,
    ) -> bool {
        let task_of_asker = || {
            let has_asked =
                self.with_slot(&found.slot, |slot| slot.rules.has_asked(found.connection));
            self.tasks
                .borrow()
                .active(&found.slot)
                .filter(|_| has_asked)
        };
        // Most prompts are no answer, and must not wait for a step.
        if task_of_asker().is_none() {
            return false;
        }
        let _slot_lock = self.lock_slot(&found.slot).await;
        let Some(task) = task_of_asker() else {
            return false;
        };
        let action = Action::Answer {
            text: text.into(),
            in_window: true,
        };
        let facts = Facts {
            now: jiff::Timestamp::now(),
            request: request.to_string(),
            ..Facts::default()
        };
        let stored = workflow::plan(&task, Party::User, &action, &facts)
            .and_then(|plan| workflow::decide(plan, &TreeFacts::default()))
            .and_then(|decision| self.commit(decision, Some(&task), None));
        if let Err(refusal) = &stored {
            tracing::warn!(task = task.id, %refusal, "cannot store a prompt as the answer");
        }
        stored.is_ok()
    }

    fn actor_of(&self, call: &StepCall) -> Result<Party> {
        let action = &call.step.action;
        match &call.seat {
            Some(seat) => Ok(seat.agent.into()),
            None if matches!(action, Action::Verify { .. }) => Ok(self.party_behind(&call.caller)),
            None => {
                self.require_user(&call.caller, &format!("task {}", action.name()))?;
                Ok(Party::User)
            }
        }
    }

    /// A task that cannot be read cannot take a step, so cancelling it only gives it up.
    fn cancel_damaged_task(&self, actor: Party, step: &Step) -> Option<TaskReply> {
        let id = step.task.id.as_ref()?;
        let is_cancelling = actor == Party::User && matches!(step.action, Action::Cancel { .. });
        if !is_cancelling || !self.tasks.borrow_mut().give_up_damaged(id) {
            return None;
        }
        Some(TaskReply {
            notice: Some(format!("Gave up {id}. Its files are as they were.")),
            ..TaskReply::default()
        })
    }

    /// Plans, observes and decides. The caller holds the slot's lock.
    pub(super) async fn work_out(
        &self,
        call: &StepCall,
        task: &Arc<Task>,
        actor: Party,
    ) -> Result<WorkedOut<'_>> {
        if actor == Party::User {
            self.slot_is_back(&task.slot).await;
        }
        let facts = self.facts(call, task).await?;
        let plan = workflow::plan(task, actor, &call.step.action, &facts)?;
        let tree_lock = self.lock_tree(plan.tree_use()).await;
        let observing = self.make_observation(&call.caller, task, plan.observation.clone());
        let observed = observing.await?;
        Ok(WorkedOut {
            decision: workflow::decide(plan, &observed.tree)?,
            observed,
            tree_lock,
        })
    }

    async fn facts(&self, call: &StepCall, task: &Arc<Task>) -> Result<Facts> {
        let step = &call.step;
        let root = self.root().to_owned();
        let cited = workflow::cited_by(&step.action);
        let inspecting = self.observe(task, move |observer| {
            let false_citations = tree::false_citations(&root, &cited);
            Ok((observer.edited_sections(), false_citations))
        });
        let (edited, false_citations) = inspecting.await?;
        let policy = match step.action {
            Action::Resume => self.policy.read()?,
            _ => task.policy.clone(),
        };
        let unread_notes = self.unread_notes(call, task).map(|notes| notes.text);
        let mut tasks = self.tasks.borrow_mut();
        Ok(Facts {
            unread_notes,
            now: jiff::Timestamp::now(),
            request: call.request.to_string(),
            model: step.model.clone(),
            process: Process::find(call.caller.pid),
            seen: step.seen.clone(),
            validator_has_read: tasks.scratch(task).map_or(0, |it| it.read_by_validator),
            policy,
            edited,
            false_citations,
        })
    }

    /// `before` is `None` for a new task. `session` is the one that took the step, if one did.
    pub(super) fn commit(
        self: &Rc<Self>,
        decision: Decision,
        before: Option<&Task>,
        session: Option<u64>,
    ) -> Result<Arc<Task>> {
        let task = self.tasks.borrow_mut().commit(decision, before)?;
        tracing::info!(project = self.root, task = task.id, state = %task.state(), "step");
        self.change_slot(&task.slot, |slot| {
            slot.handle(Event::Stepped { by: session });
            if let Some(call_off) = before.and_then(|before| workflow::call_off(before, &task)) {
                slot.call_off(call_off);
            }
        });
        if before.and_then(Task::checking_before) != task.checking_before() {
            self.watch_run_before(&task);
        }
        Ok(task)
    }

    /// Tells the slot, and makes the refusal fit in a result.
    pub(super) fn refused(self: &Rc<Self>, task: &Task, actor: Party, refusal: Refusal) -> Refusal {
        let refusal = payloads::cut_paths(&self.store, refusal).for_task(&task.id, actor);
        let event = Event::StepRefused {
            actor,
            refusal: refusal.clone(),
        };
        self.tell_slot(&task.slot, event);
        refusal
    }

    /// `reader` was given its `next_action` when the task had so many `events`. For the validator, that counts.
    pub(super) fn note_reading(&self, task: &Task, reader: Agent, events: usize) {
        if task.turn() == Some(Turn::Agent(reader, Role::Validator))
            && let Some(scratch) = self.tasks.borrow_mut().scratch(task)
        {
            scratch.read_by_validator = events;
        }
    }

    /// What may keep the role's new agent from working.
    fn notice_of_assignment(&self, task: &Task, role: Role, previous: Agent) -> Option<String> {
        let agent = task.cast.agent(role);
        let mut lines = Vec::new();
        let reported_model = self.with_slot(&task.slot, |slot| {
            self.refresh_policy(slot);
            lines.extend(slot.rules.what_is_missing(&[agent]));
            if slot.rules.inbox(previous).has_unread_speech {
                let name = previous.title();
                lines.push(format!(
                    "{name} has unread messages, which are not passed on. See `kahctl messages`."
                ));
            }
            slot.rules.holder(agent)?.model.clone()
        });
        if let Some(model) = task.policy.model_of_role(role, &task.cast)
            && !reported_model.is_some_and(|reported| is_model(&reported, model.name))
        {
            lines.push(format!(
                "The {role} must be {}. To allow another model, edit `{}_model` in workflow.json, then run \
                 `kahctl task pause` and `kahctl task resume`.",
                model.name, model.key
            ));
        }
        as_notice(lines)
    }
}

/// A number may have been taken for an option.
fn notice_of_answer(task: &Task) -> Option<String> {
    let answer = task.events.last()?.note.as_ref()?;
    Some(format!("Your answer: {}", excerpt(answer, 300)))
}

pub fn as_notice(lines: Vec<String>) -> Option<String> {
    (!lines.is_empty()).then(|| lines.join("\n"))
}
