//! What kah needs to know about a client.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kah_proto::client_files::ClientFiles;
use kah_proto::process::Process;
use kah_proto::{Agent, HookReport, MarkValue, Pane, Result, ScreenRules, WakeFailure};

use super::{common, generic};
use crate::setup::{Edit, Installation};

pub type JsonObject = serde_json::Map<String, serde_json::Value>;
/// MCP capabilities that only one client knows, by name.
pub type Experimental = BTreeMap<String, JsonObject>;

/// An agent's program, such as Claude Code. A method with a default is needed only where the client differs.
pub trait Client: Sync {
    /// The agent that it joins as, unless the user gives another name.
    fn agent(&self) -> Agent;

    /// The product's name.
    fn title(&self) -> &'static str;

    /// The command that starts it.
    fn program(&self) -> &'static str;

    /// Whether this is the `clientInfo.name` that it sends to an MCP server.
    fn has_mcp_name(&self, name: &str) -> bool;

    /// The changes to its configuration that `init` makes for the project at `root`, and `deinit` takes back.
    fn edits<'a>(&self, installation: &'a Installation, root: &Path) -> Result<Vec<Edit<'a>>>;

    /// Whether it would start the shim in the project at `root`.
    fn is_registered(&self, root: &Path) -> bool;

    /// Whether that entry is in the user's configuration, and so says nothing about any one project.
    fn has_one_entry_for_all_projects(&self) -> bool {
        false
    }

    /// A line on what it will ask the user once, when it first starts after `init`.
    fn first_start_notice(&self) -> Option<&'static str> {
        None
    }

    /// Runs the checks of its configuration for `doctor`.
    fn checks(&self, _installation: &Installation, _root: &Path) -> Vec<Check> {
        Vec::new()
    }

    /// Its terminal windows that are open now, in any folder.
    fn open_windows(&self) -> Vec<Process> {
        Vec::new()
    }

    /// The arguments with which `up` starts it.
    fn arguments(&self, launch: &Launch) -> Vec<String> {
        generic::arguments(launch)
    }

    /// Whether `ancestor` is a process of this client that serves several windows, and gives all that it starts the
    /// variables of the first.
    fn shares_variables(&self, _ancestor: Process) -> bool {
        false
    }

    fn hooks(&self) -> &dyn Hooks {
        &generic::GenericHooks
    }

    /// `None` if a tool call's `_meta` has none of this client's keys.
    fn call_meta<'a>(&self, _meta: &'a JsonObject) -> Option<CallMeta<'a>> {
        None
    }

    /// The variables that it sets for the commands which it runs. They show whose command it is, even after the
    /// command has left the client's process tree.
    fn marks(&self) -> &'static [Mark] {
        &[]
    }

    /// How the user lets `kahctl task verify` out of its sandbox for good, if a setting does that.
    fn sandbox_advice(&self) -> Option<&'static str> {
        None
    }

    /// How to read the window of `process`. Without rules, no wake-up is typed there.
    fn screen(&self, _process: Process) -> Option<ScreenRules> {
        None
    }

    /// The files that it writes into a project by itself.
    fn own_files(&self) -> ClientFiles {
        ClientFiles::default()
    }

    fn quirks(&self) -> Quirks {
        Quirks::NONE
    }

    /// What the shim's answer to `initialize` tells this client under `capabilities.experimental`.
    fn experimental_capabilities(&self) -> Option<Experimental> {
        None
    }

    /// The session of a shim that `process` has started.
    fn session(&self, process: Process) -> Arc<dyn Session> {
        generic::session(process)
    }

    /// Where it saves the prompts that the user types, if it does.
    fn prompt_history(&self) -> Result<Option<PromptHistory>> {
        Ok(None)
    }
}

/// A variable's name, and what its value tells.
pub type Mark = (&'static str, MarkValue);

/// Where a client's use of MCP is unusual.
#[derive(Clone, Copy)]
pub struct Quirks {
    /// The agents that it must not join as, because such an entry was written for another client.
    pub wrong_names: &'static [Agent],
    /// It asks the user before each sampling request, so a background reply would only open a dialog.
    pub asks_before_sampling: bool,
    /// It also cancels calls whose result it has taken, so such a cancellation gives no messages back.
    pub cancels_after_result: bool,
    /// The keys that it adds to every tool's arguments. They are dropped.
    pub added_arguments: &'static [&'static str],
}

