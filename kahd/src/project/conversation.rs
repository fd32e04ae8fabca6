//! A slot's conversation: its mailbox, its log, and the calls that wait on them.

use std::collections::VecDeque;
use std::rc::Rc;

use kah_proto::limits::UNREAD_MESSAGES;
use kah_proto::{
    Agent, Code, Cursor, Delivery, DeliveryOutcome, HistoryPage, HistoryStart, LoggedMessage,
    MESSAGE_BUDGET, Party, Receipt, Refusal, Result,
};
use tokio::task::AbortHandle;

use super::{Answer, Caller};
use crate::mailbox::{CallId, LogEntry, Mailbox, Outgoing, RequestId};
use crate::store::{Log, Store};

const HISTORY_PAGE_BYTES: usize = 512 * 1024;

pub struct Conversation {
    pub mailbox: Mailbox,
    /// A slot has no log until something is said in it.
    log: Option<Log>,
    /// Sends that will share the next sync.
    pub staged: Vec<(Outgoing, Answer)>,
    pub waits: VecDeque<Wait>,
    pub sync_scheduled: bool,
}

pub struct Wait {
    pub agent: Agent,
    pub max_messages: usize,
    pub answer: Answer,
    pub timeout: AbortHandle,
}

impl Conversation {
    pub fn open(store: &Store, slot: &str) -> Result<Self> {
        let (log, mailbox) = store.open_log(slot)?.unzip();
        Ok(Self::new(
            mailbox.unwrap_or_else(|| Mailbox::new(slot)),
            log,
        ))
    }

    /// Starts the conversation that follows a log too damaged to open.
    pub fn after_damage(store: &Store, slot: &str, request: RequestId) -> Result<Self> {
        let mut mailbox = Mailbox::new(slot);
        mailbox.conversation = store.conversation_number(slot)?.unwrap_or(0);
        let mut conversation = Self::new(mailbox, None);
        conversation.reset(store, request).map(|()| conversation)
    }

    fn new(mailbox: Mailbox, log: Option<Log>) -> Self {
        Self {
            mailbox,
            log,
            staged: Vec::new(),
            waits: VecDeque::new(),
            sync_scheduled: false,
        }
    }

    pub fn reset(&mut self, store: &Store, request: RequestId) -> Result<()> {
        if self.mailbox.effect_of(request).is_none() {
            self.sync();
            let next = self.mailbox.successor(request);
            self.log = Some(store.create_log(&next)?);
            self.mailbox = next;
        }
        Ok(())
    }

    /// Goes on with what is on disk now, if the log was replaced, removed or cut under the daemon.
    fn follow_file(&mut self, store: &Store) -> Result<()> {
        if self.log.as_ref().is_none_or(|log| log.is_in_place(store)) {
            return Ok(());
        }
        tracing::warn!(
            slot = self.mailbox.slot,
            "the log is not the one that was open"
        );
        let found = store.open_log(&self.mailbox.slot)?;
        // An archived conversation does not come back.
        let (log, mailbox) = found
            .filter(|(_, found)| found.conversation >= self.mailbox.conversation)
            .unzip();
        let mut mailbox = mailbox.unwrap_or_else(|| Mailbox::new(&self.mailbox.slot));
        mailbox.go_on_from(&self.mailbox);
        self.mailbox = mailbox;
        self.log = log;
        Ok(())
    }

    /// A hand-over always has room.
    pub fn check_room(&self, outgoing: &Outgoing) -> Result<()> {
        let waiting = |agent| {
            self.staged
                .iter()
                .filter(|(staged, _)| staged.to.contains(&agent))
                .count()
        };
        let full = outgoing
            .to
            .iter()
            .find(|&&agent| self.mailbox.unread_count(agent) + waiting(agent) >= UNREAD_MESSAGES);
        match full {
            Some(agent) if outgoing.sender != Party::Harness => Err(Refusal::new(
                Code::TooLarge,
                format!(
                    "{}'s inbox is at the limit of 100,000 unread messages.",
                    agent.title()
                ),
                "Let it read them, or call `reset_session`.",
            )),
            _ => Ok(()),
        }
    }

