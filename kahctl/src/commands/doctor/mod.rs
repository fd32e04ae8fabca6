//! Checks the whole set-up, and gives the fix for each failure.

mod clients;
mod programs;
mod project;
mod talk;

use std::path::Path;
use std::process::ExitCode;

use kah_proto::{Refusal, Result};
use serde::Serialize;

use crate::output::{CYAN, DIM, Format, GREEN, RED, with_progress};
use crate::project::Hints;
use crate::setup::Installation;

/// What was found, or what is wrong with its fix.
type Finding = Result<String>;

fn fault(what: impl Into<String>, fix: impl Into<String>) -> Refusal {
    Refusal::invalid(what, fix)
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
}

impl Report {
    /// Returns whether the check passed.
    fn add(&mut self, name: &'static str, finding: Finding) -> bool {
        let (ok, fix) = (
            finding.is_ok(),
            finding.as_ref().err().map(|fault| fault.hint.clone()),
        );
        self.checks.push(Check {
            name,
            ok,
            detail: finding.unwrap_or_else(|fault| fault.message),
            fix,
        });
        self.ok &= ok;
        ok
    }
}

pub fn run(format: Format) -> Result<ExitCode> {
    let installation = Installation::find()?;
    let report = with_progress("Checking", || examine(&installation));
    format.report(&report, |report, text| {
        for check in &report.checks {
            if check.ok {
                text.styled(GREEN, "ok    ")
            } else {
                text.styled(RED.bold(), "FAIL  ")
            };
            text.styled(DIM, format_args!("{:<20}", check.name))
                .line(&check.detail);
            check
                .fix
                .iter()
                .for_each(|fix| _ = text.styled(CYAN, format_args!("{:26}fix: {fix}", "")).end());
        }
    })?;
    Ok(if report.ok {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn examine(installation: &Installation) -> Report {
    let mut report = Report {
        ok: true,
        checks: Vec::new(),
    };
    report.add("binaries", programs::ours(installation));
    report.add("kah on PATH", programs::not_shadowed());
    report.add("bash", programs::bash());
    report.add("Claude Code", programs::client("claude"));
    report.add("Codex", programs::client("codex"));
    // Any further request would replace an older daemon, or be refused by a newer one.
    if !report.add("daemon", programs::daemon(&installation.home)) {
        return report;
    }
    let root = Hints::from_env().project();
    if !report.add(
        "project",
        root.clone().and_then(|root| project::served(&root)),
    ) {
        return report;
    }
    let root = root.unwrap_or_default();
    let folder = Path::new(&root);
    report.add("policy", project::policy(&root));
    report.add("store", project::store(&root));
    report.add("Git", project::untracked(folder));
    report.add(
        "Claude's bridge",
        clients::claude_registration(installation, folder),
    );
    report.add(
        "Claude's hooks",
        clients::claude_hooks(installation, folder),
    );
    report.add(
        "Codex's bridge",
        clients::codex_registration(installation, folder),
    );
    if report.add("Codex's hooks", clients::codex_hooks(installation)) {
        report.add("Codex's hook trust", clients::codex_trust(folder));
    }
    report.add("wake routes", project::wake_routes(&root));
    report
}
