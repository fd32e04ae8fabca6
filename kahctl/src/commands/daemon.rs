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
            Self::Restart => launch::stop(&home).and_then(|_| start(format)),
            Self::Stop => {
                let stopped = launch::stop(&home)?;
                format.report(&json!({"running": false, "stopped": stopped}), |_, text| {
                    text.line(if stopped {
                        "Stopped kahd."
                    } else {
                        "kahd was not running."
                    });
                })
            }
            Self::Status => match running_daemon(&home)? {
                Some((version, _)) if version.serves(Version::CURRENT) => start(format),
                Some((version, pid)) => format.report(
                    &json!({"running": true, "pid": pid, "version": version.to_string()}),
                    |_, text| {
                        text.line(format!(
                            "kahd {version} is running (pid {pid}); this kahctl is {}.",
                            Version::CURRENT
                        ));
                    },
                ),
                None => {
                    format.report(&json!({"running": false}), |_, text| {
                        _ = text.line("kahd is not running.")
                    })?;
                    Ok(ExitCode::FAILURE)
                }
            },
            Self::Logs { lines } => logs(&home, lines, format),
        }
    }
}

fn start(format: Format) -> Result<ExitCode> {
    let mut daemon = Daemon::new(None)?;
    let info: DaemonInfo = daemon.call(Request::DaemonInfo)?;
    let projects: Vec<String> = daemon.call(Request::Projects)?;
    let mut report = json!(info);
    (report["running"], report["projects"]) = (true.into(), json!(projects));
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
    let mut files: Vec<_> = home
        .logs()
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    files.sort_by_key(|file| {
        file.metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    });
    let mut lines: Vec<String> = Vec::new();
    while let Some(file) = files.pop().filter(|_| lines.len() < wanted) {
        let bytes =
            std::fs::read(file.path()).cannot(format_args!("read {}", file.path().display()))?;
        lines.extend(
            String::from_utf8_lossy(&bytes)
                .lines()
                .rev()
                .take(wanted - lines.len())
                .map(String::from),
        );
    }
    lines.reverse();
    format.report(
        &json!({"folder": home.logs().to_string_lossy(), "lines": lines}),
        |_, text| {
            lines.iter().for_each(|line| _ = text.line(line));
        },
    )
}
