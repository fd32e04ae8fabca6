//! A slot's mailbox together with its log. Each change is written to the log before the mailbox has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use kah_proto::{
    Agent, Code, Cursor, Delivery, DeliveryOutcome, HistoryPage, HistoryStart, LogPosition,
    LoggedMessage, MESSAGE_BUDGET, Message, Receipt, Refusal, Result,
};

use crate::slot::mailbox::{CallId, Kind, LogEntry, Mailbox, Outgoing, RequestId, StoredMessage};
use crate::store::{Log, Store};

const HISTORY_PAGE_BYTES: usize = 512 * 1024;

pub struct Conversation {
    pub mailbox: Mailbox,
    /// Read marks have been written, and a sync for them is on its way.
    pub is_sync_scheduled: bool,
    store: Arc<Store>,
    /// A slot has no log until something is said in it.
    log: Option<Log>,
}

impl Conversation {
    pub fn open(store: Arc<Store>, slot: &str) -> Result<Self> {
        let found = store.open_log(slot)?;
        let mut conversation = Self::empty(store, slot);
        if let Some((log, mailbox)) = found {
            conversation.log = Some(log);
            conversation.mailbox = mailbox;
        }
        Ok(conversation)
    }

    /// Starts the conversation that follows a log too damaged to open.
    pub fn after_damage(store: Arc<Store>, slot: &str, request: RequestId) -> Result<Self> {
        let damaged_number = store.conversation_number(slot)?.unwrap_or(0);
        let mut conversation = Self::empty(store, slot);
        conversation.mailbox.conversation = damaged_number;
        conversation.reset(request)?;
        Ok(conversation)
    }

    fn empty(store: Arc<Store>, slot: &str) -> Self {
        Self {
            mailbox: Mailbox::new(slot),
            is_sync_scheduled: false,
            store,
            log: None,
        }
    }

    /// Archives what has been said, and starts anew.
    pub fn reset(&mut self, request: RequestId) -> Result<()> {
        if self.mailbox.effect_of(request).is_none() {
            self.sync();
            let next = self.mailbox.successor(request);
            self.log = Some(self.store.create_log(&next)?);
            self.mailbox = next;
        }
        Ok(())
    }

    /// Whether anything has ever been said in the slot.
    pub fn has_begun(&self) -> bool {
        self.log.is_some() || self.mailbox.last_turn() > 0
    }

    fn is_log_in_place(&self) -> bool {
        let log = self.log.as_ref();
        log.is_none_or(|log| log.is_in_place(&self.store))
    }

    /// Goes on with what is on disk now, if the log was replaced, removed or cut under the daemon.
    fn follow_file(&mut self) -> Result<()> {
        if self.is_log_in_place() {
            return Ok(());
        }
        let slot = &self.mailbox.slot;
        tracing::warn!(slot, "the log is not the one that was open");
        let mut found = Self::open(self.store.clone(), slot)?;
        // An archived conversation does not come back.
        if found.mailbox.conversation < self.mailbox.conversation {
            found = Self::empty(self.store.clone(), slot);
        }
        found.mailbox.go_on_from(&self.mailbox);
        *self = found;
        Ok(())
    }

    /// Writes `messages` with one sync. Only then can anyone read them.
    pub fn post(&mut self, messages: Vec<Outgoing>) -> Result<()> {
        self.follow_file()?;
        self.append(self.entries_for(messages), true)?;
        if self.is_log_in_place() {
            return Ok(());
        }
        self.follow_file()?;
        Err(Refusal::new(
            Code::Io,
            "The conversation's log was replaced while the message was written, so it may not be there.",
            "Send it again.",
        ))
    }

    /// Gives each message its turn.
    fn entries_for(&self, messages: Vec<Outgoing>) -> Vec<LogEntry> {
        let timestamp = format!("{:.3}", jiff::Timestamp::now());
        let mut entries = Vec::with_capacity(messages.len());
        for (turn, message) in (self.mailbox.last_turn() + 1..).zip(messages) {
            let stored = message.at(turn, timestamp.clone());
            entries.push(LogEntry::Message(stored.into()));
        }
        entries
    }

    fn append(&mut self, entries: Vec<LogEntry>, durable: bool) -> Result<()> {
        let log = match &mut self.log {
            Some(log) => log,
            none => none.insert(self.store.create_log(&self.mailbox)?),
        };
        log.append(&mut self.mailbox, entries, durable)
    }

    /// Marks messages as read and posts the reply to them, in one write. Returns false if any has been taken since.
    pub fn answer(
        &mut self,
        agent: Agent,
        answered: &Receipt,
        reply: Option<Outgoing>,
    ) -> Result<bool> {
        self.follow_file()?;
        let positions = &answered.positions;
        let oldest: Vec<_> = self
            .mailbox
            .available(agent)
            .take(positions.len())
            .collect();
        if answered.conversation != self.mailbox.conversation || oldest != *positions {
            return Ok(false);
        }
        let mut entries = self.entries_for(Vec::from_iter(reply));
        entries.push(read_mark(agent, positions));
        self.append(entries, true)?;
        Ok(true)
    }

