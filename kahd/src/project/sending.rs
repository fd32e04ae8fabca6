//! Sending a message: it is checked, staged, and then written with all others that are ready by then.

use std::rc::Rc;

use kah_proto::limits::{self, AGENTS_WITH_UNREAD, UNREAD_MESSAGES};
use kah_proto::{Agent, Code, Party, PeerState, Refusal, Result, Sent};
use tokio::task::spawn_local;

use super::payloads::{self, ALWAYS_FITS_BYTES, Files};
use super::slots::OpenSlot;
use super::{Answer, Project, in_background};
use crate::ids;
use crate::slot::Event;
use crate::slot::mailbox::Outgoing;

/// What is needed to answer a sender once its message is written.
struct Sender {
    message_id: String,
    to: Vec<Party>,
    /// Every recipient had a call waiting for it.
    was_awaited: bool,
    answer: Answer,
}

impl Project {
    pub(super) async fn send_as_agent(
        self: &Rc<Self>,
        to: Option<Party>,
        text: String,
        files: Files,
        answer: Answer,
    ) {
        let seat = match answer.caller.require_seat() {
            Ok(seat) => seat,
            Err(refusal) => return answer.refuse(refusal),
        };
        let connection = answer.caller.connection;
        // Most sends come from the holder, and change nothing until they are written.
        if !self.with_slot(&seat.slot, |slot| slot.rules.has_earned_place(connection)) {
            self.tell_slot(&seat.slot, Event::Acted(connection));
        }
        let recipient = self.with_slot(&seat.slot, |slot| slot.rules.recipient(seat.agent, to));
        let id = ids::random("msg_");
        let message = recipient.map(|to| Outgoing::new(id, seat.agent.into(), vec![to], text));
        self.send(seat.slot, message, files, answer).await;
    }

    pub(super) async fn send_as_user(
        self: &Rc<Self>,
        slot: Option<String>,
        to: Option<Agent>,
        text: String,
        answer: Answer,
    ) {
        let caller = &answer.caller;
        let allowed = self.require_user(caller, "send");
        let slot = match allowed.and_then(|()| self.slot_for(caller, slot.as_deref())) {
            Ok(slot) => slot,
            Err(refusal) => return answer.refuse(refusal),
        };
        let agents = self.with_slot(&slot, |slot| {
            self.refresh_policy(slot);
            to.map_or_else(|| slot.rules.everyone(), |agent| vec![agent])
        });
        let to = agents.into_iter().map(Party::Agent).collect();
        let message = Outgoing::new(ids::random("msg_"), Party::User, to, text);
        self.send(slot, Ok(message), Files::default(), answer).await;
    }

    /// A call that was stored before a reconnect is answered as sent, even if `message` would now be refused.
    async fn send(
        self: &Rc<Self>,
        name: String,
        message: Result<Outgoing>,
        files: Files,
        answer: Answer,
    ) {
        let request = answer.request_id();
        let earlier = self.with_slot(&name, |slot| {
            let mailbox = &slot.conversation().ok()?.mailbox;
            mailbox.effect_of(request).map(String::from)
        });
        if let Some(message_id) = earlier {
            let to = message.map(|message| message.to).unwrap_or_default();
            let sent = self.with_slot(&name, |slot| slot.sent(message_id, to, false));
            return answer.give(Ok(sent));
        }

        let mut message = match self.prepare(&name, message, files).await {
            Ok(message) => message,
            Err(refusal) => return answer.refuse(refusal),
        };
        message.request = Some(request);
        let is_first = self.with_slot(&name, |slot| {
            slot.staged.push((message, answer));
            slot.staged.len() == 1
        });
        if is_first {
            // This runs after the calls that have arrived already, so they share one sync.
            let project = self.clone();
            spawn_local(async move { project.flush(&name) });
        }
    }

