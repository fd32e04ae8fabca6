//! Codex CLI.

mod app_server;
mod doctor;
mod files;
mod history;
mod hook;
mod screen;
#[cfg(unix)]
mod server;
mod session;
mod setup;
mod windows;

use std::path::Path;
use std::sync::Arc;

use kah_proto::process::{self, Process};
use kah_proto::{Agent, MarkValue, Result, ScreenRules};
use serde_json::Value;

use super::{
    CallMeta, Check, Client, Experimental, Hooks, JsonObject, Launch, Mark, PromptHistory, Quirks,
    Session, generic,
};
use crate::setup::{Edit, Installation};

const AGENT: Agent = Agent::named("codex");
const PROGRAM: &str = "codex";
/// The kinds of thread that run beside a window's own conversation.
const SIDE_THREADS: [&str; 2] = ["subagent", "tui_side_chat"];

pub struct Codex;

impl Client for Codex {
    fn agent(&self) -> Agent {
        AGENT
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn program(&self) -> &'static str {
        PROGRAM
    }

    fn has_mcp_name(&self, name: &str) -> bool {
        name == "codex-mcp-client"
    }

    fn edits<'a>(&self, installation: &'a Installation, _root: &Path) -> Result<Vec<Edit<'a>>> {
        Ok(vec![
            setup::registration(installation)?,
            setup::hooks(installation)?,
        ])
    }

    fn is_registered(&self, _root: &Path) -> bool {
        setup::registered_shim().is_some()
    }

    fn has_one_entry_for_all_projects(&self) -> bool {
        true
    }

    fn first_start_notice(&self) -> Option<&'static str> {
        Some("Codex: whether to trust the folder, then \"Hooks need review\". Trust kah's hooks.")
    }

    fn checks(&self, installation: &Installation, root: &Path) -> Vec<Check> {
        doctor::checks(installation, root)
    }

    fn open_windows(&self) -> Vec<Process> {
        windows::all()
    }

    fn arguments(&self, launch: &Launch) -> Vec<String> {
        let mut arguments = generic::arguments(launch);
        // Under the shared server, the slot would be that of the first window.
        if launch.has_named_slot {
            arguments.push("--no-daemon".into());
        }
        arguments
    }

    fn shares_variables(&self, ancestor: Process) -> bool {
        is_background_server(ancestor)
    }

    fn hooks(&self) -> &dyn Hooks {
        &hook::CodexHooks
    }

    fn marks(&self) -> &'static [Mark] {
        &[
            ("CODEX_THREAD_ID", MarkValue::Thread),
            ("CODEX_SESSION_ID", MarkValue::Thread),
        ]
    }

    fn screen(&self, _process: Process) -> Option<ScreenRules> {
        Some(screen::rules())
    }

    fn quirks(&self) -> Quirks {
        Quirks {
            wrong_names: const { &[Agent::named("claude")] },
            ..Quirks::NONE
        }
    }

    /// With a cached list of tools, Codex starts no shim for a new conversation until its first tool call. Until then
    /// that conversation could be neither woken nor gated.
    fn experimental_capabilities(&self) -> Option<Experimental> {
        let never = JsonObject::from_iter([("cacheable".into(), false.into())]);
        Some([("codex/tool-catalog-cache".into(), never)].into())
    }

    fn call_meta<'a>(&self, meta: &'a JsonObject) -> Option<CallMeta<'a>> {
        let thread = meta.get("threadId").and_then(Value::as_str);
        let details = meta.get("x-codex-turn-metadata").unwrap_or(&Value::Null);
        if thread.is_none() && details.is_null() {
            return None;
        }
        Some(CallMeta {
            thread,
            from_subagent: SIDE_THREADS
                .iter()
                .any(|&source| details["thread_source"] == source),
            model: details["model"].as_str(),
        })
    }

    fn session(&self, process: Process) -> Arc<dyn Session> {
        Arc::new(session::CodexSession::new(process))
    }

    fn prompt_history(&self) -> Result<Option<PromptHistory>> {
        let home = files::home()?;
        Ok(Some(PromptHistory {
            file: home.join("history.jsonl"),
            archive_name: "codex-archive.jsonl",
            paste_folder: None,
            project_finder: Some(Box::new(history::Rollouts::new(home))),
            is_named_in_exports: true,
        }))
    }
}

/// Whether it is the server that terminal windows share, and not one that an editor has started.
fn is_background_server(process: Process) -> bool {
    has_argument(process, "--managed-daemon")
}

fn has_argument(process: Process, argument: &str) -> bool {
    let words = process::command_line(process.pid);
    words.iter().any(|word| word == argument)
}
