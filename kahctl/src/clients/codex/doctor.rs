//! What `doctor` checks in Codex's configuration.

use std::path::Path;
use std::process::Command;

use kah_proto::Refusal;
use serde_json::{Value, json};

use super::{AGENT, PROGRAM, app_server, setup};
use crate::clients::common::doctor;
use crate::clients::common::talk::Talk;
use crate::clients::{Check, Finding};
use crate::setup::Installation;

const HOW_TO_TRUST: &str =
    "Start `codex`, and trust kah's hooks when it says that hooks need review (or type /hooks).";

pub fn checks(installation: &Installation, root: &Path) -> Vec<Check> {
    let mut checks = vec![Check::new(
        "Codex's bridge",
        registration(installation, root),
    )];
    let hooks = hooks(installation);
    let has_hooks = hooks.is_ok();
    checks.push(Check::new("Codex's hooks", hooks));
    if has_hooks {
        checks.push(Check::new("Codex's hook trust", hook_trust(root)));
    }
    checks
}

fn registration(installation: &Installation, root: &Path) -> Finding {
    let edit = setup::registration(installation)?;
    doctor::registration(AGENT, setup::registered_shim(), &edit, installation, root)
}

fn hooks(installation: &Installation) -> Finding {
    doctor::hooks(AGENT, &setup::hooks(installation)?, installation)
}

/// Only Codex can tell whether the hashes that it has saved are those of the present hooks.
fn hook_trust(root: &Path) -> Finding {
    let listed = list_hooks(root).map_err(|why| {
        Refusal::invalid(
            format!("They may be untrusted, and Codex cannot be asked: {why}."),
            HOW_TO_TRUST,
        )
    })?;
    let hooks = listed["data"][0]["hooks"].as_array().into_iter().flatten();
    let ours: Vec<_> = hooks
        .filter(|hook| hook.to_string().contains(setup::HOOK_ARGUMENTS))
        .collect();
    if ours.is_empty() || !ours.into_iter().all(will_run) {
        return Err(Refusal::invalid(
            "kah's hooks are not trusted, so Codex does not run them.",
            HOW_TO_TRUST,
        ));
    }
    Ok("trusted".into())
}

fn will_run(hook: &Value) -> bool {
    hook["trustStatus"] == "trusted" && hook["enabled"] != false
}

fn list_hooks(root: &Path) -> Result<Value, String> {
    let program = which::which(PROGRAM).unwrap_or_else(|_| PROGRAM.into());
    let mut server = Talk::start(Command::new(program).arg("app-server").current_dir(root))?;
    server.ask("initialize", app_server::greeting())?;
    server.ask("hooks/list", json!({"cwds": [root.to_string_lossy()]}))
}
