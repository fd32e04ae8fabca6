//! Codex CLI.

mod app_server;
mod doctor;
mod files;
mod history;
#[cfg(unix)]
mod server;
mod session;
mod setup;

use std::path::Path;
use std::sync::Arc;

use kah_proto::process::{self, Process};
use kah_proto::{Agent, Result};
use serde_json::Value;

use super::{CallMeta, Check, Client, JsonObject, Launch, PromptHistory, Session, generic};
use crate::setup::{Edit, Installation};

const AGENT: Agent = Agent::Codex;
const PROGRAM: &str = "codex";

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

    fn first_start_notice(&self) -> Option<&'static str> {
        Some("Codex: whether to trust the folder, then \"Hooks need review\". Trust kah's hooks.")
    }

    fn checks(&self, installation: &Installation, root: &Path) -> Vec<Check> {
        doctor::checks(installation, root)
    }

    fn arguments(&self, launch: &Launch) -> Vec<String> {
        let mut arguments = generic::arguments(launch);
        // Under the shared server, the slot would be that of the first window.
        if launch.has_named_slot {
            arguments.push("--no-daemon".into());
        }
        arguments
    }

    fn variables(&self) -> &'static [&'static str] {
        &[files::HOME_VARIABLE]
    }

    fn shares_variables(&self, ancestor: Process) -> bool {
        has_argument(ancestor, "--managed-daemon")
    }

    fn call_meta<'a>(&self, meta: &'a JsonObject) -> Option<CallMeta<'a>> {
        let thread = meta.get("threadId").and_then(Value::as_str);
        let details = meta.get("x-codex-turn-metadata").unwrap_or(&Value::Null);
        if thread.is_none() && details.is_null() {
            return None;
        }
        Some(CallMeta {
            thread,
            from_subagent: details["thread_source"] == "subagent",
            model: details["model"].as_str(),
        })
    }

    fn session(&self, process: Process) -> Arc<dyn Session> {
        Arc::new(session::CodexSession {
            process,
            is_shared: has_argument(process, "app-server"),
        })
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

fn has_argument(process: Process, argument: &str) -> bool {
    let words = process::command_line(process.pid);
    words.iter().any(|word| word == argument)
}
