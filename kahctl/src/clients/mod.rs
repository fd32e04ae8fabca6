//! The clients that kah knows. All that is particular to one is in its folder, behind [`Client`].
//!
//! To add a client, give it a folder and put it in [`ALL`]; `docs/clients.md` has the steps. Nothing in here talks to
//! the daemon or searches for the project, so that the modules which do can use this one.

pub mod claude;
mod codex;
mod common;
mod gemini;
mod generic;
mod guests;
mod opencode;
mod spec;

use std::path::Path;
use std::sync::Arc;

use kah_proto::client_files::ClientFiles;
use kah_proto::process::{self, Process};
use kah_proto::{Agent, Cast, ClientProfile, Code, MarkRule, Marks, Refusal, Result};

use crate::setup::{Edit, Installation, SERVER};

pub use common::doctor::PROBE_CLIENT;
pub use common::history::PromptLine;
pub use spec::{
    CallMeta, Check, Client, Experimental, Finding, HookInput, Hooks, JsonObject, Launch, Mark,
    ProjectFinder, PromptHistory, Quirks, Session,
};

/// In the order in which commands set them up, check them and list them.
pub const ALL: &[&dyn Client] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
];

/// The client that joins as `agent` by default, if kah knows one.
pub fn of_agent(agent: Agent) -> Option<&'static dyn Client> {
    ALL.iter().copied().find(|client| client.agent() == agent)
}

fn of_mcp_name(name: &str) -> Option<&'static dyn Client> {
    ALL.iter().copied().find(|client| client.has_mcp_name(name))
}

/// The known clients that hold a role in `cast`.
pub fn of_cast(cast: &Cast) -> Vec<&'static dyn Client> {
    cast.agents().into_iter().filter_map(of_agent).collect()
}

/// The refusal for a name that [`of_agent`] does not find.
pub fn unknown(agent: Agent) -> Refusal {
    let known: Vec<_> = ALL
        .iter()
        .map(|client| client.agent().to_string())
        .collect();
    Refusal::invalid(
        format!(
            "`{agent}` is not a client that kah knows ({}).",
            known.join(", ")
        ),
        format!(
            "Any MCP client can join. In its configuration, add a stdio server named `{SERVER}` that runs \
             `kahctl mcp --agent {agent}`. Then start it in this project yourself."
        ),
    )
}

/// Every edit that sets up `clients` for the project at `root`.
pub fn edits<'a>(
    clients: &[&dyn Client],
    installation: &'a Installation,
    root: &Path,
) -> Result<Vec<Edit<'a>>> {
    let mut edits = Vec::new();
    for client in clients {
        edits.extend(client.edits(installation, root)?);
    }
    Ok(edits)
}

/// How to read and answer the hooks that run as `kahctl hook --agent AGENT`.
pub fn hooks(agent: Agent) -> &'static dyn Hooks {
    match of_agent(agent) {
        Some(client) => client.hooks(),
        None => &generic::GenericHooks,
    }
}

/// The session of a shim that `process` started, and that gave `mcp_name` as its `clientInfo.name`.
pub fn session(mcp_name: &str, process: Process) -> Arc<dyn Session> {
    match of_mcp_name(mcp_name) {
        Some(client) => client.session(process),
        None => generic::session(process),
    }
}

/// What the daemon must know of that client.
pub fn profile(mcp_name: &str, process: Process) -> ClientProfile {
    let mut profile = ClientProfile {
        name: mcp_name.into(),
        process,
        ..ClientProfile::default()
    };
    let mut marks: &[Mark] = &[];
    if let Some(client) = of_mcp_name(mcp_name) {
        profile.hook_agent = Some(client.agent());
        profile.screen = client.screen(process);
        marks = client.marks();
    } else if let Some(guest) = guests::of_mcp_name(mcp_name) {
        marks = guest.marks;
    }
    for &(variable, value) in marks {
        let variable = variable.into();
        profile.marks.push(MarkRule { variable, value });
    }
    profile
}

/// Where that client's use of MCP is unusual.
pub fn quirks(mcp_name: &str) -> Quirks {
    if let Some(client) = of_mcp_name(mcp_name) {
        return client.quirks();
    }
    match guests::of_mcp_name(mcp_name) {
        Some(guest) => guest.quirks,
        None => Quirks::NONE,
    }
}

