//! Both clients' hook input, which differs only in the names of a few events and tools.

use std::path::{Component, Path, PathBuf};

use kah_proto::text::{excerpt, tail};
use kah_proto::{Agent, HookEvent, HookReport, WAKE_PREFIX};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::project::canonical;

const LAST_WORDS_BYTES: usize = 1000;
const PATCH_HEADINGS: [&str; 4] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
];

/// Values stay raw until they are needed, so a large tool input costs only a scan and an odd one spoils nothing.
#[derive(Deserialize)]
struct Input<'a> {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    agent_id: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    to_model: Option<&'a RawValue>,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    notification_type: Option<String>,
    last_assistant_message: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct EditInput<'a> {
    file_path: Option<String>,
    notebook_path: Option<String>,
    #[serde(borrow)]
    command: Option<&'a RawValue>,
}

fn text(raw: Option<&RawValue>) -> Option<String> {
    serde_json::from_str(raw?.get()).ok()
}

/// The report, and the folder that the session is in.
pub fn parse(agent: Agent, input: &[u8]) -> Option<(HookReport, PathBuf)> {
    let input: Input = serde_json::from_slice(input).ok()?;
    let folder = input.cwd.clone().or_else(|| std::env::current_dir().ok())?;
    let event = match (
        input.hook_event_name.as_str(),
        input.tool_name.as_deref().unwrap_or_default(),
    ) {
        ("UserPromptSubmit", _) => HookEvent::Prompt {
            is_wake_up: text(input.prompt)
                .is_some_and(|prompt| prompt.trim_start().starts_with(WAKE_PREFIX)),
        },
        ("PreToolUse", "Edit" | "MultiEdit" | "Write" | "NotebookEdit" | "apply_patch") => {
            HookEvent::BeforeEdit(
                edited_paths(input.tool_input?)?
                    .iter()
                    .map(|path| resolve(&folder.join(path)))
                    .collect(),
            )
        }
        ("PreToolUse", tool) if tool.starts_with("mcp__bridge") => HookEvent::BeforeBridgeTool,
        ("PreToolUse" | "PostToolUse" | "PostToolUseFailure", _) => HookEvent::Working,
        ("PermissionRequest" | "Elicitation", _) => HookEvent::Dialog,
        ("Stop" | "StopFailure", _) => {
            let words = text(input.last_assistant_message)
                .or_else(|| text(input.error))
                .unwrap_or_default();

            HookEvent::Stopped(tail(&words, LAST_WORDS_BYTES).trim().into())
        }
        ("Interrupt", _) => HookEvent::Idle,
        ("Notification", _) if input.notification_type.as_deref() == Some("idle_prompt") => {
            HookEvent::Idle
        }
        ("Notification", _) if input.notification_type.as_deref() == Some("permission_prompt") => {
            HookEvent::Dialog
        }
        _ => HookEvent::Other,
    };
    let model = text(input.to_model.or(input.model)).map(|model| excerpt(&model, 200).into_owned());
    let (session_id, from_subagent) = (
        input.session_id.unwrap_or_default(),
        input.agent_id.is_some(),
    );
    Some((
        HookReport {
            agent,
            session_id,
            from_subagent,
            model,
            event,
        },
        folder,
    ))
}

fn edited_paths(tool_input: &RawValue) -> Option<Vec<String>> {
    let input: EditInput = serde_json::from_str(tool_input.get()).ok()?;
    let patch = text(input.command).unwrap_or_default();
    let in_patch = patch.lines().filter_map(|line| {
        PATCH_HEADINGS
            .iter()
            .find_map(|heading| line.trim().strip_prefix(heading))
    });
    Some(
        input
            .file_path
            .into_iter()
            .chain(input.notebook_path)
            .chain(in_patch.map(|path| path.trim().into()))
            .collect(),
    )
}

/// Where a write to `path` would land, though its last parts may not exist yet.
fn resolve(path: &Path) -> String {
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = real.pop(),
            Component::Normal(name) => {
                real.push(name);
                if let Ok(target) = real.read_link() {
                    real = canonical(&real).unwrap_or_else(|_| real.with_file_name(target));
                }
            }
            other => real.push(other),
        }
    }
    // This also mends the letter case, where the file system ignores it.
    let existing = real.ancestors().find_map(|folder| {
        Some(
            canonical(folder)
                .ok()?
                .join(real.strip_prefix(folder).ok()?),
        )
    });
    existing.unwrap_or(real).to_string_lossy().into_owned()
}
