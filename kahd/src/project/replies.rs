//! Background replies: the first way to deal with news for a session whose client offers MCP sampling.

use std::rc::Rc;
use std::time::Duration;

use kah_proto::limits::BATCH_MESSAGES;
use kah_proto::{Agent, Delivery, FromDaemon, HistoryStart, Result, ToAnswer, WakeFailure};

use super::{Project, payloads};
use crate::ids;
use crate::mailbox::Outgoing;
use crate::tree::Workspace;
use crate::workflow::Role;

pub const ROUTE_NAME: &str = "background reply";
const CONTEXT_MESSAGES: usize = 20;
/// The client may ask its user before it samples.
const TIMEOUT: Duration = Duration::from_secs(300);

impl Project {
    /// Why the session gives none now, although its shim could.
    pub(super) fn replies_pause(&self, slot: &str, session: u64) -> Option<String> {
        let sessions = self.sessions.borrow();
        if self.tasks.borrow().active(slot).is_some() {
            Some("A task is active.".into())
        } else if !sessions
            .get(session)
            .is_some_and(|session| sessions.holds_its_slot(session))
        {
            Some("Another window holds the slot.".into())
        } else {
            self.wake_pause(slot)
        }
    }

    pub(super) fn replies_in_background(&self, session: u64) -> bool {
        let sessions = self.sessions.borrow();
        sessions.get(session).is_some_and(|found| {
            found.targets.samples && self.replies_pause(&found.slot, session).is_none()
        })
    }

    /// The messages stay unread meanwhile, so a failure loses none and the session itself can still take them.
    pub(super) async fn reply_in_background(
        self: &Rc<Self>,
        slot: &str,
        agent: Agent,
        session: u64,
    ) -> Result<(), WakeFailure> {
        let failed = |refusal: kah_proto::Refusal| WakeFailure::Failed(refusal.message);
        let (
            Delivery {
                messages: unread,
                receipt,
                ..
            },
            mut earlier,
        ) = self.peek(slot, agent).map_err(failed)?;
        let receipt =
            receipt.ok_or_else(|| WakeFailure::Failed("there is nothing to answer".into()))?;
        // The reply goes to the peer. What the user or kah says is for the session itself, which can act on it.
        if unread
            .iter()
            .any(|message| message.sender != agent.peer().into())
        {
            return Err(WakeFailure::Failed(
                "a message is for the session itself".into(),
            ));
        }
        earlier.retain(|message| {
            unread.last().is_some_and(|last| message.turn < last.turn) && !unread.contains(message)
        });
        let model = self
            .last_good_policy()
            .map_err(failed)?
            .designer_model
            .filter(|_| Role::of(agent) == Role::Designer);
        let number = self.next_wake_number();
        self.attention(slot).sampling[agent as usize] = Some(number);
        let asking = FromDaemon::Answer {
            number,
            messages: Box::new(ToAnswer {
                earlier,
                unread,
                model,
            }),
        };
        let reply = self.ask_shim(session, number, &asking, TIMEOUT).await?;

        let reply = reply
            .map(|text| Outgoing::new(ids::random("msg_"), agent.into(), vec![agent.peer()], text));
        let reply = reply
            .map(|reply| {
                payloads::attach(
                    &self.store,
                    &Workspace::at(self.root()),
                    &[],
                    reply,
                    &payloads::Files::default(),
                )
            })
            .transpose()
            .map_err(failed)?;
        if !self.replies_in_background(session) {
            return Err(WakeFailure::Failed(
                "background replies were paused meanwhile".into(),
            ));
        }
        let said = u32::from(reply.is_some());
        if self
            .conversation(slot)
            .and_then(|mut open| open.answer(&self.store, agent, &receipt, reply))
            .map_err(failed)?
        {
            self.attention(slot).exchanges += said;
            self.serve_waits(slot);
        }
        Ok(())
    }

    fn peek(&self, slot: &str, agent: Agent) -> Result<(Delivery, Vec<kah_proto::Message>)> {
        // No connection has the number 0.
        let (mut conversation, nobody) = (self.conversation(slot)?, (0, 0));
        let delivery = conversation.hand_out(agent, nobody, BATCH_MESSAGES as usize)?;
        conversation
            .mailbox
            .take_back(agent, |holder, _| holder == nobody);
        let recent = conversation.history(HistoryStart::Last(
            (CONTEXT_MESSAGES + delivery.messages.len()) as u32,
        ))?;
        Ok((
            delivery,
            recent
                .messages
                .into_iter()
                .map(|logged| logged.message)
                .collect(),
        ))
    }
}
