//! Gemini CLI.

mod doctor;
mod hook;
mod screen;
mod setup;

use std::path::Path;

use kah_proto::process::Process;
use kah_proto::{Agent, MarkValue, Result, ScreenRules};

use super::{Check, Client, Hooks, Mark, Quirks};
use crate::setup::{Edit, Installation};

const AGENT: Agent = Agent::named("gemini");

pub struct Gemini;

impl Client for Gemini {
    fn agent(&self) -> Agent {
        AGENT
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn program(&self) -> &'static str {
        "gemini"
    }

    fn has_mcp_name(&self, name: &str) -> bool {
        name == "gemini-cli-mcp-client"
    }

    fn edits<'a>(&self, installation: &'a Installation, _root: &Path) -> Result<Vec<Edit<'a>>> {
        Ok(vec![setup::settings(installation)?])
    }

    fn is_registered(&self, _root: &Path) -> bool {
        setup::registered_shim().is_some()
    }

    fn has_one_entry_for_all_projects(&self) -> bool {
        true
    }

    fn first_start_notice(&self) -> Option<&'static str> {
        Some("Gemini: \"Do you trust the files in this folder?\" Choose to trust it.")
    }

    fn checks(&self, installation: &Installation, root: &Path) -> Vec<Check> {
        doctor::checks(installation, root)
    }

    fn hooks(&self) -> &dyn Hooks {
        &hook::GeminiHooks
    }

    /// `GEMINI_CLI` would not do, because the shim has that one too.
    fn marks(&self) -> &'static [Mark] {
        &[("GEMINI_CLI_IN_SHELL", MarkValue::Any)]
    }

    fn screen(&self, _process: Process) -> Option<ScreenRules> {
        Some(screen::rules())
    }

    fn quirks(&self) -> Quirks {
        Quirks {
            added_arguments: &["wait_for_previous"],
            ..Quirks::NONE
        }
    }
}
