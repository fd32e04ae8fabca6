//! One conversation in memory: who has not read what, and which shim holds it. No I/O: the state is a fold over the
//! log's records, and a checkpoint is that state written down.

mod record;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use kah_proto::limits::SENDS_IN_FLIGHT;
use kah_proto::{Agent, LogPosition, Party};

pub use record::{Checkpoint, LOG_FORMAT, LogEntry, RequestId, StoredAttachment, StoredMessage};

/// Messages are read from memory while they are among the newest of about this many bytes.
const WINDOW_BYTES: usize = 64 * 1024;
/// Repeats are recognised for this many of the most recently active clients.
const REMEMBERED_ORIGINS: usize = 64;

/// A connection, and the number of its call.
pub type CallId = (u64, u64);

#[derive(Clone, Copy, Debug)]
struct Unread {
    offset: u64,
    /// Whom it was handed to, until the shim says what became of it.
    held_by: Option<CallId>,
}

#[derive(Debug, Default)]
pub struct Mailbox {
    pub slot: String,
    pub conversation: u32,
    last_turn: u64,
    inboxes: [BTreeMap<u64, Unread>; 2],
    /// For each agent, the turn of its newest message that is not a hand-over.
    last_speech: [u64; 2],
    /// The key of the newest hand-over.
    handover: Option<String>,
    /// Per origin, most recent last: call numbers and the ids of the messages that they made.
    requests: VecDeque<(u64, VecDeque<(u64, String)>)>,
    window: VecDeque<Arc<StoredMessage>>,
    window_bytes: usize,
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
        let mut next = Self {
            conversation: self.conversation + 1,
            requests: self.requests.clone(),
            ..Self::new(&self.slot)
        };
        next.remember(reset, String::new());
        next
    }

    /// For a mailbox that takes the place of `lost`. Shims still hold its turns, so none of them is given out again.
    pub fn go_on_from(&mut self, lost: &Self) {
        self.conversation = self.conversation.max(lost.conversation);
        self.last_turn = self.last_turn.max(lost.last_turn);
    }

    /// Takes in the record that stands at `offset` in the log.
    pub fn apply(&mut self, record: LogEntry, offset: u64) {
        match record {
            LogEntry::Checkpoint(checkpoint) => self.restore(checkpoint),
            LogEntry::Message(message) => {
                self.last_turn = message.turn;
                for &agent in &message.to {
                    self.inboxes[agent as usize].insert(
                        message.turn,
                        Unread {
                            offset,
                            held_by: None,
                        },
                    );
                }
                match &message.handover {
                    Some(key) => self.handover = Some(key.clone()),
                    None => message
                        .to
                        .iter()
                        .for_each(|&agent| self.last_speech[agent as usize] = message.turn),
                }
                if let Some(request) = message.request {
                    self.remember(request, message.id.clone());
                }
                self.window_bytes += message.weight();
                self.window.push_back(message);
                while self.window_bytes > WINDOW_BYTES {
                    self.window_bytes -=
                        self.window.pop_front().map_or(0, |oldest| oldest.weight());
                }
            }
            LogEntry::Read { by, turns } => {
                for turn in turns {
                    self.inboxes[by as usize].remove(&turn);
                }
            }
            LogEntry::Unread { by, places } => {
                for (turn, offset) in places {
                    self.inboxes[by as usize].insert(
                        turn,
                        Unread {
                            offset,
                            held_by: None,
                        },
                    );
                }
            }
        }
    }

    fn restore(&mut self, checkpoint: Checkpoint) {
        let Checkpoint {
            slot,
            conversation,
            last_turn,
            mut unread,
            last_speech,
            handover,
            requests,
            format: _,
        } = checkpoint;
        let mut inbox = |agent| {
            let places = unread.remove(&agent).unwrap_or_default();
            places
                .into_iter()
                .map(|(turn, offset)| {
                    (
                        turn,
                        Unread {
                            offset,
                            held_by: None,
                        },
                    )
                })
                .collect()
        };
        let inboxes = [inbox(Agent::Claude), inbox(Agent::Codex)];
        *self = Self {
            slot,
            conversation,
            last_turn,
            inboxes,
            last_speech,
            handover,
            requests,
            ..Self::default()
        };
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let places = |agent| {
            self.inbox(agent)
                .iter()
                .map(|(&turn, unread)| (turn, unread.offset))
                .collect()
        };
        Checkpoint {
            format: LOG_FORMAT,
            slot: self.slot.clone(),
            conversation: self.conversation,
            last_turn: self.last_turn,
            unread: Agent::ALL
                .iter()
                .map(|&agent| (agent, places(agent)))
                .collect(),
            last_speech: self.last_speech,
            handover: self.handover.clone(),
            requests: self.requests.clone(),
        }
    }

    fn remember(&mut self, RequestId(origin, number): RequestId, message_id: String) {
        let known = self
            .requests
            .iter()
            .rposition(|(known, _)| *known == origin);
        let mut calls = known
            .and_then(|index| self.requests.remove(index))
            .unwrap_or_default()
            .1;
        if calls.len() == SENDS_IN_FLIGHT {
            calls.pop_front();
        }
        calls.push_back((number, message_id));
        if self.requests.len() == REMEMBERED_ORIGINS {
            self.requests.pop_front();
        }
        self.requests.push_back((origin, calls));
    }

    /// The id of the message that this request already made.
    pub fn effect_of(&self, RequestId(origin, number): RequestId) -> Option<&str> {
        let (_, calls) = self.requests.iter().rfind(|(known, _)| *known == origin)?;
        calls
            .iter()
            .find(|(known, _)| *known == number)
            .map(|(_, id)| id.as_str())
    }

    fn inbox(&self, agent: Agent) -> &BTreeMap<u64, Unread> {
        &self.inboxes[agent as usize]
    }

    pub fn last_turn(&self) -> u64 {
        self.last_turn
    }

    pub fn has_handover(&self, key: &str) -> bool {
        self.handover.as_deref() == Some(key)
    }

    /// A hand-over alone is no reason to wake an agent that has already looked at its task.
    pub fn has_unread_speech(&self, agent: Agent) -> bool {
        self.inbox(agent)
            .get(&self.last_speech[agent as usize])
            .is_some_and(|unread| unread.held_by.is_none())
    }

    pub fn unread_count(&self, agent: Agent) -> usize {
        self.inbox(agent).len()
    }

    pub fn is_unread(&self, agent: Agent, turn: u64) -> bool {
        self.inbox(agent).contains_key(&turn)
    }

    /// Unread messages that no shim holds, oldest first.
    pub fn available(&self, agent: Agent) -> impl DoubleEndedIterator<Item = LogPosition> {
        let free = self
            .inbox(agent)
            .iter()
            .filter(|(_, unread)| unread.held_by.is_none());
        free.map(|(&turn, unread)| LogPosition {
            turn,
            offset: unread.offset,
        })
    }

    pub fn recent(&self, turn: u64) -> Option<&Arc<StoredMessage>> {
        self.window
            .binary_search_by_key(&turn, |message| message.turn)
            .ok()
            .map(|index| &self.window[index])
    }

    pub fn hand_out(&mut self, agent: Agent, places: &[LogPosition], holder: CallId) {
        for place in places {
            if let Some(unread) = self.inboxes[agent as usize].get_mut(&place.turn) {
                unread.held_by = Some(holder);
            }
        }
    }

    /// Makes available again the held messages whose holder and turn `chosen` accepts.
    pub fn take_back(&mut self, agent: Agent, chosen: impl Fn(CallId, u64) -> bool) {
        for (&turn, unread) in &mut self.inboxes[agent as usize] {
            unread.held_by.take_if(|holder| chosen(*holder, turn));
        }
    }
}