    /// Writes `messages` with one sync. Only then can anyone read them.
    pub fn post(&mut self, store: &Store, messages: Vec<Outgoing>) -> Result<()> {
        self.follow_file(store)?;
        let timestamp = format!("{:.3}", jiff::Timestamp::now());
        let turns = self.mailbox.last_turn() + 1..;
        let record = |(turn, message): (u64, Outgoing)| {
            LogEntry::Message(message.at(turn, timestamp.clone()).into())
        };
        let records = turns.zip(messages).map(record).collect();
        let log = match self.log.take() {
            Some(log) => log,
            None => store.create_log(&self.mailbox)?,
        };
        let log = self.log.insert(log);
        log.append(&mut self.mailbox, records, true)?;
        if log.is_in_place(store) {
            return Ok(());
        }
        self.follow_file(store)?;
        let message = "The conversation's log was replaced while the message was written, so it may not be there.";
        Err(Refusal::new(Code::Io, message, "Send it again."))
    }

    /// Marks messages as read and posts the reply to them, in one write. Returns false if any has been taken since.
    pub fn answer(
        &mut self,
        store: &Store,
        agent: Agent,
        answered: &Receipt,
        reply: Option<Outgoing>,
    ) -> Result<bool> {
        self.follow_file(store)?;
        let are_still_there = answered.conversation == self.mailbox.conversation
            && self
                .mailbox
                .available(agent)
                .take(answered.places.len())
                .eq(answered.places.iter().copied());
        reply.iter().try_for_each(|reply| self.check_room(reply))?;
        let Some(log) = self.log.as_mut().filter(|_| are_still_there) else {
            return Ok(false);
        };
        let (turn, now) = (
            self.mailbox.last_turn() + 1,
            format!("{:.3}", jiff::Timestamp::now()),
        );
        let mut records =
            Vec::from_iter(reply.map(|reply| LogEntry::Message(reply.at(turn, now).into())));
        records.push(LogEntry::Read {
            by: agent,
            turns: answered.places.iter().map(|place| place.turn).collect(),
        });
        log.append(&mut self.mailbox, records, true).map(|()| true)
    }

    /// Hands `holder` as many of the oldest unread messages as fit in one result.
    pub fn hand_out(
        &mut self,
        agent: Agent,
        holder: CallId,
        max_messages: usize,
    ) -> Result<Delivery> {
        let Some(log) = &mut self.log else {
            return Ok(Delivery::default());
        };
        let (mut delivery, mut places, mut bytes) = (Delivery::default(), Vec::new(), 0);
        for place in self.mailbox.available(agent) {
            delivery.has_more = places.len() == max_messages;
            if delivery.has_more {
                break;
            }
            let message = match self.mailbox.recent(place.turn) {
                Some(recent) => recent.to_wire(),
                None => log.message(place)?.to_wire(),
            };
            bytes += message.result_bytes();
            delivery.has_more = bytes > MESSAGE_BUDGET && !places.is_empty();
            if delivery.has_more {
                break;
            }
            delivery.messages.push(message);
            places.push(place);
        }
        self.mailbox.hand_out(agent, &places, holder);
        let Mailbox {
            slot, conversation, ..
        } = &self.mailbox;
        delivery.receipt = (!places.is_empty()).then(|| Receipt {
            slot: slot.clone(),
            conversation: *conversation,
            places,
        });
        Ok(delivery)
    }

    /// Ends every wait that has something to return, oldest first, and returns whose they were.
    pub fn serve_waits(&mut self) -> Vec<Rc<Caller>> {
        let ready = |me: &Self| {
            me.waits
                .iter()
                .position(|wait| me.mailbox.available(wait.agent).next().is_some())
        };
        let mut served = Vec::new();
        while let Some(wait) = ready(self).and_then(|index| self.waits.remove(index)) {
            let delivery = self.hand_out(wait.agent, wait.answer.holder(), wait.max_messages);
            served.push(wait.answer.caller.clone());
            wait.answer.give(delivery);
            wait.timeout.abort();
        }
        served
    }

