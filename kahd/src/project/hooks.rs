//! The reports of hooks: what they deny, and what they pass on to the model.
//!
//! A text counts as given only once its hook has printed it. If that is never reported, it is offered again.

use std::rc::Rc;
use std::time::Duration;

use kah_proto::limits::HOOK_TEXT_BYTES;
use kah_proto::text::quoted;
use kah_proto::{
    Agent, DeliveryOutcome, HookEvent, HookReply, HookReport, Message, Prompt, Receipt, Result,
};
use tokio::task::spawn_local;

use super::identity::FoundSession;
use super::slots::OpenSlot;
use super::{Caller, Project};
use crate::daemon::Member;
use crate::slot::mailbox::{CallId, Kind, RequestId};
use crate::slot::{Briefing, Event, Given};
use crate::workflow;

/// A hook that has no answer after a second lets the call through.
const LONGEST_HOOK_WAIT: Duration = Duration::from_millis(700);
/// By then a hook has printed its text, or never will.
const PRINT_TIMEOUT: Duration = Duration::from_secs(2);
/// For the lines that stand between and after the messages.
const FRAME_BYTES: usize = 400;

/// What a hook is printing. A session has one at a time, so that tools which end together bring no text twice.
pub struct Printing {
    /// Of that hook.
    origin: u64,
    given: Given,
    messages: Option<Receipt>,
}

impl Project {
    pub(super) async fn hook(
        self: Rc<Self>,
        caller: Rc<Caller>,
        request: RequestId,
        report: HookReport,
    ) -> Result<HookReply> {
        // A restart of the daemon must not let a call through, or lose an answer.
        let may_be_its_own = |shim: &Member| shim.hook_agent.unwrap_or(shim.agent) == report.agent;
        let _ = tokio::time::timeout(LONGEST_HOOK_WAIT, self.shims_are_back(may_be_its_own)).await;

        let mut reply = HookReply::default();
        let Some(found) = self.session_of_hook(&caller, &report) else {
            reply.denial = self.denial(None, &report);
            return Ok(reply);
        };
        if report.event == HookEvent::Printed {
            self.printed(&found, caller.origin);
            return Ok(reply);
        }
        self.report_to_slot(&found, &report);
        reply.denial = self.denial(Some(&found), &report);

        let is_read_next = matches!(report.event, HookEvent::Prompt(_) | HookEvent::AfterTool);
        if is_read_next && !report.from_subagent && self.is_holder(&found) {
            let mut event = report.event;
            if let HookEvent::Prompt(Prompt::Typed(text)) = &event
                && self.take_as_answer(request, &found, text).await
            {
                // It may have been cleared since it asked.
                event = HookEvent::Prompt(Prompt::AsksForTask);
            }
            reply.context = self.context(&caller, &found, &event);
        }
        Ok(reply)
    }

    fn is_holder(&self, found: &FoundSession) -> bool {
        self.with_slot(&found.slot, |slot| slot.rules.is_holder(found.connection))
    }

    fn report_to_slot(self: &Rc<Self>, found: &FoundSession, report: &HookReport) {
        let connection = found.connection;
        let names_thread = self.change_slot(&found.slot, |slot| {
            let session = slot.rules.session(connection);
            let lacks_thread = session.is_some_and(|s| s.targets.thread.is_none());
            let names_thread = lacks_thread && report.thread.is_some();
            let report = report.clone();
            slot.handle(Event::Hook { connection, report });
            names_thread
        });
        if names_thread {
            self.register_again(&found.slot, connection);
        }
    }

    fn denial(&self, found: Option<&FoundSession>, report: &HookReport) -> Option<String> {
        let paths = match &report.event {
            HookEvent::BeforeEdit(paths) => paths.as_slice(),
            HookEvent::BeforeShell => &[],
            _ => return None,
        };
        let stop = found.and_then(|found| {
            self.with_slot(&found.slot, |slot| {
                if let Err(refusal) = slot.rules.require_in_sight(found.connection) {
                    return Some(format!("kah: {} {}", refusal.message, refusal.hint));
                }
                let order = slot
                    .rules
                    .stop_order(found.connection, report.from_subagent)?;
                Some(format!("kah: {}", order.text))
            })
        });
        if stop.is_some() || paths.is_empty() {
            return stop;
        }
        let holder = found.filter(|found| self.is_holder(found));
        let task = holder.and_then(|holder| self.tasks.borrow().active(&holder.slot));
        let held = holder.map(|holder| holder.agent).zip(task.as_deref());
        workflow::edit_denial(self.root(), paths, held)
    }

