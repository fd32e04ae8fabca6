//! Claude Code's hooks. Copilot CLI reads the same settings, and so runs them too.

use std::path::PathBuf;

use kah_proto::Agent;

use super::files;
use crate::clients::common::hook::Input;
use crate::clients::{HookInput, Hooks};

pub struct ClaudeHooks;

impl Hooks for ClaudeHooks {
    fn parse(&self, agent: Agent, input: &[u8]) -> Option<HookInput> {
        let input = Input::read(input)?;
        if is_from_another_client(&input) {
            return None;
        }
        input.understand(agent)
    }

    /// The folder in the input follows Claude's shell, which may have left the project.
    fn start_folder(&self) -> Option<PathBuf> {
        files::project_folder()
    }
}

/// The others add a time, and Claude does not. Comparing the session too keeps the hooks working if Claude ever does.
/// Variables alone cannot tell, because either client may have been started from the other's shell.
fn is_from_another_client(input: &Input) -> bool {
    let claudes_session = std::env::var("CLAUDE_CODE_SESSION_ID").ok();
    let is_claudes = claudes_session.is_some() && claudes_session == input.session_id;
    input.timestamp.is_some() && !is_claudes
}
