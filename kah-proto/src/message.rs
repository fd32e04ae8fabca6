use bincode::{Decode, Encode};
use serde::Serialize;

use crate::Agent;

named_enum! {
    /// Whoever speaks or acts.
    Party { Claude = "claude", Codex = "codex", User = "user", Harness = "harness" }
}

impl From<Agent> for Party {
    fn from(agent: Agent) -> Self {
        match agent {
            Agent::Claude => Self::Claude,
            Agent::Codex => Self::Codex,
        }
    }
}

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
    pub places: Vec<LogPosition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum DeliveryOutcome {
    /// Received and not yet written out.
    Held,
    /// Written out: the messages are read.
    Written,
    /// The client cancelled, before or after the result was written: the messages are unread.
    Returned,
}

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Delivery {
    pub messages: Vec<Message>,
    pub has_more: bool,
    pub receipt: Option<Receipt>,
}

named_enum! {
    PeerState { Waiting = "waiting", BeingWoken = "being woken", Busy = "busy", NotConnected = "not connected" }
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct Sent {
    pub sent: bool,
    pub message_id: String,
    pub trigger_sent: bool,
    pub peer: PeerState,
}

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
    pub to: Vec<Agent>,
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