    /// As many of the oldest available messages as fit in one result. They stay available.
    pub fn peek(&mut self, agent: Agent, max_messages: usize) -> Result<Delivery> {
        let mut delivery = Delivery::default();
        let mut positions = Vec::new();
        let mut bytes = 0;
        let available: Vec<_> = self
            .mailbox
            .available(agent)
            .take(max_messages + 1)
            .collect();
        for position in available {
            if positions.len() == max_messages {
                delivery.has_more = true;
                break;
            }
            let message = self.message(position)?;
            bytes += message.result_bytes();
            if bytes > MESSAGE_BUDGET && !positions.is_empty() {
                delivery.has_more = true;
                break;
            }
            delivery.messages.push(message);
            positions.push(position);
        }
        delivery.receipt = self.receipt(positions);
        Ok(delivery)
    }

    /// `position` is one that the mailbox has given.
    pub fn message(&mut self, position: LogPosition) -> Result<Message> {
        if let Some(recent) = self.mailbox.recent(position.turn) {
            return Ok(recent.to_wire());
        }
        let log = self.log.as_mut().expect("an unread message is in a log");
        Ok(log.message(position)?.to_wire())
    }

    /// `None` for no messages.
    pub fn receipt(&self, positions: Vec<LogPosition>) -> Option<Receipt> {
        (!positions.is_empty()).then(|| Receipt {
            slot: self.mailbox.slot.clone(),
            conversation: self.mailbox.conversation,
            positions,
        })
    }

    /// For an agent that has looked at its task, and so knows all that they say.
    pub fn unread_handovers(&self, agent: Agent) -> Option<Receipt> {
        self.receipt(self.mailbox.available_of_kind(agent, Kind::Handover))
    }

    /// The same messages, which no other call gets until [`settle`](Self::settle) says what became of them.
    pub fn hand_out(
        &mut self,
        agent: Agent,
        call: CallId,
        max_messages: usize,
    ) -> Result<Delivery> {
        let delivery = self.peek(agent, max_messages)?;
        if let Some(receipt) = &delivery.receipt {
            self.mailbox.hand_out(agent, &receipt.positions, call);
        }
        Ok(delivery)
    }

    /// A shim may repeat itself after a reconnect, so only what is news is written.
    pub fn settle(
        &mut self,
        agent: Agent,
        connection: u64,
        receipt: &Receipt,
        outcome: DeliveryOutcome,
    ) -> Result<()> {
        self.follow_file()?;
        if self.log.is_none() || receipt.conversation != self.mailbox.conversation {
            return Ok(());
        }
        let is_unread = |position: &&LogPosition| self.mailbox.is_unread(agent, position.turn);
        let (unread, read): (Vec<_>, Vec<_>) = receipt.positions.iter().partition(is_unread);
        match outcome {
            DeliveryOutcome::Held => {
                // The call was made on an earlier connection.
                let number = 0;
                let call = CallId { connection, number };
                self.mailbox.hand_out(agent, &unread, call);
                Ok(())
            }
            DeliveryOutcome::Written if unread.is_empty() => Ok(()),
            // Losing a read mark only repeats a message, so it need not be synced at once.
            DeliveryOutcome::Written => self.append(vec![read_mark(agent, &unread)], false),
            DeliveryOutcome::Returned => {
                self.mailbox.take_back(agent, |call, turn| {
                    call.connection == connection && unread.iter().any(|at| at.turn == turn)
                });
                self.mark_unread(agent, read)
            }
        }
    }

    fn mark_unread(&mut self, agent: Agent, claimed: Vec<LogPosition>) -> Result<()> {
        let mut positions = Vec::new();
        let mut kinds = BTreeMap::new();
        for position in claimed {
            // The positions come from the shim, so each is checked against the log.
            if let Some(log) = &mut self.log
                && let Ok(message) = log.message(position)
                && message.to.contains(&agent.into())
            {
                positions.push((position.turn, position.offset));
                kinds.extend(message.kind().map(|kind| (position.turn, kind)));
            }
        }
        if positions.is_empty() {
            return Ok(());
        }
        let entry = LogEntry::Unread {
            by: agent,
            positions,
            kinds,
        };
        self.append(vec![entry], true)
    }

    pub fn sync(&mut self) {
        self.is_sync_scheduled = false;
        if let Some(log) = &mut self.log
            && let Err(error) = log.sync()
        {
            tracing::warn!(slot = self.mailbox.slot, %error, "cannot sync read marks");
        }
    }

    pub fn history(&mut self, start: HistoryStart) -> Result<HistoryPage> {
        let conversation = self.mailbox.conversation;
        let mut page = HistoryPage {
            slot: self.mailbox.slot.clone(),
            messages: Vec::new(),
            next: Cursor {
                conversation,
                offset: 0,
            },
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
        page.next.offset = log.read_from(offset, |entry, _| {
            if let LogEntry::Message(stored) = entry {
                bytes += stored.weight();
                page.messages.push(logged(&self.mailbox, &stored));
            }
            bytes < HISTORY_PAGE_BYTES
        })?;
        page.has_more = page.next.offset < log.length();
        Ok(page)
    }
}

fn read_mark(by: Agent, positions: &[LogPosition]) -> LogEntry {
    let turns = positions.iter().map(|position| position.turn).collect();
    LogEntry::Read { by, turns }
}

fn logged(mailbox: &Mailbox, stored: &StoredMessage) -> LoggedMessage {
    let mut unread_by: Vec<_> = stored.to.iter().filter_map(|to| to.agent()).collect();
    unread_by.retain(|&agent| mailbox.is_unread(agent, stored.turn));
    LoggedMessage {
        message: stored.to_wire(),
        to: stored.to.clone(),
        unread_by,
    }
}
