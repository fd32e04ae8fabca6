//! Claude Code.

mod doctor;
mod files;
mod hook;
mod screen;
mod session;
mod setup;
pub mod statusline;

use std::path::Path;
use std::sync::Arc;

use kah_proto::client_files::ClientFiles;
use kah_proto::home::path_from_env;
use kah_proto::process::Process;
use kah_proto::{Agent, MarkValue, Result, ScreenRules};

use super::common::windows::open_windows;
use super::{Check, Client, Hooks, Mark, PromptHistory, Quirks, Session};
use crate::setup::{Edit, Installation};

const AGENT: Agent = Agent::named("claude");

pub struct Claude;

impl Client for Claude {
    fn agent(&self) -> Agent {
        AGENT
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn has_mcp_name(&self, name: &str) -> bool {
        name == "claude-code"
    }

    fn edits<'a>(&self, installation: &'a Installation, root: &Path) -> Result<Vec<Edit<'a>>> {
        setup::edits(installation, root)
    }

    fn is_registered(&self, root: &Path) -> bool {
        setup::registered_shim(root).is_some()
    }

    fn first_start_notice(&self) -> Option<&'static str> {
        Some("Claude: \"Trust this folder?\" Its default is No; choose Yes.")
    }

    fn checks(&self, installation: &Installation, root: &Path) -> Vec<Check> {
        doctor::checks(installation, root)
    }

    fn open_windows(&self) -> Vec<Process> {
        open_windows(self.program(), &["-p", "--print", "mcp", "auth"])
    }

    fn hooks(&self) -> &dyn Hooks {
        &hook::ClaudeHooks
    }

    fn marks(&self) -> &'static [Mark] {
        &[("CLAUDE_PID", MarkValue::ProcessId)]
    }

    /// A command that is let out runs with all the user's rights, so the advice names no more than is needed.
    fn sandbox_advice(&self) -> Option<&'static str> {
        Some(
            "The user can add \"kahctl task verify\", and no other kahctl command, to `sandbox.excludedCommands` in \
             Claude's settings. The approved checks then run outside the sandbox.",
        )
    }

    fn screen(&self, process: Process) -> Option<ScreenRules> {
        Some(screen::rules(process))
    }

    fn own_files(&self) -> ClientFiles {
        files::in_project()
    }

    fn quirks(&self) -> Quirks {
        Quirks {
            wrong_names: const { &[Agent::named("codex")] },
            ..Quirks::NONE
        }
    }

    fn session(&self, process: Process) -> Arc<dyn Session> {
        Arc::new(session::ClaudeSession { process })
    }

    fn prompt_history(&self) -> Result<Option<PromptHistory>> {
        let file = match path_from_env("KAH_HISTORY_JSONL") {
            Some(file) => file,
            None => files::user_folder()?.join("history.jsonl"),
        };
        Ok(Some(PromptHistory {
            archive_name: "archive.jsonl",
            paste_folder: Some(file.with_file_name("paste-cache")),
            project_finder: None,
            is_named_in_exports: false,
            file,
        }))
    }
}
