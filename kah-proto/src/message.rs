//! Messages between the agents and the user, and how they are handed out.

use bincode::{Decode, Encode};
use serde::Serialize;

use crate::{Agent, Party};

named_enum! {
    AttachmentKind { File = "file", OversizedMessage = "oversized-message" }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Attachment {
    pub kind: AttachmentKind,
    /// Relative to the project.
    pub path: String,
    pub required: bool,
    pub char_count: u64,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct Message {
    pub id: String,
    pub sender: Party,
    pub content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// The number of the message in its conversation, from 1.
    pub turn: u64,
    pub timestamp: String,
}

/// Where a message stands in its conversation's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct LogPosition {
    pub turn: u64,
    pub offset: u64,
}

/// Names the messages of one hand-out, so that the shim can say what became of them, also to a restarted daemon.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Receipt {
    pub slot: String,
    pub conversation: u32,
    pub positions: Vec<LogPosition>,
}

/// What became of the messages that a shim was handed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum DeliveryOutcome {
    /// Received and not yet written out.
    Held,
    /// Written out: the messages are read.
    Written,
    /// The client cancelled, before or after the result was written: the messages are unread.
    Returned,
}

/// The answer to a call that reads messages.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Delivery {
    pub messages: Vec<Message>,
    pub has_more: bool,
    pub receipt: Option<Receipt>,
}

named_enum! {
    /// How near a recipient is to reading a message, the nearest first.
    PeerState {
        Waiting = "waiting",
        BeingWoken = "being woken",
        /// The recipient is the user.
        Notified = "notified",
        Busy = "busy",
        NotConnected = "not connected",
    }
}

/// The answer to a send.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct Sent {
    pub sent: bool,
    pub message_id: String,
    pub to: Vec<Party>,
    pub trigger_sent: bool,
    /// Of several recipients, the one that is furthest from reading.
    pub peer: PeerState,
    /// Set if a recipient's name may be a slip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// Where to begin reading a conversation.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub enum HistoryStart {
    Beginning,
    Last(u32),
    After(Cursor),
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub struct Cursor {
    pub conversation: u32,
    pub offset: u64,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct LoggedMessage {
    #[serde(flatten)]
    pub message: Message,
    pub to: Vec<Party>,
    pub unread_by: Vec<Agent>,
}

/// One page of a conversation.
#[derive(Clone, Debug, Encode, Decode)]
pub struct HistoryPage {
    pub slot: String,
    pub messages: Vec<LoggedMessage>,
    pub next: Cursor,
    pub has_more: bool,
}

/// What one result may spend on messages, leaving room for the fields around them.
pub const MESSAGE_BUDGET: usize = crate::limits::RESULT_BYTES - 256;

impl Message {
    /// The bytes that this adds to a result, which lists the paths of attachments a second time.
    pub fn result_bytes(&self) -> usize {
        let paths: Vec<_> = self
            .attachments
            .iter()
            .map(|attachment| &attachment.path)
            .collect();
        serde_json::to_vec(&(self, paths)).map_or(usize::MAX, |json| json.len())
    }
}
