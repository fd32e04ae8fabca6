//! `kahctl daemon`: start, stop and look at the daemon by hand.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use kah_proto::handshake::Version;
use kah_proto::home::Home;
use kah_proto::{DaemonInfo, IoContext, Request, Result};
use serde_json::json;

use crate::daemon::{Daemon, launch, running_daemon};
use crate::output::{Format, local_time};

#[derive(Subcommand)]
pub enum Command {
    /// Start the daemon, unless it runs
    Start,
    /// Stop the daemon; an open agent starts it again with its next call
    Stop,
    /// Stop the daemon and start it again
    Restart,
    /// Say whether the daemon runs; exit 1 if it does not
    Status,
    /// Print the end of the daemon's log
    Logs {
        /// How many lines
        #[arg(long, short = 'n', default_value_t = 200)]
        lines: usize,
    },
}

impl Command {
    pub fn run(self, format: Format) -> Result<ExitCode> {
        let home = Home::from_env()?;
        match self {
            Self::Start => start(format),
            Self::Stop => stop(&home, format),
            Self::Restart => {
                launch::stop(&home)?;
                start(format)
            }
            Self::Status => status(&home, format),
            Self::Logs { lines } => logs(&home, lines, format),
        }
    }
}

fn stop(home: &Home, format: Format) -> Result<ExitCode> {
    let stopped = launch::stop(home)?;
    let report = json!({"running": false, "stopped": stopped});
    format.report(&report, |_, text| {
        if stopped {
            text.line("Stopped kahd.");
        } else {
            text.line("kahd was not running.");
        }
    })
}

fn status(home: &Home, format: Format) -> Result<ExitCode> {
    let Some((version, pid)) = running_daemon(home)? else {
        format.print(&json!({"running": false}), |_, text| {
            text.line("kahd is not running.");
        });
        return Ok(ExitCode::FAILURE);
    };
    let ours = Version::CURRENT;
    if version.serves(ours) {
        return start(format);
    }
    // A call would replace an older daemon, so only its greeting is reported.
    let report = json!({"running": true, "pid": pid, "version": version.to_string()});
    format.report(&report, |_, text| {
        text.line(format!(
            "kahd {version} is running (pid {pid}); this kahctl is {ours}."
        ));
    })
}

/// Describes the daemon. The first call starts it if need be.
fn start(format: Format) -> Result<ExitCode> {
    let mut daemon = Daemon::new(None)?;
    let info: DaemonInfo = daemon.call(Request::DaemonInfo)?;
    let projects: Vec<String> = daemon.call(Request::Projects)?;
    let mut report = json!(info);
    report["running"] = true.into();
    report["projects"] = json!(projects);
    format.report(&report, |_, text| {
        text.line(format!(
            "kahd {} is running (pid {}).",
            info.version, info.pid
        ));
        text.field("Since", local_time(&info.started_at))
            .field("Socket", &info.socket)
            .field("Projects", projects.len());
    })
}

fn logs(home: &Home, wanted: usize, format: Format) -> Result<ExitCode> {
    let mut lines: Vec<String> = Vec::new();
    for file in newest_logs_first(home) {
        let missing = wanted - lines.len();
        if missing == 0 {
            break;
        }
        let bytes = std::fs::read(&file).cannot(format_args!("read {}", file.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        for line in text.lines().rev().take(missing) {
            lines.push(line.to_owned());
        }
    }
    lines.reverse();
    let report = json!({"folder": home.logs().to_string_lossy(), "lines": lines});
    format.report(&report, |_, text| {
        for line in &lines {
            text.line(line);
        }
    })
}

fn newest_logs_first(home: &Home) -> Vec<PathBuf> {
    let Ok(entries) = home.logs().read_dir() else {
        return Vec::new();
    };
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort_by_key(|file| file.metadata().ok()?.modified().ok());
    files.reverse();
    files
}
