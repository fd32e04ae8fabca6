//! Clients that kah does not set up, but must recognise, because they also start the servers in Claude's `.mcp.json`.

use kah_proto::{Agent, MarkValue};

use super::{Mark, Quirks};

/// The little that kah knows of such a client.
pub struct Guest {
    /// The name that it is told to join as.
    pub agent: Agent,
    pub title: &'static str,
    /// How its `clientInfo.name` starts.
    mcp_prefix: &'static str,
    pub marks: &'static [Mark],
    pub quirks: Quirks,
}

const READS_CLAUDES_ENTRY: Quirks = Quirks {
    wrong_names: &[Agent::named("claude")],
    ..Quirks::NONE
};

pub const ALL: &[Guest] = &[
    Guest {
        agent: Agent::named("copilot"),
        title: "Copilot CLI",
        mcp_prefix: "copilot-cli",
        marks: &[("COPILOT_AGENT_SESSION_ID", MarkValue::Any)],
        quirks: Quirks {
            asks_before_sampling: true,
            ..READS_CLAUDES_ENTRY
        },
    },
    Guest {
        agent: Agent::named("qwen"),
        title: "Qwen Code",
        mcp_prefix: "qwen-cli-mcp-client",
        marks: &[("QWEN_CODE_TOOL_CALL_ID", MarkValue::Any)],
        quirks: READS_CLAUDES_ENTRY,
    },
];

pub fn of_mcp_name(name: &str) -> Option<&'static Guest> {
    ALL.iter().find(|guest| name.starts_with(guest.mcp_prefix))
}
