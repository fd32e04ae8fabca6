//! Claude Code's hook format. Other clients use it too, with their own names for some events and tools.

use std::collections::HashMap;
use std::path::PathBuf;

use kah_proto::text::{excerpt, tail};
use kah_proto::{
    Agent, HookEvent, HookReport, Prompt, Purpose, SENTENCE_TO_TYPE, WAKE_PREFIX, purpose_of,
};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::clients::HookInput;

const LAST_WORDS_BYTES: usize = 1000;
const MODEL_BYTES: usize = 200;
/// How a prompt starts that tells of the end of a command or a subagent in the background.
const BACKGROUND_NOTICE: &str = "<task-notification>";
/// The lines of a patch that name a file.
const PATCH_HEADINGS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

/// How a client names its tools and their input.
pub struct Tools {
    /// The tools that change files.
    pub edits: &'static [&'static str],
    /// The tools that run a command.
    pub shells: &'static [&'static str],
    /// The keys of an edit's input that hold a path.
    pub path_keys: &'static [&'static str],
    /// The key of an edit's input that holds a patch with the [`PATCH_HEADINGS`].
    pub patch_key: Option<&'static str>,
    /// How the names of the shim's tools start.
    pub bridge_prefix: &'static str,
}

/// Those of Claude Code and Codex.
const USUAL_TOOLS: Tools = Tools {
    edits: &["Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch"],
    shells: &["Bash", "PowerShell", "Monitor", "write_stdin"],
    path_keys: &["file_path", "notebook_path"],
    patch_key: Some("command"),
    bridge_prefix: "mcp__bridge",
};

/// Values stay raw until they are needed. So a large tool input is only scanned, and a value of an unexpected type
/// does not spoil the rest.
#[derive(Deserialize)]
pub struct Input<'a> {
    pub hook_event_name: String,
    pub session_id: Option<String>,
    pub timestamp: Option<&'a RawValue>,
    cwd: Option<PathBuf>,
    agent_id: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    to_model: Option<&'a RawValue>,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    pub notification_type: Option<String>,
    pub last_assistant_message: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
}

pub fn denial(reason: &str) -> String {
    let decision = json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    });
    json!({"hookSpecificOutput": decision}).to_string()
}

pub fn context(event_name: &str, text: &str) -> String {
    let output = json!({"hookEventName": event_name, "additionalContext": text});
    json!({"hookSpecificOutput": output}).to_string()
}

impl<'a> Input<'a> {
    pub fn read(input: &'a [u8]) -> Option<Self> {
        serde_json::from_slice(input).ok()
    }

    /// The report names no thread. A client whose sessions are known by thread adds it.
    pub fn understand(self, agent: Agent) -> Option<HookInput> {
        self.understand_with(agent, &USUAL_TOOLS)
    }

    /// The same for a client with tools of its own.
    pub fn understand_with(self, agent: Agent, tools: &Tools) -> Option<HookInput> {
        let model = text(self.to_model.or(self.model));
        let report = HookReport {
            agent,
            thread: None,
            from_subagent: self.agent_id.is_some(),
            model: model.map(|model| excerpt(&model, MODEL_BYTES).into_owned()),
            event: self.event(tools)?,
        };
        Some(HookInput {
            report,
            folder: self.cwd,
            event_name: self.hook_event_name,
        })
    }

    /// `None` for an edit whose input cannot be read.
    fn event(&self, tools: &Tools) -> Option<HookEvent> {
        let tool = self.tool_name.as_deref().unwrap_or_default();
        let event = match self.hook_event_name.as_str() {
            "SessionStart" if text(self.source).as_deref() == Some("clear") => HookEvent::Cleared,
            "SessionStart" => HookEvent::Forgot,
            "UserPromptSubmit" => HookEvent::Prompt(prompt(text(self.prompt).unwrap_or_default())),
            "PreToolUse" if tools.edits.contains(&tool) => {
                HookEvent::BeforeEdit(edited_paths(self.tool_input?, tools)?)
            }
            "PreToolUse" if tool.starts_with(tools.bridge_prefix) => HookEvent::BeforeBridgeTool,
            "PreToolUse" if tools.shells.contains(&tool) => HookEvent::BeforeShell,
            "PreToolUse" | "ElicitationResult" => HookEvent::Working,
            "PostToolUse" | "PostToolUseFailure" => HookEvent::AfterTool,
            "PermissionRequest" | "Elicitation" => HookEvent::Dialog,
            "Stop" | "StopFailure" => {
                let words = text(self.last_assistant_message)
                    .or_else(|| text(self.error))
                    .unwrap_or_default();
                HookEvent::Stopped(tail(&words, LAST_WORDS_BYTES).trim().into())
            }
            "Interrupt" => HookEvent::Idle,
            "Notification" => match self.notification_type.as_deref() {
                Some("idle_prompt") => HookEvent::Idle,
                Some("permission_prompt") => HookEvent::Dialog,
                _ => HookEvent::Other,
            },
            _ => HookEvent::Other,
        };
        Some(event)
    }
}

fn prompt(text: String) -> Prompt {
    let trimmed = text.trim();
    if trimmed.starts_with(WAKE_PREFIX) {
        let is_for_turn = matches!(purpose_of(trimmed), Some(Purpose::Turn(_)));
        Prompt::WakeUp { is_for_turn }
    } else if trimmed == SENTENCE_TO_TYPE {
        Prompt::AsksForTask
    } else if trimmed.starts_with(BACKGROUND_NOTICE) {
        Prompt::FromClient
    } else {
        Prompt::Typed(text)
    }
}

/// `None` unless the value is a string.
pub fn text(raw: Option<&RawValue>) -> Option<String> {
    serde_json::from_str(raw?.get()).ok()
}

fn edited_paths(tool_input: &RawValue, tools: &Tools) -> Option<Vec<String>> {
    let input: HashMap<String, &RawValue> = serde_json::from_str(tool_input.get()).ok()?;
    let text_of = |key: &str| text(input.get(key).copied());
    let mut paths = Vec::new();
    for key in tools.path_keys {
        paths.extend(text_of(key));
    }
    let patch = tools.patch_key.and_then(text_of).unwrap_or_default();
    paths.extend(patch.lines().filter_map(path_in_heading).map(String::from));
    Some(paths)
}

fn path_in_heading(line: &str) -> Option<&str> {
    let line = line.trim();
    let path = PATCH_HEADINGS
        .iter()
        .find_map(|heading| line.strip_prefix(heading))?;
    Some(path.trim())
}
