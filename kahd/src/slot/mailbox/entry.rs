//! The lines of a conversation's log.

use std::collections::BTreeMap;
use std::sync::Arc;

use kah_proto::{Agent, Attachment, AttachmentKind, Message, Party};
use serde::{Deserialize, Serialize};

use super::{Repeats, RequestId};

pub const LOG_FORMAT: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    /// The first line, and one now and then, so that opening a log reads only its end.
    Checkpoint(Checkpoint),
    Message(Arc<StoredMessage>),
    Read {
        by: Agent,
        turns: Vec<u64>,
    },
    /// A cancellation crossed the result. Each position is a turn and its offset.
    Unread {
        by: Agent,
        #[serde(rename = "places")]
        positions: Vec<(u64, u64)>,
        #[serde(default)]
        kinds: BTreeMap<u64, Kind>,
    },
}

/// What sets a message apart from one that an agent wrote.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Handover,
    FromUser,
}

/// See [`Mailbox`](super::Mailbox) for the fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub format: u32,
    pub slot: String,
    pub conversation: u32,
    pub last_turn: u64,
    pub unread: BTreeMap<Agent, Vec<(u64, u64)>>,
    pub kinds: BTreeMap<u64, Kind>,
    pub handover: Option<String>,
    pub requests: Repeats,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredMessage {
    pub turn: u64,
    pub id: String,
    pub sender: Party,
    pub to: Vec<Party>,
    pub timestamp: String,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<StoredAttachment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestId>,
    /// For a message from kah about a task: the key that keeps it from being sent twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handover: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredAttachment {
    pub kind: AttachmentKind,
    pub path: String,
    pub char_count: u64,
}

impl StoredMessage {
    pub fn kind(&self) -> Option<Kind> {
        if self.handover.is_some() {
            return Some(Kind::Handover);
        }
        (self.sender == Party::User).then_some(Kind::FromUser)
    }

    /// Roughly its size in memory.
    pub fn weight(&self) -> usize {
        self.content.len() + 256 * (1 + self.attachments.len())
    }

    pub fn to_wire(&self) -> Message {
        let attachment = |stored: &StoredAttachment| Attachment {
            kind: stored.kind,
            path: stored.path.clone(),
            required: true,
            char_count: stored.char_count,
        };
        Message {
            id: self.id.clone(),
            sender: self.sender,
            content: self.content.clone(),
            attachments: self.attachments.iter().map(attachment).collect(),
            turn: self.turn,
            timestamp: self.timestamp.clone(),
        }
    }
}

/// A message before it has a turn in the conversation.
#[derive(Clone, Debug)]
pub struct Outgoing {
    pub id: String,
    pub sender: Party,
    pub to: Vec<Party>,
    pub content: String,
    pub attachments: Vec<StoredAttachment>,
    pub request: Option<RequestId>,
    pub handover: Option<String>,
}

impl Outgoing {
    pub fn new(id: String, sender: Party, to: Vec<Party>, content: String) -> Self {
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
        StoredMessage {
            turn,
            id: self.id,
            sender: self.sender,
            to: self.to,
            timestamp,
            content: self.content,
            attachments: self.attachments,
            request: self.request,
            handover: self.handover,
        }
    }
}
