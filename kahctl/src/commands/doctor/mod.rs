//! Checks the whole set-up, and gives the fix for each failure.

mod choice;
mod programs;
mod project;

use std::path::Path;
use std::process::ExitCode;

use kah_proto::Result;
use serde::Serialize;

use super::installation;
use crate::clients::{Client, Finding};
use crate::output::{CYAN, DIM, Format, GREEN, RED, Text, with_progress};
use crate::project::Hints;
use crate::setup::Installation;

/// The result of one check.
#[derive(Serialize)]
struct Row {
    name: &'static str,
    ok: bool,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Row>,
}

impl Report {
    /// Returns whether the check passed.
    fn add(&mut self, name: &'static str, finding: Finding) -> bool {
        let ok = finding.is_ok();
        let (detail, fix) = match finding {
            Ok(found) => (found, None),
            Err(refusal) => (refusal.message, Some(refusal.hint)),
        };
        self.checks.push(Row {
            name,
            ok,
            detail,
            fix,
        });
        self.ok &= ok;
        ok
    }
}

pub fn run(format: Format) -> Result<ExitCode> {
    let installation = installation::find()?;
    let report = with_progress("Checking", || examine(&installation));
    format.print(&report, describe);
    if report.ok {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}

fn describe(report: &Report, text: &mut Text) {
    for row in &report.checks {
        if row.ok {
            text.styled(GREEN, "ok    ");
        } else {
            text.styled(RED.bold(), "FAIL  ");
        }
        text.styled(DIM, format_args!("{:<20}", row.name));
        text.line(&row.detail);
        if let Some(fix) = &row.fix {
            text.styled(CYAN, format_args!("{:26}fix: {fix}", "")).end();
        }
    }
}

fn examine(installation: &Installation) -> Report {
    let mut report = Report {
        ok: true,
        checks: Vec::new(),
    };
    report.add("binaries", programs::ours(installation));
    report.add("kah on PATH", programs::not_shadowed());
    report.add("bash", programs::bash());
    let daemon = programs::daemon(&installation.home);
    let project = Hints::from_env().project();
    // Any further request would replace an older daemon, or be refused by a newer one.
    let clients = match (&daemon, &project) {
        (Ok(_), Ok(root)) => choice::clients_to_check(Some(root)),
        _ => choice::clients_to_check(None),
    };
    for client in &clients {
        report.add(client.title(), programs::client(client.program()));
    }
    if !report.add("daemon", daemon) {
        return report;
    }
    match project {
        Ok(root) => examine_project(installation, &root, &clients, &mut report),
        Err(refusal) => {
            report.add("project", Err(refusal));
        }
    }
    report
}

fn examine_project(
    installation: &Installation,
    root: &str,
    clients: &[&dyn Client],
    report: &mut Report,
) {
    if !report.add("project", project::served(root)) {
        return;
    }
    report.add("policy", project::policy(root));
    report.add("store", project::store(root));
    report.add("Git", project::untracked(Path::new(root)));
    for client in clients {
        for check in client.checks(installation, Path::new(root)) {
            report.add(check.name, check.finding);
        }
    }
    report.add("wake routes", project::wake_routes(root, clients));
}
