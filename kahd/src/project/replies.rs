//! Background replies: a session whose client offers MCP sampling answers another agent without being woken.

use std::rc::Rc;
use std::time::Duration;

use kah_proto::limits::BATCH_MESSAGES;
use kah_proto::{Agent, FromDaemon, HistoryStart, Party, Receipt, Refusal, ToAnswer, WakeFailure};

use super::Project;
use super::conversation::Conversation;
use super::payloads::{self, Files};
use super::slots::OpenSlot;
use crate::ids;
use crate::slot::mailbox::Outgoing;
use crate::slot::{Event, WakeUp};

/// How many earlier messages the model is shown.
const CONTEXT_MESSAGES: usize = 20;
/// The client may ask its user before it samples.
const TIMEOUT: Duration = Duration::from_secs(300);

impl Project {
    /// The messages stay unread meanwhile, so a failure loses none and the session itself can still take them.
    pub(super) async fn reply_in_background(
        self: &Rc<Self>,
        name: &str,
        wake_up: &WakeUp,
    ) -> Result<(), WakeFailure> {
        let agent = wake_up.agent;
        let (mut messages, receipt) = self.with_slot(name, |slot| {
            to_answer(slot.conversation().map_err(failed)?, agent)
        })?;
        let policy = self.last_good_policy().map_err(failed)?;
        messages.model = policy.model_of_agent(agent, &policy.roles).map(Into::into);
        let to = vec![messages.peer.into()];

        let number = self.shims.next_number();
        let messages = Box::new(messages);
        let frame = FromDaemon::AskForReply { number, messages };
        let asking = self.shims.ask(wake_up.connection, number, &frame, TIMEOUT);
        let mut reply = None;
        if let Some(text) = asking.await? {
            let message = Outgoing::new(ids::random("msg_"), agent.into(), to, text);
            let workspace = self.workspace();
            let fitted = payloads::attach(&self.store, &workspace, &[], message, &Files::default());
            reply = Some(fitted.map_err(failed)?);
        }
        self.change_slot(name, |slot| post_reply(slot, wake_up, &receipt, reply))
    }
}

fn failed(refusal: Refusal) -> WakeFailure {
    WakeFailure::Failed(refusal.message)
}

fn to_answer(
    conversation: &mut Conversation,
    agent: Agent,
) -> Result<(ToAnswer, Receipt), WakeFailure> {
    let delivery = conversation.peek(agent, BATCH_MESSAGES as usize);
    let delivery = delivery.map_err(failed)?;
    let unread = delivery.messages;
    let nothing = || WakeFailure::Failed("there is nothing to answer".into());
    let receipt = delivery.receipt.ok_or_else(nothing)?;
    let newest = unread.last().ok_or_else(nothing)?;
    // A reply goes to one agent. What the user or kah says is for the session itself, which can act on it.
    let has_one_sender = unread.iter().all(|message| message.sender == newest.sender);
    let peer = match newest.sender {
        Party::Agent(peer) if has_one_sender => peer,
        _ => {
            let why = "a message is for the session itself";
            return Err(WakeFailure::Failed(why.into()));
        }
    };

    let start = HistoryStart::Last((CONTEXT_MESSAGES + unread.len()) as u32);
    let mut earlier = Vec::new();
    for logged in conversation.history(start).map_err(failed)?.messages {
        let message = logged.message;
        let is_its_own = message.sender == agent.into() || logged.to.contains(&agent.into());
        if is_its_own && message.turn < newest.turn && !unread.contains(&message) {
            earlier.push(message);
        }
    }
    let messages = ToAnswer {
        peer,
        earlier,
        unread,
        model: None,
    };
    Ok((messages, receipt))
}

/// Without `reply`, the model had nothing to say, and the messages are only marked as read.
fn post_reply(
    slot: &mut OpenSlot,
    wake_up: &WakeUp,
    answered: &Receipt,
    reply: Option<Outgoing>,
) -> Result<(), WakeFailure> {
    if !slot.rules.replies_in_background(wake_up.connection) {
        let why = "background replies were paused meanwhile";
        return Err(WakeFailure::Failed(why.into()));
    }
    if let Some(reply) = &reply {
        slot.require_room(reply).map_err(failed)?;
    }
    let has_reply = reply.is_some();
    let conversation = slot.conversation().map_err(failed)?;
    let was_posted = conversation.answer(wake_up.agent, answered, reply);
    if was_posted.map_err(failed)? && has_reply {
        slot.handle(Event::Spoke {
            sender: wake_up.agent.into(),
            to_user: false,
        });
    }
    Ok(())
}
