//! What a client's hook reports, and what it is told to print.

use bincode::{Decode, Encode};

use crate::Agent;

/// What a client's hook has seen.
#[derive(Clone, Debug, Encode, Decode)]
pub struct HookReport {
    /// The hook's `--agent`. See [`ClientProfile::hook_agent`](crate::ClientProfile::hook_agent).
    pub agent: Agent,
    /// From a client whose sessions are known by their thread, and not by their process.
    pub thread: Option<String>,
    pub from_subagent: bool,
    pub model: Option<String>,
    pub event: HookEvent,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum HookEvent {
    /// The conversation was cleared, so the model knows nothing of its task.
    Cleared,
    /// It was shortened or exchanged for another, so the model may have lost what it was given.
    Forgot,
    Prompt(Prompt),
    /// With the canonical paths that the tool would change.
    BeforeEdit(Vec<String>),
    BeforeShell,
    BeforeBridgeTool,
    /// What the hook prints now is in the model's next request.
    AfterTool,
    Working,
    Dialog,
    /// The turn has ended, with these words or this error.
    Stopped(String),
    /// A request to the model has failed. The client may or may not try again.
    Failed(Outage),
    /// A request to the model has worked.
    Answered,
    /// The turn has ended some other way, as by Esc.
    Idle,
    /// The hook has printed the [`HookReply::context`] that it was just given.
    Printed,
    /// Only the model is news.
    Other,
}

/// Who or what started a turn.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Prompt {
    /// A person typed this.
    Typed(String),
    /// A person typed [`SENTENCE_TO_TYPE`](crate::SENTENCE_TO_TYPE).
    AsksForTask,
    WakeUp {
        is_for_turn: bool,
    },
    /// The client wrote it, as when a command in the background has ended.
    FromClient,
}

impl Prompt {
    pub fn is_from_person(&self) -> bool {
        matches!(self, Self::Typed(_) | Self::AsksForTask)
    }
}

/// Why a client cannot reach its model.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Outage {
    pub kind: OutageKind,
    /// The client's own words.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub enum OutageKind {
    UsageLimit {
        /// In seconds since 1970, where the client names a time.
        resets_at: Option<i64>,
        /// The client usually starts the turn again at that time.
        goes_on_by_itself: bool,
    },
    Login,
    Other,
}

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct HookReply {
    /// Why the tool call is denied, if it is.
    pub denial: Option<String>,
    /// For the model. It counts as given once the hook reports [`HookEvent::Printed`].
    pub context: Option<String>,
}
