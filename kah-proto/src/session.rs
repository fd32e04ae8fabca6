//! A shim's session with the daemon.

use std::collections::BTreeSet;

use bincode::{Decode, Encode};
use serde::Serialize;

use crate::{
    Agent, ClientProfile, DeliveryOutcome, Hindrance, Outage, PeerState, Receipt, Refusal,
    WakeTargets,
};

/// A shim introduces its session. It does so again after a daemon restart, so it carries all that must outlive one.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Join {
    pub agent: Agent,
    pub slot: Option<String>,
    pub client: ClientProfile,
    pub targets: WakeTargets,
    /// What the last daemon gave the shim to keep. A new session has none.
    pub memory: Option<SessionMemory>,
    /// Such a session never holds the agent's place in its slot.
    pub subagent: bool,
    /// Hand-outs whose outcome the last daemon may not have heard.
    pub unsettled: Vec<(Receipt, DeliveryOutcome)>,
}

/// What a daemon must not forget of a session when it restarts. The shim keeps it, and does not look into it.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct SessionMemory {
    /// The number that its slot gave it on joining. A slot's numbers only grow.
    pub joined: u64,
    /// The same for when it last took its agent's place, by sending, reading or taking a step.
    pub acted: Option<u64>,
    /// The same for when it came to the front of its window, where a window can have several sessions.
    pub shown: Option<u64>,
    /// How far the slot's task had come when the session last read it, or its messages.
    pub informed: Option<TaskPosition>,
    pub known: Known,
    /// Set while it is idle or in a dialog, since no hook would tell the next daemon so.
    pub standstill: Option<crate::Presence>,
    pub stop: Option<StopOrder>,
    pub outage: Option<Outage>,
    /// Its last step was refused for a cause that only the user may be able to remove.
    pub block: Option<Hindrance>,
}

/// What a conversation has been given of one task, or has written itself.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Known {
    pub task: String,
    /// Each names a document or a piece of instruction.
    pub keys: BTreeSet<String>,
    /// Notes that a hook has printed for the validator. Its verdict may have been on its way by then.
    pub shown: BTreeSet<String>,
}

/// The user has ended the work that a session was doing.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct StopOrder {
    pub text: String,
    /// A hook has passed the text on.
    pub was_told: bool,
    /// From then on it holds only for subagents, which may work on in the background, and for a turn that
    /// the client starts by itself.
    pub has_turn_ended: bool,
}

/// A moment in a task's history.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct TaskPosition {
    pub task: String,
    /// How many events the task had.
    pub events: usize,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct DaemonInfo {
    pub pid: u32,
    pub version: String,
    pub started_at: String,
    pub home: String,
    pub socket: String,
}

/// The answer to `health_check`.
#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct Health {
    pub daemon: DaemonInfo,
    pub project: String,
    pub slot: String,
    pub agent: Agent,
    /// False in a bystander window.
    pub holds_slot: bool,
    pub unread: usize,
    /// Of the agent that a message goes to by default. If there are several, of the one furthest from reading.
    pub peer: PeerState,
    pub other_agents: Vec<Agent>,
    pub workflow_enabled: bool,
    pub active_task: Option<String>,
    pub wake_route: String,
    /// Why the daemon asks this session for no background reply now.
    #[serde(skip)]
    pub replies_paused: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Refusal>,
}