/// A message before it has a place in the conversation.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub id: String,
    pub sender: Party,
    pub to: Vec<Agent>,
    pub content: String,
    pub attachments: Vec<StoredAttachment>,
    pub request: Option<RequestId>,
    pub handover: Option<String>,
}

impl Outgoing {
    pub fn new(id: String, sender: Party, to: Vec<Agent>, content: String) -> Self {
        Self {
            id,
            sender,
            to,
            content,
            attachments: Vec::new(),
            request: None,
            handover: None,
        }
    }

    pub fn at(self, turn: u64, timestamp: String) -> StoredMessage {
        let Self {
            id,
            sender,
            to,
            content,
            attachments,
            request,
            handover,
        } = self;
        StoredMessage {
            turn,
            id,
            sender,
            to,
            timestamp,
            content,
            attachments,
            request,
            handover,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(mailbox: &mut Mailbox, request: RequestId) {
        let turn = mailbox.last_turn() + 1;
        let mut outgoing = Outgoing::new(
            format!("m{turn}"),
            Party::Claude,
            vec![Agent::Codex],
            "x".repeat(1000),
        );
        outgoing.request = Some(request);
        mailbox.apply(
            LogEntry::Message(outgoing.at(turn, String::new()).into()),
            turn * 10,
        );
    }

    fn turns(mailbox: &Mailbox) -> Vec<u64> {
        mailbox
            .available(Agent::Codex)
            .map(|place| place.turn)
            .collect()
    }

    #[test]
    fn a_held_message_is_offered_to_nobody_until_it_comes_back() {
        let mut mailbox = Mailbox::new("s");
        (1..=3).for_each(|number| post(&mut mailbox, RequestId(1, number)));
        let first_two: Vec<_> = mailbox.available(Agent::Codex).take(2).collect();
        mailbox.hand_out(Agent::Codex, &first_two, (7, 1));
        assert_eq!(turns(&mailbox), [3]);
        mailbox.take_back(Agent::Codex, |holder, _| holder == (7, 2));
        assert_eq!(turns(&mailbox), [3]);
        mailbox.apply(
            LogEntry::Read {
                by: Agent::Codex,
                turns: vec![1],
            },
            0,
        );
        mailbox.take_back(Agent::Codex, |holder, _| holder == (7, 1));
        assert_eq!(turns(&mailbox), [2, 3]);
    }

    #[test]
    fn a_checkpoint_keeps_what_is_unread_and_recognises_repeats_in_bounded_memory() {
        let mut mailbox = Mailbox::new("s");
        post(&mut mailbox, RequestId(1, 1));
        (1..=500).for_each(|number| post(&mut mailbox, RequestId(2, number)));
        assert!(mailbox.recent(1).is_none() && mailbox.recent(501).is_some());

        let mut reopened = Mailbox::default();
        reopened.apply(LogEntry::Checkpoint(mailbox.checkpoint()), 0);
        assert_eq!(turns(&reopened), turns(&mailbox));
        assert_eq!(reopened.effect_of(RequestId(1, 1)), Some("m1"));
        assert_eq!(reopened.effect_of(RequestId(2, 500)), Some("m501"));
        assert_eq!(reopened.effect_of(RequestId(2, 501)), None);
        assert_eq!(
            reopened
                .successor(RequestId(3, 1))
                .effect_of(RequestId(1, 1)),
            Some("m1")
        );
    }
}
