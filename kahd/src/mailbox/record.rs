//! The lines of a conversation's log.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use kah_proto::{Agent, Attachment, AttachmentKind, Message, Party};
use serde::{Deserialize, Serialize};

pub const LOG_FORMAT: u32 = 1;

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
    /// A cancellation crossed the result. Each place is a turn and its offset.
    Unread {
        by: Agent,
        places: Vec<(u64, u64)>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub format: u32,
    pub slot: String,
    pub conversation: u32,
    pub last_turn: u64,
    pub unread: BTreeMap<Agent, Vec<(u64, u64)>>,
    pub last_speech: [u64; 2],
    pub handover: Option<String>,
    pub requests: VecDeque<(u64, VecDeque<(u64, String)>)>,
}

/// A client's origin, and the number of its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestId(pub u64, pub u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{}", self.0, self.1)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredMessage {
    pub turn: u64,
    pub id: String,
    pub sender: Party,
    pub to: Vec<Agent>,
    pub timestamp: String,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<StoredAttachment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestId>,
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
