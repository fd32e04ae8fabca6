//! Presence and wake-ups.

use bincode::{Decode, Encode};
use serde::Serialize;

use crate::process::Process;
use crate::{Agent, Message, Refusal, Role, TaskView};

/// Every wake-up starts with this, which is how a hook tells one from a person's prompt.
pub const WAKE_PREFIX: &str = "[kah]";
/// What the user types where no wake-up gets through.
pub const SENTENCE_TO_TYPE: &str = "Call get_active_task and follow next_action.";

/// What a wake-up is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Turn(Role),
    Message,
}

/// Some clients drop a repeated text, so each wake-up has a number. And some models act on what a tool returns only if
/// their prompt says so.
pub fn wake_text(purpose: Purpose, number: u32) -> String {
    let request = match purpose {
        Purpose::Turn(role) => format!(
            "Your turn as {role}: follow next_action. If none came with this, call get_active_task."
        ),
        Purpose::Message => {
            "You have a message. If none came with this, call check_messages.".into()
        }
    };
    format!("{WAKE_PREFIX} {request} ({number})")
}

/// `None` unless `text` is a wake-up and nothing else, wrapped or not.
pub fn purpose_of(text: &str) -> Option<Purpose> {
    let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
    let text = without_spaces(text);
    let (_, end) = text.rsplit_once('(')?;
    let number = end.trim_end_matches(')').parse().ok()?;
    let turns = Role::ALL.iter().map(|&role| Purpose::Turn(role));
    let mut purposes = turns.chain([Purpose::Message]);
    purposes.find(|&purpose| without_spaces(&wake_text(purpose, number)) == text)
}

/// Whether an input box holds a wake-up and nothing else.
pub fn is_wake_text(text: &str) -> bool {
    purpose_of(text).is_some()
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
    /// The window has closed, and the client keeps the session running.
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

impl Presence {
    /// Whether it is in the middle of a turn.
    pub fn is_occupied(self) -> bool {
        matches!(self, Self::Busy | Self::InDialog)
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
    /// This and the summary are from the task's situation, if there is a task.
    pub needs_user: bool,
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
        let text = wake_text(Purpose::Turn(Role::Reviewer), 7);
        let wrapped = text.replace("came ", "came\n  ");
        assert_eq!(purpose_of(&wrapped), Some(Purpose::Turn(Role::Reviewer)));
        assert!(!is_wake_text(&format!("draft{text}")));
        assert!(!is_wake_text(&format!("{text}x")));
    }
}
