//! OpenCode. It has no hooks, so `plugin.js` does their work. That also registers the shim and takes wake-ups.

mod hook;
mod screen;
mod session;
mod setup;

use std::path::Path;
use std::sync::Arc;

use kah_proto::client_files::ClientFiles;
use kah_proto::process::Process;
use kah_proto::{Agent, MarkValue, Result, ScreenRules};

use super::common::doctor;
use super::{Check, Client, Hooks, Launch, Mark, Quirks, Session, generic};
use crate::setup::{Edit, Installation};

const AGENT: Agent = Agent::named("opencode");

/// What OpenCode writes when it starts, as it installs a package for plugins. Our own two files are here so that
/// OpenCode can be set up in the middle of a task.
const OWN_FILES: [&str; 7] = [
    ".opencode/.gitignore",
    ".opencode/bun.lock",
    ".opencode/node_modules/",
    ".opencode/package-lock.json",
    ".opencode/package.json",
    setup::IGNORE_FILE,
    setup::PLUGIN_FILE,
];

pub struct OpenCode;

impl Client for OpenCode {
    fn agent(&self) -> Agent {
        AGENT
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn program(&self) -> &'static str {
        "opencode"
    }

    fn has_mcp_name(&self, name: &str) -> bool {
        name == "opencode"
    }

    fn edits<'a>(&self, installation: &'a Installation, root: &Path) -> Result<Vec<Edit<'a>>> {
        Ok(vec![
            setup::plugin(installation, root),
            setup::ignore_file(root),
        ])
    }

    fn is_registered(&self, root: &Path) -> bool {
        setup::registered_shim(root).is_some()
    }

    fn first_start_notice(&self) -> Option<&'static str> {
        Some(
            "OpenCode: nothing, but it installs a package. Offline, it is blank for over a minute.",
        )
    }

    fn checks(&self, installation: &Installation, root: &Path) -> Vec<Check> {
        let edit = setup::plugin(installation, root);
        let shim = setup::registered_shim(root);
        let finding = doctor::registration(AGENT, shim, &edit, installation, root);
        vec![Check::new("OpenCode's plugin", finding)]
    }

    /// OpenCode takes a model only as `provider/model`. With any other name, the user chooses it in the window.
    fn arguments(&self, launch: &Launch) -> Vec<String> {
        match launch.model {
            Some(model) if model.contains('/') => generic::arguments(launch),
            _ => Vec::new(),
        }
    }

    fn hooks(&self) -> &dyn Hooks {
        &hook::PluginHooks
    }

    fn marks(&self) -> &'static [Mark] {
        &[("OPENCODE_PID", MarkValue::ProcessId)]
    }

    fn screen(&self, _process: Process) -> Option<ScreenRules> {
        Some(screen::rules())
    }

    fn own_files(&self) -> ClientFiles {
        ClientFiles {
            rewritten: OWN_FILES.map(String::from).into(),
            ..ClientFiles::default()
        }
    }

    fn quirks(&self) -> Quirks {
        Quirks {
            cancels_after_result: true,
            ..Quirks::NONE
        }
    }

    fn session(&self, process: Process) -> Arc<dyn Session> {
        Arc::new(session::OpenCodeSession { process })
    }
}
