//! What the plugin reports. It writes Claude's format, with OpenCode's own tools in it, and an HTTP status as the error.

use jiff::Timestamp;
use kah_proto::{Agent, HookEvent, OutageKind};
use serde::Deserialize;

use crate::clients::common::hook::{Input, Tools, text};
use crate::clients::common::outage;
use crate::clients::{HookInput, Hooks};

const TOOLS: Tools = Tools {
    edits: &["write", "edit", "apply_patch"],
    shells: &["bash"],
    path_keys: &["filePath"],
    patch_key: Some("patchText"),
    bridge_prefix: "bridge_",
};

/// OpenCode waits this long before a new try only if the provider has told it to.
const ASKED_WAIT_SECONDS: i64 = 60;
const WORDS_OF_LIMIT: [&str; 3] = ["limit", "quota", "too many requests"];

/// A request has failed, and OpenCode will try it again. It does not pass on the HTTP status.
#[derive(Deserialize)]
struct Retry {
    reason: String,
    /// In milliseconds since 1970.
    next_try: i64,
}

pub struct PluginHooks;

impl Hooks for PluginHooks {
    fn parse(&self, agent: Agent, bytes: &[u8]) -> Option<HookInput> {
        let input = Input::read(bytes)?;
        let failure = match input.hook_event_name.as_str() {
            "Retry" => Some(passing_failure(serde_json::from_slice(bytes).ok()?)),
            _ => final_failure(&input),
        };
        let mut understood = input.understand_with(agent, &TOOLS)?;
        if let Some(failure) = failure {
            understood.report.event = failure;
        }
        Some(understood)
    }
}

fn passing_failure(retry: Retry) -> HookEvent {
    let second = retry.next_try / 1000;
    let is_far = second >= Timestamp::now().as_second() + ASKED_WAIT_SECONDS;
    let words = retry.reason.to_lowercase();
    let names_limit = WORDS_OF_LIMIT.iter().any(|word| words.contains(word));
    let kind = if is_far && names_limit {
        OutageKind::UsageLimit {
            resets_at: Some(second),
            goes_on_by_itself: true,
        }
    } else {
        OutageKind::Other
    };
    outage::failed(kind, &retry.reason)
}

fn final_failure(input: &Input) -> Option<HookEvent> {
    let words = text(input.last_assistant_message).unwrap_or_default();
    let kind = match text(input.error)?.as_str() {
        "429" => outage::usage_limit(&words, false),
        "401" => OutageKind::Login,
        _ => return None,
    };
    Some(outage::failed(kind, &words))
}
