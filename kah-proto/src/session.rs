use bincode::{Decode, Encode};
use serde::Serialize;

use crate::process::Process;
use crate::{DeliveryOutcome, PeerState, Receipt, Refusal, WakeTargets};

named_enum! {
    Agent { Claude = "claude", Codex = "codex" }
}

impl Agent {
    pub fn peer(self) -> Self {
        match self {
            Self::Claude => Self::Codex,
            Self::Codex => Self::Claude,
        }
    }

    /// The agent whose program has this MCP client name.
    pub fn of_client(name: &str) -> Option<Self> {
        match name {
            "claude-code" => Some(Self::Claude),
            "codex-mcp-client" => Some(Self::Codex),
            _ => None,
        }
    }

    /// As written in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude",
            Self::Codex => "Codex",
        }
    }
}

/// A shim introduces its session. It does so again after a daemon restart, so it carries all that must outlive one.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Join {
    pub agent: Agent,
    pub slot: Option<String>,
    /// The MCP client's own name.
    pub client_name: String,
    pub client: Process,
    pub targets: WakeTargets,
    /// Microseconds since the epoch.
    pub joined_at: i64,
    /// When the session last sent, read or took a step.
    pub active_at: Option<i64>,
    /// When it last read its messages or its task.
    pub informed_at: i64,
    pub subagent: bool,
    /// Hand-outs whose outcome the last daemon may not have heard.
    pub unsettled: Vec<(Receipt, DeliveryOutcome)>,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct DaemonInfo {
    pub pid: u32,
    pub version: String,
    pub started_at: String,
    pub home: String,
    pub socket: String,
}

#[derive(Clone, Debug, Encode, Decode, Serialize)]
pub struct Health {
    pub daemon: DaemonInfo,
    pub project: String,
    pub slot: String,
    pub agent: Agent,
    /// False in a bystander window.
    pub holds_slot: bool,
    pub unread: usize,
    pub peer: PeerState,
    pub workflow_enabled: bool,
    pub active_task: Option<String>,
    pub wake_route: String,
    /// Why the daemon asks this session for no background reply now.
    #[serde(skip)]
    pub replies_paused: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Refusal>,
}
