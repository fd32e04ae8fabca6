//! Reading messages. They are handed to a call, and count as read only once its shim says that it has passed them on.

use std::rc::Rc;
use std::time::Duration;

use kah_proto::limits::{self, BATCH_MESSAGES, WAIT_MS};
use kah_proto::{Agent, Code, Delivery, DeliveryOutcome, Receipt, Refusal, Result};
use tokio::task::{AbortHandle, spawn_local};

use super::caller::Seat;
use super::conversation::Conversation;
use super::slots::OpenSlot;
use super::waits::Wait;
use super::{Answer, Caller, Project};
use crate::slot::Event;
use crate::slot::mailbox::{CallId, RequestId};

/// Read marks are written at once, and synced with the next message or after this long.
const READ_MARK_SYNC: Duration = Duration::from_millis(50);

impl Project {
    pub(super) async fn receive(self: &Rc<Self>, max_messages: u32, wait_ms: u64, answer: Answer) {
        let seat = match answer.caller.require_seat() {
            Ok(seat) => seat,
            Err(refusal) => return answer.refuse(refusal),
        };
        self.shims_are_back(|shim| shim.agent == seat.agent).await;
        let max_messages = max_messages.clamp(1, BATCH_MESSAGES) as usize;
        let call = answer.call_id();
        self.change_slot(&seat.slot, |slot| {
            match hand_out(slot, &seat, call, max_messages) {
                Ok(delivery) if delivery.messages.is_empty() && wait_ms > 0 => {
                    slot.waits.add(Wait {
                        agent: seat.agent,
                        max_messages,
                        answer,
                        timeout: self.end_wait_after(wait_ms, seat.slot.clone(), call),
                    });
                }
                result => answer.give(result),
            }
        });
    }

    fn end_wait_after(self: &Rc<Self>, wait_ms: u64, name: String, call: CallId) -> AbortHandle {
        let project = self.clone();
        let timer = spawn_local(async move {
            tokio::time::sleep(Duration::from_millis(wait_ms.min(WAIT_MS))).await;
            project.change_slot(&name, |slot| slot.waits.end(|waiting| waiting == call));
        });
        timer.abort_handle()
    }

    /// The shim will not pass on that call's reply. Taking it back now keeps it ahead of what the next call gets.
    pub(super) fn cancel_receive(self: &Rc<Self>, caller: &Caller, number: u64) {
        let connection = caller.connection;
        self.end_calls(caller, |call| call == CallId { connection, number });
        if let Some(seat) = caller.seat() {
            self.tell_slot(&seat.slot, Event::GaveBack(connection));
        }
    }

    /// Ends the chosen calls of `caller`, and makes what they were handed available again.
    pub(super) fn end_calls(self: &Rc<Self>, caller: &Caller, chosen: impl Fn(CallId) -> bool) {
        let Some(seat) = caller.seat() else {
            return;
        };
        // The session may have changed its slot since the call.
        let names = self.slots.borrow().names();
        for name in names {
            self.change_slot(&name, |slot| {
                slot.waits.end(&chosen);
                if let Some(Conversation { mailbox, .. }) = slot.open_conversation() {
                    mailbox.take_back(seat.agent, |call, _| chosen(call));
                }
            });
        }
    }

    pub(super) fn settle(
        self: &Rc<Self>,
        caller: &Caller,
        receipt: &Receipt,
        outcome: DeliveryOutcome,
    ) {
        if let Some(seat) = caller.seat() {
            self.settle_for(seat.agent, caller.connection, receipt, outcome);
        }
    }

    /// `connection` is that of the agent's session.
    pub(super) fn settle_for(
        self: &Rc<Self>,
        agent: Agent,
        connection: u64,
        receipt: &Receipt,
        outcome: DeliveryOutcome,
    ) {
        let settle = || -> Result<()> {
            let name = limits::slot_name(&receipt.slot)?;
            self.change_slot(&name, |slot| {
                let conversation = slot.conversation()?;
                conversation.settle(agent, connection, receipt, outcome)?;
                if !conversation.is_sync_scheduled {
                    conversation.is_sync_scheduled = true;
                    spawn_local(self.clone().sync_soon(name.clone()));
                }
                if outcome == DeliveryOutcome::Returned {
                    slot.handle(Event::GaveBack(connection));
                }
                Ok(())
            })
        };
        // The messages then stay with this shim, so it is not given them again.
        if let Err(refusal) = settle() {
            tracing::warn!(%refusal, "cannot store what became of a hand-out");
        }
    }

    async fn sync_soon(self: Rc<Self>, name: String) {
        tokio::time::sleep(READ_MARK_SYNC).await;
        self.with_slot(&name, OpenSlot::sync);
    }

    pub(super) fn reset(self: &Rc<Self>, caller: &Caller, request: RequestId) -> Result<()> {
        let name = caller.require_seat()?.slot;
        self.flush(&name);
        self.change_slot(&name, |slot| match slot.conversation() {
            Ok(conversation) => conversation.reset(request),
            Err(refusal) if refusal.code == Code::StoreDamaged => {
                let fresh = Conversation::after_damage(self.store.clone(), &name, request)?;
                slot.replace_conversation(fresh);
                Ok(())
            }
            Err(refusal) => Err(refusal),
        })
    }
}

fn hand_out(slot: &mut OpenSlot, seat: &Seat, call: CallId, max: usize) -> Result<Delivery> {
    let session = slot.rules.session(call.connection);
    if session.is_some_and(|session| session.subagent) {
        return Err(Refusal::new(
            Code::WrongRole,
            "A subagent does not read the bridge's messages.",
            "Leave messages to the main session, and report to it.",
        ));
    }
    slot.handle(Event::Acted(call.connection));
    slot.post_pending_handover();
    let delivery = slot.conversation()?.hand_out(seat.agent, call, max)?;
    slot.handle(Event::ReadMessages(call.connection));
    Ok(delivery)
}