    /// Ends the chosen waits with nothing.
    pub fn end_waits(&mut self, chosen: impl Fn(&Answer) -> bool) {
        while let Some(wait) = self
            .waits
            .iter()
            .position(|w| chosen(&w.answer))
            .and_then(|i| self.waits.remove(i))
        {
            wait.answer.give(Ok(Delivery::default()));
            wait.timeout.abort();
        }
    }

    pub fn is_waiting(&self, agent: Agent) -> bool {
        self.waits.iter().any(|wait| wait.agent == agent)
    }

    /// A shim may repeat itself after a reconnect, so only what is news is written.
    pub fn settle(
        &mut self,
        store: &Store,
        agent: Agent,
        connection: u64,
        receipt: &Receipt,
        outcome: DeliveryOutcome,
    ) -> Result<()> {
        self.follow_file(store)?;
        let Some(log) = self
            .log
            .as_mut()
            .filter(|_| receipt.conversation == self.mailbox.conversation)
        else {
            return Ok(());
        };
        let (unread, read): (Vec<kah_proto::LogPosition>, Vec<_>) = receipt
            .places
            .iter()
            .partition(|place| self.mailbox.is_unread(agent, place.turn));
        match outcome {
            DeliveryOutcome::Held => self.mailbox.hand_out(agent, &unread, (connection, 0)),
            DeliveryOutcome::Written if !unread.is_empty() => {
                let turns = unread.iter().map(|place| place.turn).collect();
                log.append(
                    &mut self.mailbox,
                    vec![LogEntry::Read { by: agent, turns }],
                    false,
                )?;
            }
            DeliveryOutcome::Written => {}
            DeliveryOutcome::Returned => {
                self.mailbox.take_back(agent, |(holder, _), turn| {
                    holder == connection && unread.iter().any(|place| place.turn == turn)
                });
                let is_theirs = |place: &_| {
                    log.message(*place)
                        .is_ok_and(|message| message.to.contains(&agent))
                };
                let places: Vec<_> = read
                    .into_iter()
                    .filter(is_theirs)
                    .map(|p| (p.turn, p.offset))
                    .collect();
                if !places.is_empty() {
                    log.append(
                        &mut self.mailbox,
                        vec![LogEntry::Unread { by: agent, places }],
                        true,
                    )?;
                }
            }
        }
        Ok(())
    }

    pub fn sync(&mut self) {
        self.sync_scheduled = false;
        if let Some(Err(error)) = self.log.as_mut().map(Log::sync) {
            tracing::warn!(slot = self.mailbox.slot, %error, "cannot sync read marks");
        }
    }

    pub fn history(&mut self, start: HistoryStart) -> Result<HistoryPage> {
        let conversation = self.mailbox.conversation;
        let next = Cursor {
            conversation,
            offset: 0,
        };
        let mut page = HistoryPage {
            slot: self.mailbox.slot.clone(),
            messages: Vec::new(),
            next,
            has_more: false,
        };
        let Some(log) = &mut self.log else {
            return Ok(page);
        };
        let offset = match start {
            HistoryStart::Last(count) => log.start_of_last(count as usize)?,
            HistoryStart::After(cursor) if cursor.conversation == conversation => cursor.offset,
            _ => 0,
        };
        let mut bytes = 0;
        page.next.offset = log.read_from(offset, |record, _| {
            if let LogEntry::Message(stored) = record {
                bytes += stored.weight();
                let unread_by = stored
                    .to
                    .iter()
                    .copied()
                    .filter(|&to| self.mailbox.is_unread(to, stored.turn))
                    .collect();
                page.messages.push(LoggedMessage {
                    message: stored.to_wire(),
                    to: stored.to.clone(),
                    unread_by,
                });
            }
            bytes < HISTORY_PAGE_BYTES
        })?;
        page.has_more = page.next.offset < log.length();
        Ok(page)
    }
}