    /// Checks the message, and moves what does not fit in it into files.
    async fn prepare(
        &self,
        slot: &str,
        message: Result<Outgoing>,
        files: Files,
    ) -> Result<Outgoing> {
        let message = message?;
        limits::check_text("text", &message.content)?;
        let has_files = !files.paths.is_empty();
        if message.content.trim().is_empty() && !has_files {
            let hint = "Give it some `text`.";
            return Err(Refusal::invalid("The message is empty.", hint));
        }
        self.with_slot(slot, |slot| slot.require_room(&message))?;
        if !has_files && message.content.len() <= ALWAYS_FITS_BYTES {
            return Ok(message);
        }

        // The records know which files were secret when their tasks began.
        let mut records = Vec::new();
        if has_files {
            let tasks: Vec<_> = self.tasks.borrow().all_active().cloned().collect();
            for task in tasks {
                records.extend(self.observe(&task, |observer| observer.record()).await);
            }
        }
        let store = self.store.clone();
        let workspace = self.workspace();
        in_background(move || payloads::attach(&store, &workspace, &records, message, &files)).await
    }

    /// Writes the staged messages. Calls that wait for them are answered before their senders are.
    pub(super) fn flush(self: &Rc<Self>, name: &str) {
        let (senders, posted) = self.change_slot(name, OpenSlot::post_staged);
        for sender in senders {
            if let Err(refusal) = &posted {
                self.store.discard_payloads(&sender.message_id);
                sender.answer.refuse(refusal.clone());
                continue;
            }
            let sent = self.with_slot(name, |slot| {
                slot.sent(sender.message_id, sender.to, sender.was_awaited)
            });
            sender.answer.give(Ok(sent));
        }
    }
}

impl OpenSlot {
    pub(super) fn require_room(&mut self, message: &Outgoing) -> Result<()> {
        for agent in message.to.iter().filter_map(|to| to.agent()) {
            let is_for_it = |(staged, _): &&(Outgoing, Answer)| staged.to.contains(&agent.into());
            let staged = self.staged.iter().filter(is_for_it).count();
            let mailbox = &self.conversation()?.mailbox;
            let unread = mailbox.unread_count(agent);
            let is_crowded = unread == 0 && mailbox.recipients().count() >= AGENTS_WITH_UNREAD;
            if is_crowded && self.rules.doubt_about(agent).is_some() {
                return Err(Refusal::new(
                    Code::TooLarge,
                    format!(
                        "Messages wait for {AGENTS_WITH_UNREAD} agents already, which is the limit."
                    ),
                    "Write to an agent that is connected or holds a role, or call `reset_session`.",
                ));
            }
            if unread + staged >= UNREAD_MESSAGES {
                let name = agent.title();
                return Err(Refusal::new(
                    Code::TooLarge,
                    format!("{name}'s inbox is at the limit of 100,000 unread messages."),
                    "Let it read them, or call `reset_session`.",
                ));
            }
        }
        Ok(())
    }

    fn post_staged(&mut self) -> (Vec<Sender>, Result<()>) {
        let mut messages = Vec::new();
        let mut senders = Vec::new();
        let mut events = Vec::new();
        for (message, answer) in std::mem::take(&mut self.staged) {
            senders.push(Sender {
                message_id: message.id.clone(),
                to: message.to.clone(),
                was_awaited: self.rules.peer_state(&message.to) == PeerState::Waiting,
                answer,
            });
            events.push(Event::Spoke {
                sender: message.sender,
                to_user: message.to.contains(&Party::User),
            });
            messages.push(message);
        }
        if messages.is_empty() {
            return (senders, Ok(()));
        }
        let posted = self.conversation().and_then(|open| open.post(messages));
        if posted.is_ok() {
            for event in events {
                self.handle(event);
            }
        }
        (senders, posted)
    }

    fn sent(&self, message_id: String, to: Vec<Party>, was_awaited: bool) -> Sent {
        let peer = if was_awaited {
            PeerState::Waiting
        } else {
            self.rules.peer_state(&to)
        };
        let mut agents = to.iter().filter_map(|to| to.agent());
        Sent {
            sent: true,
            message_id,
            trigger_sent: peer == PeerState::BeingWoken,
            peer,
            notice: agents.find_map(|agent| self.rules.doubt_about(agent)),
            to,
        }
    }
}