/// What that client is told under `capabilities.experimental`.
pub fn experimental_capabilities(mcp_name: &str) -> Option<Experimental> {
    of_mcp_name(mcp_name)?.experimental_capabilities()
}

/// Fails if that client has started the shim from another client's entry, and so would pass for that one.
pub fn check_name(mcp_name: &str, agent: Agent) -> Result<()> {
    let (title, own) = if let Some(client) = of_mcp_name(mcp_name) {
        (client.title(), client.agent())
    } else if let Some(guest) = guests::of_mcp_name(mcp_name) {
        (guest.title, guest.agent)
    } else {
        return Ok(());
    };
    if !quirks(mcp_name).wrong_names.contains(&agent) {
        return Ok(());
    }
    let hint = if of_agent(own).is_some() {
        format!("If its registration is wrong, the user runs `kahctl init --agent {own}`.")
    } else {
        format!(
            "To join under its own name, the user adds a stdio server that runs `kahctl mcp --agent {own}` to \
             {title}'s own MCP configuration, and restarts it. Call that server `kah`: the project's `bridge` would \
             hide another of that name."
        )
    };
    let wanted = agent.title();
    let message = format!("This shim was started by {title}, so it cannot act as {wanted}.");
    Err(Refusal::new(Code::WrongRole, message, hint))
}

/// The marks of any client that this process's environment has.
pub fn marks_from_env() -> Marks {
    let of_clients = ALL.iter().flat_map(|client| client.marks());
    let of_guests = guests::ALL.iter().flat_map(|guest| guest.marks);
    let mut marks = Marks::default();
    for &(variable, _) in of_clients.chain(of_guests) {
        let value = std::env::var(variable).unwrap_or_default();
        if !value.is_empty() {
            marks.0.push((variable.into(), value));
        }
    }
    marks
}

/// What the client that ran this command has to say about its sandbox.
pub fn sandbox_advice() -> Option<&'static str> {
    let marks = marks_from_env();
    let client = ALL.iter().find(|client| {
        let mut own = client.marks().iter();
        own.any(|(variable, _)| marks.get(variable).is_some())
    })?;
    client.sandbox_advice()
}

/// The files that any client writes into a project by itself.
pub fn own_files() -> ClientFiles {
    let mut all = ClientFiles::default();
    for client in ALL {
        let files = client.own_files();
        all.rewritten.extend(files.rewritten);
        all.placeholders.extend(files.placeholders);
    }
    all
}

/// What a tool call's `_meta` says. Each client has keys of its own, so the caller's name is not needed.
pub fn call_meta(meta: &JsonObject) -> Option<CallMeta<'_>> {
    ALL.iter().find_map(|client| client.call_meta(meta))
}

/// Whether this process may have inherited its `BRIDGE_*` variables from another window.
pub fn has_foreign_variables() -> bool {
    let mut ancestors = process::lineage(std::process::id()).skip(1);
    ancestors.any(|ancestor| ALL.iter().any(|client| client.shares_variables(ancestor)))
}

/// Their programs for use in a sentence, as in "`claude` and `codex`".
pub fn program_list(clients: &[&dyn Client]) -> String {
    let programs: Vec<_> = clients
        .iter()
        .map(|client| format!("`{}`", client.program()))
        .collect();
    match programs.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => programs.concat(),
    }
}

#[cfg(test)]
mod tests {
    use regex_lite::Regex;

    use super::*;

    #[test]
    fn every_screen_pattern_compiles() {
        let screens = ALL
            .iter()
            .filter_map(|client| client.screen(Process::default()));
        let mut patterns = Vec::new();
        for rules in screens {
            patterns.extend([rules.box_top, rules.box_bottom, rules.prompt]);
            patterns.extend(rules.placeholder);
            patterns.extend(rules.decoration);
            patterns.extend(rules.ready_footer);
            patterns.extend(rules.title_with_state);
            patterns.extend(rules.obstacles.into_iter().map(|sign| sign.pattern));
        }
        assert!(!patterns.is_empty());
        for pattern in patterns {
            assert!(Regex::new(&pattern).is_ok(), "{pattern}");
        }
    }
}
