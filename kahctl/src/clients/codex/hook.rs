//! Codex's hooks. A turn that ends in an error has no `Stop`, so failures are read from each request's own event.

use kah_proto::{Agent, HookEvent, OutageKind};
use serde::Deserialize;

use crate::clients::common::hook::Input;
use crate::clients::common::outage;
use crate::clients::{HookInput, Hooks};

#[derive(Deserialize)]
struct ModelRequest {
    status: String,
    kind: Option<String>,
    error: Option<String>,
}

pub struct CodexHooks;

impl Hooks for CodexHooks {
    /// One process may serve several windows, so a session is known by its thread.
    fn parse(&self, agent: Agent, bytes: &[u8]) -> Option<HookInput> {
        let mut input = Input::read(bytes)?;
        let thread = input.session_id.take();
        let mut understood = input.understand(agent)?;
        understood.report.thread = thread;
        if understood.event_name == "PostModelRequest" {
            understood.report.event = outcome(serde_json::from_slice(bytes).ok()?)?;
        }
        Some(understood)
    }
}

/// `None` for a request that was cut off, or was not the conversation's own.
fn outcome(request: ModelRequest) -> Option<HookEvent> {
    let is_of_conversation = request.kind.is_none_or(|kind| kind == "sampling");
    match request.status.as_str() {
        _ if !is_of_conversation => return None,
        "completed" => return Some(HookEvent::Answered),
        "failed" => {}
        _ => return None,
    }
    let words = request.error.unwrap_or_default();
    let says = |phrase: &str| words.to_lowercase().contains(phrase);
    let kind = if says("usage limit") || says("quota exceeded") {
        outage::usage_limit(&words, false)
    } else if says("401 unauthorized") || says("sign in again") {
        OutageKind::Login
    } else {
        OutageKind::Other
    };
    Some(outage::failed(kind, &words))
}
