//! One conversation in memory: who has not read what, and which call has been handed it.
//!
//! The state is what the log's entries add up to, and a checkpoint is that state written down.

mod entry;
mod repeats;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use kah_proto::{Agent, LogPosition};

pub use entry::{
    Checkpoint, Kind, LOG_FORMAT, LogEntry, Outgoing, StoredAttachment, StoredMessage,
};
use repeats::Repeats;
pub use repeats::RequestId;

/// Messages are read from memory while they are among the newest of about this many bytes.
const RECENT_BYTES: usize = 64 * 1024;

/// One call of one connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallId {
    pub connection: u64,
    pub number: u64,
}

#[derive(Debug, Default)]
pub struct Mailbox {
    pub slot: String,
    pub conversation: u32,
    last_turn: u64,
    /// For each agent, by turn.
    unread: BTreeMap<Agent, BTreeMap<u64, Unread>>,
    /// By turn, for the unread messages that no agent wrote.
    kinds: BTreeMap<u64, Kind>,
    /// The key of the newest hand-over.
    handover: Option<String>,
    repeats: Repeats,
    recent: VecDeque<Arc<StoredMessage>>,
    recent_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
struct Unread {
    /// Where the message is in the log.
    offset: u64,
    /// The call that was handed it, until the shim says what became of it.
    handed_to: Option<CallId>,
}

impl Mailbox {
    pub fn new(slot: &str) -> Self {
        Self {
            slot: slot.into(),
            conversation: 1,
            ..Self::default()
        }
    }

    /// The empty conversation that follows this one. It still recognises repeated calls, `reset` among them.
    pub fn successor(&self, reset: RequestId) -> Self {
        let mut next = Self::new(&self.slot);
        next.conversation = self.conversation + 1;
        next.repeats = self.repeats.clone();
        next.repeats.remember(reset, String::new());
        next
    }

    /// For a mailbox that takes the place of `lost`. Shims still hold its turns, so none of them is given out again.
    pub fn go_on_from(&mut self, lost: &Self) {
        self.conversation = self.conversation.max(lost.conversation);
        self.last_turn = self.last_turn.max(lost.last_turn);
    }

    /// Takes in the entry that stands at `offset` in the log.
    pub fn apply(&mut self, entry: LogEntry, offset: u64) {
        match entry {
            LogEntry::Checkpoint(checkpoint) => self.restore(checkpoint),
            LogEntry::Message(message) => self.add(message, offset),
            LogEntry::Read { by, turns } => self.mark_read(by, &turns),
            LogEntry::Unread {
                by,
                positions,
                kinds,
            } => {
                self.mark_unread(by, &positions);
                self.kinds.extend(kinds);
            }
        }
    }

    fn mark_read(&mut self, agent: Agent, turns: &[u64]) {
        let unread = self.unread.entry(agent).or_default();
        for turn in turns {
            unread.remove(turn);
        }
        if unread.is_empty() {
            self.unread.remove(&agent);
        }
        for turn in turns {
            if !self.unread.values().any(|unread| unread.contains_key(turn)) {
                self.kinds.remove(turn);
            }
        }
    }

    fn add(&mut self, message: Arc<StoredMessage>, offset: u64) {
        self.last_turn = message.turn;
        for agent in message.to.iter().filter_map(|party| party.agent()) {
            self.mark_unread(agent, &[(message.turn, offset)]);
            if let Some(kind) = message.kind() {
                self.kinds.insert(message.turn, kind);
            }
        }
        if message.handover.is_some() {
            self.handover = message.handover.clone();
        }
        if let Some(request) = message.request {
            self.repeats.remember(request, message.id.clone());
        }
        self.recent_bytes += message.weight();
        self.recent.push_back(message);
        while self.recent_bytes > RECENT_BYTES
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= oldest.weight();
        }
    }

    /// Each position is a turn and its offset.
    fn mark_unread(&mut self, agent: Agent, positions: &[(u64, u64)]) {
        for &(turn, offset) in positions {
            let handed_to = None;
            let unread = self.unread.entry(agent).or_default();
            unread.insert(turn, Unread { offset, handed_to });
        }
    }

    fn restore(&mut self, checkpoint: Checkpoint) {
        *self = Self {
            slot: checkpoint.slot,
            conversation: checkpoint.conversation,
            last_turn: checkpoint.last_turn,
            kinds: checkpoint.kinds,
            handover: checkpoint.handover,
            repeats: checkpoint.requests,
            ..Self::default()
        };
        for (agent, positions) in checkpoint.unread {
            self.mark_unread(agent, &positions);
        }
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let mut unread = BTreeMap::new();
        for (&agent, messages) in &self.unread {
            let positions = messages.iter().map(|(&turn, at)| (turn, at.offset));
            unread.insert(agent, positions.collect());
        }
        Checkpoint {
            format: LOG_FORMAT,
            slot: self.slot.clone(),
            conversation: self.conversation,
            last_turn: self.last_turn,
            unread,
            kinds: self.kinds.clone(),
            handover: self.handover.clone(),
            requests: self.repeats.clone(),
        }
    }

    /// The id of the message that this request has already made.
    pub fn effect_of(&self, request: RequestId) -> Option<&str> {
        self.repeats.effect_of(request)
    }

    pub fn last_turn(&self) -> u64 {
        self.last_turn
    }

    pub fn has_handover(&self, key: &str) -> bool {
        self.handover.as_deref() == Some(key)
    }

