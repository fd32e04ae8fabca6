//! Presence and wake-ups.

use bincode::{Decode, Encode};
use serde::Serialize;

use crate::process::Process;
use crate::{Agent, Message, Refusal, Role, TaskView};

/// Every wake-up starts with this, which is how a hook tells one from a person's prompt.
pub const WAKE_PREFIX: &str = "[kah]";
/// What the user types where no wake-up gets through.
pub const SENTENCE_TO_TYPE: &str = "Call get_active_task and follow next_action.";

/// Some clients drop a repeated text, so each wake-up has a number. And some models act on what a tool returns only if
/// their prompt says so.
pub fn wake_text(number: u32) -> String {
    format!(
        "{WAKE_PREFIX} Call check_messages, then get_active_task, and follow next_action. ({number})"
    )
}

/// Whether an input box holds a wake-up and nothing else, wrapped or not.
pub fn is_wake_text(text: &str) -> bool {
    let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
    let text = without_spaces(text);
    let Some((_, end)) = text.rsplit_once('(') else {
        return false;
    };
    let number = end.trim_end_matches(')').parse();
    number.is_ok_and(|number| without_spaces(&wake_text(number)) == text)
}

named_enum! {
    /// In the order in which they are tried.
    Route { Client = "client", Keys = "keys" }
}

/// How a session can be reached. The daemon may have a bare environment, so paths and addresses come from here.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct WakeTargets {
    /// The name of the client's own route, if the shim has one.
    pub client_route: Option<String>,
    /// That route leaves the text where the client finds it seconds later, and needs the session's thread to be known.
    pub client_route_is_slow: bool,
    /// The shim can answer messages through MCP sampling.
    pub samples: bool,
    pub pane: Option<Pane>,
    pub desktop: Option<Desktop>,
    /// The client's own id for the session, where one process of it can have several.
    pub thread: Option<String>,
    /// The client's process serves several windows.
    pub shared_client: bool,
    /// The process that shows the session, for a client that starts a shim for each conversation.
    pub window: Option<Process>,
    /// That process has ended.
    pub window_has_closed: bool,
}

/// Where a session claims to be. Nothing is typed until the claim is proven.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Pane {
    pub program: String,
    /// The value of `TMUX`.
    pub server: String,
    pub id: String,
    /// The process that draws the agent's window.
    pub window: Process,
}

/// The program that shows a notification, and the variables that it needs.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Desktop {
    pub program: String,
    pub environment: Vec<(String, String)>,
}

/// Why a route did not deliver.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum WakeFailure {
    /// It may work in a moment, as when a draft is in the way.
    NotNow(String),
    Failed(String),
    WindowClosed,
}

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
    Prompt {
        is_wake_up: bool,
    },
    /// With the canonical paths that the tool would change.
    BeforeEdit(Vec<String>),
    BeforeBridgeTool,
    Working,
    Dialog,
    /// The turn has ended, with these words or this error.
    Stopped(String),
    /// It ended some other way, as by Esc.
    Idle,
    /// Only the model is news.
    Other,
}

/// Why a tool call is denied, if it is.
#[derive(Clone, Debug, Encode, Decode)]
pub struct EditDenial(pub Option<String>);

named_enum! {
    Presence {
        NotConnected = "not connected",
        /// No hook has reported on it yet.
        Connected = "connected",
        Idle = "idle",
        Busy = "busy",
        InDialog = "in a dialog",
        Waiting = "waiting for messages",
    }
}

named_enum! {
    WakeOutcome {
        Sending = "sending",
        Held = "held back",
        Sent = "sent",
        Answered = "answered",
        Failed = "failed",
        GivenUp = "given up",
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct LastWake {
    pub time: String,
    pub outcome: WakeOutcome,
    /// The route that it took, or what stood in its way.
    pub detail: String,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct AgentStatus {
    pub agent: Agent,
    /// In the active task, or else in the next one.
    pub roles: Vec<Role>,
    pub presence: Presence,
    pub model: Option<String>,
    pub unread: usize,
    pub bystanders: usize,
    pub wake_route: String,
    pub last_wake: Option<LastWake>,
    /// Set if the agent stopped on its turn without ending its step.
    pub last_words: Option<String>,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct SlotStatus {
    pub project: String,
    pub slot: String,
    pub task: Option<TaskView>,
    pub agents: Vec<AgentStatus>,
    /// Messages between the agents since the last step or human prompt.
    pub exchanges: u32,
    pub wake_ups_paused: bool,
    /// It is the user's turn, or the agent whose turn it is cannot go on without the user.
    pub needs_user: bool,
    /// Whose turn it is, and why nothing is happening if nothing is.
    pub summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Refusal>,
}

/// The agents that `kahctl wake` set out to wake.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Waking(pub Vec<Agent>);

/// Messages for a shim to answer in the background. They stay unread until it has.
#[derive(Clone, Debug, Encode, Decode)]
pub struct ToAnswer {
    /// Who gets the reply.
    pub peer: Agent,
    pub earlier: Vec<Message>,
    pub unread: Vec<Message>,
    /// The model that must write the reply.
    pub model: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_text_is_recognised() {
        let text = wake_text(7);
        assert!(is_wake_text(&text.replace("then ", "then\n  ")));
        assert!(!is_wake_text(&format!("draft{text}")));
        assert!(!is_wake_text(&format!("{text}x")));
    }
}
