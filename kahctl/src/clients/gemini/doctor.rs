//! What `doctor` checks in Gemini CLI's settings.

use std::path::Path;

use kah_proto::{Refusal, Result};

use super::AGENT;
use super::setup::{self, HOOK_NAME, SETTINGS};
use crate::clients::common::doctor;
use crate::clients::common::servers::{self, SERVERS_KEY};
use crate::clients::{Check, Finding};
use crate::setup::{Installation, SERVER, json};

pub fn checks(installation: &Installation, root: &Path) -> Vec<Check> {
    vec![
        Check::new("Gemini's bridge", registration(installation, root)),
        Check::new("Gemini's hooks", hooks(installation, root)),
    ]
}

fn registration(installation: &Installation, root: &Path) -> Finding {
    check_not_shadowed(&root.join(SETTINGS))?;
    let edit = setup::settings(installation)?;
    doctor::registration(AGENT, setup::registered_shim(), &edit, installation, root)
}

/// A server in the project's settings wins over the user's of the same name.
fn check_not_shadowed(file: &Path) -> Result<()> {
    let settings = json::read(file).unwrap_or_default();
    let entry = &settings[SERVERS_KEY][SERVER];
    if entry.is_null() || servers::is_ours(entry) {
        return Ok(());
    }
    Err(Refusal::invalid(
        format!("{} has another server named `{SERVER}`.", file.display()),
        "Give that one another name.",
    ))
}

fn hooks(installation: &Installation, root: &Path) -> Finding {
    let edit = setup::settings(installation)?;
    let found = doctor::hooks(AGENT, &edit, installation)?;
    check_hooks_can_run(&edit.path)?;
    check_hooks_can_run(&root.join(SETTINGS))?;
    Ok(found)
}

/// Fails if a setting in this file keeps Gemini from running our hooks.
fn check_hooks_can_run(file: &Path) -> Result<()> {
    let settings = json::read(file).unwrap_or_default();
    let config = &settings["hooksConfig"];
    let mut disabled = config["disabled"].as_array().into_iter().flatten();
    if config["enabled"] == false || disabled.any(|name| name == HOOK_NAME) {
        return Err(Refusal::invalid(
            format!("`hooksConfig` in {} switches them off.", file.display()),
            "Remove that setting.",
        ));
    }
    Ok(())
}
