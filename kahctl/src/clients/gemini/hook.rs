//! Gemini CLI's hooks. Their input is laid out as Claude's, with other names for events and tools.

use kah_proto::Agent;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::clients::common::hook::{self, Input, Tools};
use crate::clients::{HookInput, Hooks};

/// The events that kah asks for. `BeforeModel` alone names the model, but it carries the whole conversation.
pub const EVENTS: [&str; 6] = [
    "SessionStart",
    "BeforeAgent",
    "BeforeTool",
    "AfterTool",
    "Notification",
    "AfterAgent",
];

const TOOLS: Tools = Tools {
    edits: &["write_file", "replace"],
    shells: &["run_shell_command"],
    path_keys: &["file_path"],
    patch_key: None,
    bridge_prefix: "mcp_bridge_",
};

/// Gemini escapes the two brackets in a hook's text, and no other character. A model that is not told so may copy them
/// into the code as it has read them.
const OF_BRACKETS: &str = "In this text, read &lt; and &gt; as angle brackets.";

#[derive(Deserialize)]
struct AfterAgent<'a> {
    #[serde(borrow)]
    prompt_response: Option<&'a RawValue>,
}

pub struct GeminiHooks;

impl Hooks for GeminiHooks {
    fn parse(&self, agent: Agent, bytes: &[u8]) -> Option<HookInput> {
        let mut input = Input::read(bytes)?;
        let is_dialog = input.notification_type.as_deref() == Some("ToolPermission");
        let claudes_name = match input.hook_event_name.as_str() {
            "SessionStart" => "SessionStart",
            "BeforeAgent" => "UserPromptSubmit",
            "BeforeTool" => "PreToolUse",
            "AfterTool" => "PostToolUse",
            "Notification" if is_dialog => "PermissionRequest",
            "AfterAgent" => {
                let ending: AfterAgent = serde_json::from_slice(bytes).ok()?;
                input.last_assistant_message = ending.prompt_response;
                "Stop"
            }
            _ => return None,
        };
        let event_name = std::mem::replace(&mut input.hook_event_name, claudes_name.into());
        Some(HookInput {
            event_name,
            ..input.understand_with(agent, &TOOLS)?
        })
    }

    fn context(&self, event_name: &str, text: &str) -> String {
        if text.contains(['<', '>']) {
            return hook::context(event_name, &format!("{text}\n\n{OF_BRACKETS}"));
        }
        hook::context(event_name, text)
    }

    fn denial(&self, reason: &str) -> String {
        json!({"decision": "deny", "reason": reason}).to_string()
    }
}
