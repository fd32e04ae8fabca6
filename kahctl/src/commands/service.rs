use std::process::ExitCode;

use clap::Subcommand;
use kah_proto::home::Home;
use kah_proto::{Code, IoContext, Refusal, Result};
use serde_json::json;

use crate::daemon::running_daemon;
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
        let (home, file) = (Home::from_env()?, service::file()?);
        if let Self::Uninstall = self {
            let existed = file.exists();
            if existed {
                // Where no manager runs, there is only the file.
                let _ = service::disable();
                std::fs::remove_file(&file).cannot(format_args!("remove {}", file.display()))?;
            }
            return format.report(
                &json!({"file": file.to_string_lossy(), "removed": existed}),
                |_, text| {
                    text.line(if existed {
                        format!("Removed {}", file.display())
                    } else {
                        "The service was not installed.".into()
                    });
                },
            );
        }
        let present = std::fs::read(&file).unwrap_or_default();
        if matches!(self, Self::Install { force: false })
            && !service::is_unedited(&String::from_utf8_lossy(&present), template)
        {
            crate::overwrite::ask_to_replace(&file)?;
        }
        let old = running_daemon(&home)?.map(|(_, pid)| pid);
        crate::setup::replace(&file, service::fill_in(template, &home)?.as_bytes())
            .cannot(format_args!("write {}", file.display()))?;
        let enabled = service::enable();
        let silent = || {
            Refusal::new(
                Code::DaemonUnavailable,
                "The service is installed, but its daemon does not answer.",
                "See `kahctl daemon logs`, and the service manager's log.",
            )
        };
        let pid = enabled
            .is_ok()
            .then(|| service::await_daemon(&home, old, service::START_TIMEOUT).ok_or_else(silent))
            .transpose()?;
        let left_to_do = enabled.is_err().then_some(service::LEFT_TO_DO);
        format.report(
            &json!({"file": file.to_string_lossy(), "running": pid.is_some(), "pid": pid, "left_to_do": left_to_do}),
            |_, text| {
                text.line(format_args!("Wrote {}", file.display()));
                match &enabled {
                    Ok(()) => text.line("kahd runs as a service now, and starts when you log in."),
                    Err(why) => text.line(format_args!(
                        "No service manager took it ({why}).\n{}\nUntil then, clients start kahd when they need it.",
                        service::LEFT_TO_DO
                    )),
                };
            },
        )
    }
}