    /// What the hook is to print for the model, if anything.
    fn context(
        self: &Rc<Self>,
        caller: &Caller,
        found: &FoundSession,
        event: &HookEvent,
    ) -> Option<String> {
        let connection = found.connection;
        let call = CallId {
            connection: caller.connection,
            number: 0,
        };
        let text = self.with_slot(&found.slot, |slot| {
            // The hook of a client that kah does not know may print into the void.
            slot.rules.session(connection)?.client.hook_agent?;
            if slot.printing.contains_key(&connection) {
                return None;
            }
            let mut briefing = slot.rules.briefing_for_hook(connection, event, &self.root);
            let messages = slot.add_users_messages(found.agent, call, &mut briefing);
            slot.announce_other_messages(found, &mut briefing);
            if briefing.text.is_empty() {
                return None;
            }
            let printing = Printing {
                origin: caller.origin,
                given: briefing.given,
                messages,
            };
            slot.printing.insert(connection, printing);
            Some(briefing.text.trim_start().to_owned())
        })?;
        spawn_local(
            self.clone()
                .unless_printed(found.clone(), caller.origin, call),
        );
        Some(text)
    }

    async fn unless_printed(self: Rc<Self>, found: FoundSession, origin: u64, call: CallId) {
        tokio::time::sleep(PRINT_TIMEOUT).await;
        let is_lost = self.with_slot(&found.slot, |slot| {
            slot.end_printing(&found, origin).is_some()
        });
        if is_lost {
            self.change_slot(&found.slot, |slot| {
                if let Some(open) = slot.open_conversation() {
                    open.mailbox
                        .take_back(found.agent, |handed_to, _| handed_to == call);
                }
            });
        }
    }

    fn printed(self: &Rc<Self>, found: &FoundSession, origin: u64) {
        let printing = self.with_slot(&found.slot, |slot| slot.end_printing(found, origin));
        let Some(Printing {
            given, messages, ..
        }) = printing
        else {
            return;
        };
        if let Some(receipt) = messages {
            self.settle_for(
                found.agent,
                found.connection,
                &receipt,
                DeliveryOutcome::Written,
            );
        }
        self.note_given(&found.slot, found.connection, given);
    }
}

impl OpenSlot {
    fn end_printing(&mut self, found: &FoundSession, origin: u64) -> Option<Printing> {
        let is_its_own = self.printing.get(&found.connection)?.origin == origin;
        is_its_own.then(|| self.printing.remove(&found.connection))?
    }

    /// Adds as many of the user's messages as there is room for, and hands them to `call`.
    fn add_users_messages(
        &mut self,
        agent: Agent,
        call: CallId,
        briefing: &mut Briefing,
    ) -> Option<Receipt> {
        let conversation = self.open_conversation()?;
        let mut positions = Vec::new();
        for position in conversation
            .mailbox
            .available_of_kind(agent, Kind::FromUser)
        {
            let Ok(message) = conversation.message(position) else {
                break;
            };
            let text = format!(
                "\n\nkah: a message from the user:\n{}",
                quoted(&message.content)
            );
            let fits = briefing.text.len() + text.len() + FRAME_BYTES <= HOOK_TEXT_BYTES;
            if !fits || !message.attachments.is_empty() {
                break;
            }
            briefing.text += text.trim_end();
            positions.push(position);
        }
        conversation.mailbox.hand_out(agent, &positions, call);
        conversation.receipt(positions)
    }

    /// A line for those that are left. What an agent wrote stays out, because a hook's text has more authority.
    fn announce_other_messages(&mut self, found: &FoundSession, briefing: &mut Briefing) {
        let session = self.rules.session(found.connection);
        let announced = session.map_or(0, |session| session.announced);
        let Some(conversation) = self.open_conversation() else {
            return;
        };
        let Some(newest) = conversation.mailbox.newest_speech(found.agent) else {
            return;
        };
        if newest.turn != announced
            && let Ok(Message { sender, .. }) = conversation.message(newest)
        {
            briefing.text += &format!(
                "\n\nkah: `{sender}` has sent you a message. Read it with check_messages."
            );
            briefing.given.announced = Some(newest.turn);
        }
    }
}
