//! `kahctl service`: have the system start the daemon when the user logs in.

use std::path::Path;
use std::process::ExitCode;

use clap::Subcommand;
use kah_proto::home::Home;
use kah_proto::{Code, IoContext, Refusal, Result};
use serde_json::json;

use crate::daemon::{launch, running_daemon};
use crate::output::Format;
use crate::service;

#[derive(Subcommand)]
pub enum Command {
    /// Install and start it; this needs no administrator rights
    Install {
        /// Replace a service file that you have edited
        #[arg(long)]
        force: bool,
    },
    /// Stop and remove it; clients then start the daemon when they need it
    Uninstall,
}

impl Command {
    pub fn run(self, format: Format, template: &str) -> Result<ExitCode> {
        let home = Home::from_env()?;
        match self {
            Self::Install { force } => install(&home, template, force, format),
            Self::Uninstall => uninstall(&home, format),
        }
    }
}

fn install(home: &Home, template: &str, force: bool, format: Format) -> Result<ExitCode> {
    let file = service::file()?;
    let present = std::fs::read(&file).unwrap_or_default();
    if !force && !service::is_unedited(&String::from_utf8_lossy(&present), template) {
        crate::overwrite::ask_to_replace(&file)?;
    }
    let old_pid = running_daemon(home)?.map(|(_, pid)| pid);
    let program = launch::program_for_service()?;
    let content = service::fill_in(template, &program, home)?;
    crate::setup::replace(&file, content.as_bytes())
        .cannot(format_args!("write {}", file.display()))?;

    let enabled = enable(&program, home);
    let mut pid = None;
    let mut left_to_do = None;
    if enabled.is_ok() {
        pid = Some(await_new_daemon(home, old_pid)?);
    } else {
        left_to_do = Some(service::LEFT_TO_DO);
    }
    let report = json!({
        "file": file.to_string_lossy(),
        "running": pid.is_some(),
        "pid": pid,
        "left_to_do": left_to_do,
    });
    format.report(&report, |_, text| {
        text.line(format_args!("Wrote {}", file.display()));
        if let Err(why) = &enabled {
            text.line(format_args!("No service manager took it ({why})."));
            text.line(service::LEFT_TO_DO);
            text.line("Until then, clients start kahd when they need it.");
        } else {
            text.line("kahd runs as a service now, and starts when you log in.");
        }
    })
}

/// Starts the service, or starts it again. Fails with the reason as text.
fn enable(program: &Path, home: &Home) -> Result<(), String> {
    if !service::STOPS_THE_DAEMON {
        launch::stop(home).map_err(|refusal| refusal.message)?;
    }
    service::enable(program)
}

fn await_new_daemon(home: &Home, old_pid: Option<u32>) -> Result<u32> {
    launch::await_daemon(home, old_pid, launch::SERVICE_TIMEOUT).ok_or_else(|| {
        Refusal::new(
            Code::DaemonUnavailable,
            "The service is installed, but its daemon does not answer.",
            "See `kahctl daemon logs`, and the service manager's log.",
        )
    })
}

fn uninstall(home: &Home, format: Format) -> Result<ExitCode> {
    let file = service::file()?;
    let existed = file.exists();
    if existed {
        // Where no manager or daemon answers, the file is still removed.
        let _ = service::disable();
        if !service::STOPS_THE_DAEMON {
            let _ = launch::stop(home);
        }
        std::fs::remove_file(&file).cannot(format_args!("remove {}", file.display()))?;
    }
    let report = json!({"file": file.to_string_lossy(), "removed": existed});
    format.report(&report, |_, text| {
        if existed {
            text.line(format_args!("Removed {}", file.display()));
        } else {
            text.line("The service was not installed.");
        }
    })
}
