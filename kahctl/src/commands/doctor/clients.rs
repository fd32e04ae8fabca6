//! The clients' configuration.

use std::path::Path;
use std::process::Command;

use kah_proto::{Outcome, Result};
use serde_json::{Value, json};

use super::talk::Talk;
use super::{Finding, fault};
use crate::mcp::PROBE_CLIENT;
use crate::setup::{Edit, Installation, claude, codex, json};

const RUN_INIT: &str = "Run `kahctl init`, then restart the agent.";

/// Fails if `init` would change the file.
fn is_current(edit: &Edit, installation: &Installation) -> Result<()> {
    match edit.plan_adding(&installation.home)?.outcome {
        Outcome::Unchanged => Ok(()),
        _ => Err(fault(
            format!(
                "{} lacks them, or names a program that has moved.",
                edit.path.display()
            ),
            RUN_INIT,
        )),
    }
}

/// Starts the registered command as its client would, and calls it.
fn start(
    entry: Option<Value>,
    edit: &Edit,
    installation: &Installation,
    root: &Path,
    clean: bool,
) -> Finding {
    edit.plan_adding(&installation.home)?;
    let entry = entry.ok_or_else(|| {
        fault(
            format!("{} has no `bridge` entry of ours.", edit.path.display()),
            RUN_INIT,
        )
    })?;
    let program = entry["command"].as_str().unwrap_or_default();
    let mut command = Command::new(program);
    command
        .args(
            entry["args"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str),
        )
        .current_dir(root);
    if clean {
        command
            .env_remove("KAH_HOME")
            .env_remove("BRIDGE_WORKSPACE_ROOT");
    }
    command.envs(
        entry["env"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(name, value)| Some((name, value.as_str()?))),
    );
    let health = Talk::start(&mut command).and_then(|mut shim| {
        let client = json!({"name": PROBE_CLIENT, "version": "1"});
        shim.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        )?;
        shim.ask(
            "tools/call",
            json!({"name": "health_check", "arguments": {}}),
        )
    });
    let health = health.map_err(|why| {
        fault(
            format!("The registered command fails, perhaps because it has moved: {why}."),
            RUN_INIT,
        )
    })?;
    let health: Value =
        serde_json::from_str(health["content"][0]["text"].as_str().unwrap_or_default())
            .unwrap_or_default();
    // Under one agent the other's shim is refused, which shows that it reached the daemon. The policy has its own check.
    if health["code"]
        .as_str()
        .is_some_and(|code| !["wrong_role", "invalid_input"].contains(&code))
    {
        return Err(fault(
            format!(
                "It starts, and says: {}",
                health["message"].as_str().unwrap_or_default()
            ),
            RUN_INIT,
        ));
    }
    is_current(edit, installation).map_err(|_| {
        fault(
            format!("The entry in {} is out of date.", edit.path.display()),
            RUN_INIT,
        )
    })?;
    Ok(format!("{program} starts and answers"))
}

pub fn claude_registration(installation: &Installation, root: &Path) -> Finding {
    start(
        claude::registered(root),
        &claude::registration(installation, root),
        installation,
        root,
        false,
    )
}

pub fn codex_registration(installation: &Installation, root: &Path) -> Finding {
    start(
        codex::registered(),
        &codex::registration(installation)?,
        installation,
        root,
        true,
    )
}

pub fn claude_hooks(installation: &Installation, root: &Path) -> Finding {
    let edit = claude::settings(installation, root)?;
    is_current(&edit, installation)?;
    for file in [
        edit.path.clone(),
        root.join(".claude/settings.json"),
        claude::folder()?.join("settings.json"),
    ] {
        let settings = json::read(&file).unwrap_or_default();
        if settings["disableAllHooks"] == true {
            return Err(fault(
                format!("{} sets `disableAllHooks`.", file.display()),
                "Remove that setting.",
            ));
        }
        if settings["statusLine"].is_string() {
            let what = format!(
                "Claude skips {}, because its `statusLine` is a plain string.",
                file.display()
            );
            return Err(fault(what, "Run `kahctl statusline`."));
        }
    }
    Ok(format!("in {}", edit.path.display()))
}

pub fn codex_hooks(installation: &Installation) -> Finding {
    let edit = codex::hooks(installation)?;
    is_current(&edit, installation).map(|()| format!("in {}", edit.path.display()))
}

/// Only Codex can tell whether the hashes that it keeps are those of the present hooks.
pub fn codex_trust(root: &Path) -> Finding {
    let fix = "Start `codex`, and trust kah's hooks when it says that hooks need review (or type /hooks).";
    let mut command = Command::new(which::which("codex").unwrap_or_else(|_| "codex".into()));
    let listed = Talk::start(command.arg("app-server").current_dir(root)).and_then(|mut server| {
        server.ask("initialize", codex::app_server_greeting())?;
        server.ask("hooks/list", json!({"cwds": [root.to_string_lossy()]}))
    });
    let listed = listed.map_err(|why| {
        fault(
            format!("They may be untrusted, and Codex cannot be asked: {why}."),
            fix,
        )
    })?;
    let hooks = listed["data"][0]["hooks"].as_array().into_iter().flatten();
    let ours: Vec<_> = hooks
        .filter(|hook| hook.to_string().contains("hook --agent codex"))
        .collect();
    if ours.is_empty()
        || ours
            .iter()
            .any(|hook| hook["trustStatus"] != "trusted" || hook["enabled"] == false)
    {
        return Err(fault(
            "kah's hooks are not trusted, so Codex does not run them.",
            fix,
        ));
    }
    Ok("trusted".into())
}