    /// Every agent that has an unread message.
    pub fn recipients(&self) -> impl Iterator<Item = Agent> {
        self.unread.keys().copied()
    }

    fn unread_message(&self, agent: Agent, turn: u64) -> Option<&Unread> {
        self.unread.get(&agent)?.get(&turn)
    }

    /// A hand-over alone is no reason to wake an agent that has already looked at its task.
    pub fn has_unread_speech(&self, agent: Agent) -> bool {
        self.newest_speech(agent).is_some()
    }

    /// The newest available message that is no hand-over.
    pub fn newest_speech(&self, agent: Agent) -> Option<LogPosition> {
        let is_speech = |at: &LogPosition| self.kinds.get(&at.turn) != Some(&Kind::Handover);
        self.available(agent).rfind(is_speech)
    }

    /// The available messages of one kind, oldest first.
    pub fn available_of_kind(&self, agent: Agent, wanted: Kind) -> Vec<LogPosition> {
        let mut positions = Vec::new();
        for (&turn, &kind) in &self.kinds {
            if kind == wanted
                && let Some(unread) = self.unread_message(agent, turn)
                && unread.handed_to.is_none()
            {
                let offset = unread.offset;
                positions.push(LogPosition { turn, offset });
            }
        }
        positions
    }

    pub fn unread_count(&self, agent: Agent) -> usize {
        self.unread.get(&agent).map_or(0, BTreeMap::len)
    }

    pub fn is_unread(&self, agent: Agent, turn: u64) -> bool {
        self.unread_message(agent, turn).is_some()
    }

    /// Unread messages that no call has been handed, oldest first.
    pub fn available(&self, agent: Agent) -> impl DoubleEndedIterator<Item = LogPosition> {
        let unread = self.unread.get(&agent).into_iter().flatten();
        let free = unread.filter(|(_, unread)| unread.handed_to.is_none());
        free.map(|(&turn, unread)| LogPosition {
            turn,
            offset: unread.offset,
        })
    }

    /// The message of that turn, if it is still in memory.
    pub fn recent(&self, turn: u64) -> Option<&Arc<StoredMessage>> {
        let found = self.recent.binary_search_by_key(&turn, |m| m.turn);
        self.recent.get(found.ok()?)
    }

    pub fn hand_out(&mut self, agent: Agent, positions: &[LogPosition], call: CallId) {
        let Some(messages) = self.unread.get_mut(&agent) else {
            return;
        };
        for position in positions {
            if let Some(unread) = messages.get_mut(&position.turn) {
                unread.handed_to = Some(call);
            }
        }
    }

    /// Makes handed-out messages available again. `chosen` gets the call and the turn of each.
    pub fn take_back(&mut self, agent: Agent, chosen: impl Fn(CallId, u64) -> bool) {
        for (&turn, unread) in self.unread.get_mut(&agent).into_iter().flatten() {
            unread.handed_to.take_if(|call| chosen(*call, turn));
        }
    }
}

#[cfg(test)]
mod tests {
    use kah_proto::Party;

    use super::*;

    const READER: Agent = Agent::named("reader");

    fn post(mailbox: &mut Mailbox, request: RequestId) {
        let turn = mailbox.last_turn() + 1;
        let id = format!("m{turn}");
        let mut outgoing = Outgoing::new(id, Party::User, vec![READER.into()], "x".repeat(1000));
        outgoing.request = Some(request);
        let message = outgoing.at(turn, String::new());
        mailbox.apply(LogEntry::Message(message.into()), turn * 10);
    }

    fn turns(mailbox: &Mailbox) -> Vec<u64> {
        mailbox.available(READER).map(|at| at.turn).collect()
    }

    #[test]
    fn a_message_that_was_handed_out_is_offered_to_nobody_until_it_comes_back() {
        let call = |number| CallId {
            connection: 7,
            number,
        };
        let mut mailbox = Mailbox::new("s");
        for number in 1..=3 {
            post(&mut mailbox, RequestId(1, number));
        }
        let first_two: Vec<_> = mailbox.available(READER).take(2).collect();
        mailbox.hand_out(READER, &first_two, call(1));
        assert_eq!(turns(&mailbox), [3]);
        mailbox.take_back(READER, |handed_to, _| handed_to == call(2));
        assert_eq!(turns(&mailbox), [3]);
        let read = LogEntry::Read {
            by: READER,
            turns: vec![1],
        };
        mailbox.apply(read, 0);
        mailbox.take_back(READER, |handed_to, _| handed_to == call(1));
        assert_eq!(turns(&mailbox), [2, 3]);
    }

    #[test]
    fn a_checkpoint_keeps_what_is_unread_and_recognises_repeats_in_bounded_memory() {
        let mut mailbox = Mailbox::new("s");
        post(&mut mailbox, RequestId(1, 1));
        for number in 1..=500 {
            post(&mut mailbox, RequestId(2, number));
        }
        assert!(mailbox.recent(1).is_none() && mailbox.recent(501).is_some());

        let mut reopened = Mailbox::default();
        reopened.apply(LogEntry::Checkpoint(mailbox.checkpoint()), 0);
        assert_eq!(turns(&reopened), turns(&mailbox));
        assert_eq!(reopened.effect_of(RequestId(1, 1)), Some("m1"));
        assert_eq!(reopened.effect_of(RequestId(2, 500)), Some("m501"));
        assert_eq!(reopened.effect_of(RequestId(2, 501)), None);
        let next = reopened.successor(RequestId(3, 1));
        assert_eq!(next.effect_of(RequestId(1, 1)), Some("m1"));
    }
}
