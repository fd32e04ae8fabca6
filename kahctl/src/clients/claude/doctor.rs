//! What `doctor` checks in Claude Code's configuration.

use std::path::Path;

use kah_proto::{Refusal, Result};

use super::{AGENT, files, setup, statusline};
use crate::clients::common::doctor;
use crate::clients::{Check, Finding};
use crate::setup::{Installation, json};

pub fn checks(installation: &Installation, root: &Path) -> Vec<Check> {
    vec![
        Check::new("Claude's bridge", registration(installation, root)),
        Check::new("Claude's hooks", hooks(installation, root)),
    ]
}

fn registration(installation: &Installation, root: &Path) -> Finding {
    let edit = setup::registration(installation, root);
    doctor::registration(
        AGENT,
        setup::registered_shim(root),
        &edit,
        installation,
        root,
    )
}

fn hooks(installation: &Installation, root: &Path) -> Finding {
    let edit = setup::settings(installation, root)?;
    let found = doctor::hooks(AGENT, &edit, installation)?;
    check_hooks_can_run(&edit.path)?;
    check_hooks_can_run(&root.join(files::SHARED_SETTINGS))?;
    check_hooks_can_run(&files::user_settings()?)?;
    Ok(found)
}

/// Fails if a setting in this file keeps Claude from running hooks.
fn check_hooks_can_run(file: &Path) -> Result<()> {
    let settings = json::read(file).unwrap_or_default();
    let file = file.display();
    if settings["disableAllHooks"] == true {
        return Err(Refusal::invalid(
            format!("{file} sets `disableAllHooks`."),
            "Remove that setting.",
        ));
    }
    if statusline::setting::needs_repair(&settings) {
        return Err(Refusal::invalid(
            format!("Claude skips {file}, because its `statusLine` is a plain string."),
            "Run `kahctl statusline`.",
        ));
    }
    Ok(())
}