impl Quirks {
    pub const NONE: Self = Self {
        wrong_names: &[],
        asks_before_sampling: false,
        cancels_after_result: false,
        added_arguments: &[],
    };
}

/// What a check found. A failure is a refusal, whose hint is the fix.
pub type Finding = Result<String>;

/// One line of `doctor`.
pub struct Check {
    pub name: &'static str,
    pub finding: Finding,
}

impl Check {
    pub fn new(name: &'static str, finding: Finding) -> Self {
        Self { name, finding }
    }
}

/// What `up` wants of a client that it starts.
pub struct Launch<'a> {
    /// The model that the project's policy requires of this agent.
    pub model: Option<&'a str>,
    /// `BRIDGE_SLOT` names a slot other than the project's default.
    pub has_named_slot: bool,
}

/// The input and output of a client's hooks. They run around every tool call, so the methods must be quick.
pub trait Hooks: Sync {
    /// `None` if the input is not understood, which lets the agent's call pass.
    fn parse(&self, agent: Agent, input: &[u8]) -> Option<HookInput> {
        common::hook::Input::read(input)?.understand(agent)
    }

    /// The folder in which the session began, if the client says. The project is then searched from there, and not
    /// from the folder in the input.
    fn start_folder(&self) -> Option<PathBuf> {
        None
    }

    /// The line to print in order to deny a tool call.
    fn denial(&self, reason: &str) -> String {
        common::hook::denial(reason)
    }

    /// The line to print in order to add `text` to the model's next request.
    fn context(&self, event_name: &str, text: &str) -> String {
        common::hook::context(event_name, text)
    }
}

/// One hook event as the client gave it.
pub struct HookInput {
    /// The paths of an edit are not yet resolved, and may be relative to `folder`.
    pub report: HookReport,
    /// The session's current folder.
    pub folder: Option<PathBuf>,
    /// The client's own name for the event.
    pub event_name: String,
}

/// What a client adds to a tool call about the conversation that makes it.
pub struct CallMeta<'a> {
    pub thread: Option<&'a str>,
    pub from_subagent: bool,
    pub model: Option<&'a str>,
}

/// How a shim reaches the client that started it. Only the shim can, because only it is in that client's environment.
/// The methods may block.
pub trait Session: Send + Sync {
    /// The name of the client's own wake route, if this session has one.
    fn route(&self) -> Option<&'static str> {
        None
    }

    /// Whether that route leaves its text where the client finds it seconds later, and only for a known thread.
    fn route_is_slow(&self) -> bool {
        false
    }

    /// Sends `text` by that route.
    fn wake(&self, _text: &str, _thread: Option<&str>) -> Result<(), WakeFailure> {
        Err(WakeFailure::Failed("its client has no wake route".into()))
    }

    /// The pane that the session claims to be in.
    fn pane(&self, thread: Option<&str>) -> Option<Pane>;

    /// The process that shows the session, for a client that starts a shim for each conversation.
    fn window(&self, _thread: Option<&str>) -> Option<Process> {
        None
    }

    /// False unless that is certain.
    fn window_has_closed(&self, _thread: Option<&str>) -> bool {
        false
    }

    /// Whether the client's process serves several windows.
    fn is_shared(&self) -> bool {
        false
    }

    /// Makes the client tell each shim its thread, which it otherwise does only with the first tool call.
    fn identify(&self) {}
}

/// A client's file of prompts, each of whose lines is a [`PromptLine`](super::PromptLine).
pub struct PromptHistory {
    pub file: PathBuf,
    /// The name of its copy in the archive's folder. It must never change.
    pub archive_name: &'static str,
    /// Where the client stores large pastes, each under its hash.
    pub paste_folder: Option<PathBuf>,
    /// For a history whose lines name no project.
    pub project_finder: Option<Box<dyn ProjectFinder>>,
    /// Whether an export names the agent in the heading of each prompt.
    pub is_named_in_exports: bool,
}

/// Finds the folder in which a past conversation took place.
pub trait ProjectFinder {
    fn project_of(&mut self, session_id: &str) -> Option<&str>;
}
