//! A task as the user is shown it, and as an agent's session is told it.

use std::rc::Rc;
use std::sync::Arc;

use kah_proto::{Agent, DeliveryOutcome, Party, Presence, TaskReply, TaskView};

use super::Project;
use super::caller::Seat;
use super::slots::now;
use crate::slot::{Event, Given};
use crate::terminal::presence_in_file;
use crate::workflow::{self, FilesSeen, Task};

impl Project {
    /// It goes by the last look at the task's files.
    pub(super) fn user_view(&self, task: &Task) -> TaskView {
        let situation = self.with_slot(&task.slot, |slot| slot.rules.situation(task));
        workflow::user_view(task, situation)
    }

    /// With a situation that rests on a new look at the task's files, where it needs one.
    pub(super) async fn reply_to_user(self: &Rc<Self>, task: &Arc<Task>) -> TaskReply {
        if task.state().is_active() {
            self.bring_up_to_date(&task.slot).await;
        }
        self.reply_without_look(task)
    }

    pub(super) async fn bring_up_to_date(self: &Rc<Self>, name: &str) {
        self.slot_is_back(name).await;
        self.notice_end_of_turn(name);
        self.clone().look_if_needed(name.into()).await;
    }

    /// For a view that cannot wait. What it learns is there for its next request.
    pub(super) fn glance_at(self: &Rc<Self>, name: &str) {
        self.notice_end_of_turn(name);
        if self.with_slot(name, |slot| slot.rules.is_look_outdated(now())) {
            self.tell_slot(name, Event::LookWanted);
        }
    }

    pub(super) fn reply_without_look(&self, task: &Task) -> TaskReply {
        TaskReply {
            task: Some(self.user_view(task)),
            ..TaskReply::default()
        }
    }

    /// Some clients run no hook when the user presses Esc, but say in a file that they are idle.
    fn notice_end_of_turn(self: &Rc<Self>, name: &str) {
        let idle = self.with_slot(name, |slot| {
            let session = slot.rules.session_on_turn()?;
            let file = session.client.screen.as_ref()?.status_file.as_ref()?;
            let is_occupied = session.presence.is_occupied();
            let has_ended = is_occupied && presence_in_file(file) == Some(Presence::Idle);
            has_ended.then_some(session.connection)
        });
        if let Some(connection) = idle {
            self.tell_slot(name, Event::FoundIdle(connection));
        }
    }

    pub(super) async fn look_if_needed(self: Rc<Self>, name: String) {
        let is_needed = self.with_slot(&name, |slot| slot.rules.needs_a_look());
        let task = self.tasks.borrow().active(&name);
        if is_needed && let Some(task) = task {
            self.look(&task).await;
        }
    }

    /// Compares an active task's files with their records, and tells its slot.
    pub(super) async fn look(self: &Rc<Self>, task: &Arc<Task>) -> FilesSeen {
        let mut look = FilesSeen::default();
        let edited = self.observe(task, |o| Ok(o.edited_sections())).await;
        look.edited = edited.unwrap_or_default();
        if task.state().is_read_only() {
            match self.observe(task, |o| o.compare(None)).await {
                Ok(tree) => {
                    look.changes = tree.changes;
                    look.git_activity = tree.git_activity;
                }
                Err(refusal) => look.failure = Some(refusal.for_task(&task.id, Party::User)),
            }
        }
        look.implementing_slot = self.tasks.borrow().implementing_besides(&task.slot);

        let present = self.tasks.borrow().active(&task.slot);
        let is_current = present.is_some_and(|present| Arc::ptr_eq(&present, task));
        // A view that follows every change would otherwise cause its own next look.
        if is_current && self.with_slot(&task.slot, |slot| slot.rules.would_learn_from(&look)) {
            self.tell_slot(&task.slot, Event::Looked(Box::new(look.clone())));
        }
        look
    }

    /// The result of `get_active_task`, which `has_asked`, or of a step.
    pub(super) fn reply_to_agent(
        self: &Rc<Self>,
        seat: &Seat,
        connection: u64,
        task: &Task,
        has_asked: bool,
    ) -> TaskReply {
        let briefing = self.with_slot(&seat.slot, |slot| {
            slot.rules
                .next_action(connection, task, &self.root, has_asked)
        });
        if has_asked {
            self.prepare_reading(task, seat.agent);
        }
        self.note_reading(task, seat.agent, task.events.len());
        self.tell_slot(&seat.slot, Event::WasGiven(connection, briefing.given));
        let mut view = workflow::view(task, briefing.text);
        if !has_asked {
            view.artifacts.clear();
        }
        TaskReply {
            task: Some(view),
            unread_messages: self.clear_handovers(&seat.slot, connection),
            notice: None,
        }
    }

    /// `reader` may be about to read the design from its copies, which any agent may have edited since the last step.
    fn prepare_reading(&self, task: &Task, reader: Agent) {
        if task.agent_on_turn() == Some(reader) {
            self.store.repair_copies(task);
        }
    }

    /// A hook has printed this for the session's model.
    pub(super) fn note_given(self: &Rc<Self>, name: &str, connection: u64, given: Given) {
        let task = self.tasks.borrow().active(name);
        if let (Some(task), Some(read)) = (&task, &given.informed)
            && let Some(session) = self.session(name, connection)
        {
            if given.has_assignment && read.task == task.id {
                self.prepare_reading(task, session.agent);
                self.note_reading(task, session.agent, read.events);
            }
            if read.task == task.id && read.events == task.events.len() {
                self.clear_handovers(name, connection);
            }
        } else if given.has_stop_order && task.is_none() {
            self.clear_handovers(name, connection);
        }
        self.tell_slot(name, Event::WasGiven(connection, given));
    }

    /// A holder that has seen its task needs no message about it. Returns how many others it has.
    pub(super) fn clear_handovers(self: &Rc<Self>, name: &str, connection: u64) -> usize {
        let found = self.with_slot(name, |slot| {
            let is_holder = slot.rules.is_holder(connection);
            let agent = slot.rules.session(connection).filter(|_| is_holder)?.agent;
            let conversation = slot.open_conversation()?;
            let available = conversation.mailbox.available(agent).count();
            Some((agent, available, conversation.unread_handovers(agent)))
        });
        let Some((agent, available, handovers)) = found else {
            return 0;
        };
        let Some(receipt) = handovers else {
            return available;
        };
        self.settle_for(agent, connection, &receipt, DeliveryOutcome::Written);
        available - receipt.positions.len()
    }
}
