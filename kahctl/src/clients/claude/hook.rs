//! Claude Code's hooks. Copilot CLI reads the same settings, and so runs them too.

use std::path::PathBuf;

use kah_proto::{Agent, HookEvent, OutageKind, Prompt};

use super::files;
use crate::clients::common::hook::{Input, text};
use crate::clients::common::outage;
use crate::clients::{HookInput, Hooks};

/// How each of the prompts ends with which Claude goes on by itself after a usage limit.
const END_OF_RESUMING: &str = "limit was reached; do not repeat work that is already complete.";

pub struct ClaudeHooks;

impl Hooks for ClaudeHooks {
    fn parse(&self, agent: Agent, input: &[u8]) -> Option<HookInput> {
        let input = Input::read(input)?;
        if is_from_another_client(&input) {
            return None;
        }
        let failure = failure(&input);
        let mut understood = input.understand(agent)?;
        if let Some(failure) = failure {
            understood.report.event = failure;
        }
        if let HookEvent::Prompt(prompt) = &mut understood.report.event
            && matches!(prompt, Prompt::Typed(text) if text.trim_end().ends_with(END_OF_RESUMING))
        {
            *prompt = Prompt::FromClient;
        }
        Some(understood)
    }

    /// The folder in the input follows Claude's shell, which may have left the project.
    fn start_folder(&self) -> Option<PathBuf> {
        files::project_folder()
    }
}

/// The end of a turn by a limit or a login. Any other error is taken as the turn's last words.
fn failure(input: &Input) -> Option<HookEvent> {
    if input.hook_event_name != "StopFailure" {
        return None;
    }
    let words = text(input.last_assistant_message).unwrap_or_default();
    let kind = match text(input.error)?.as_str() {
        // Its window says that it will go on at the reset.
        "rate_limit" | "billing_error" => outage::usage_limit(&words, true),
        "authentication_failed" => OutageKind::Login,
        _ => return None,
    };
    Some(outage::failed(kind, &words))
}

/// The others add a time, and Claude does not. Comparing the session too keeps the hooks working if Claude ever does.
/// Variables alone cannot tell, because either client may have been started from the other's shell.
fn is_from_another_client(input: &Input) -> bool {
    let claudes_session = std::env::var("CLAUDE_CODE_SESSION_ID").ok();
    let is_claudes = claudes_session.is_some() && claudes_session == input.session_id;
    input.timestamp.is_some() && !is_claudes
}
