//! What can stand between a client and a daemon that serves it, and how the user is told of each.

use std::io::{self, ErrorKind};

use kah_proto::handshake::Version;
use kah_proto::home::Home;
use kah_proto::{Code, Refusal};

use crate::clients;

/// Why a call did not reach a daemon, or got no answer.
#[derive(Debug)]
pub enum Obstacle {
    NotRunning,
    Stopping,
    /// The connection broke, as when the daemon is killed.
    Lost(io::Error),
    /// An older daemon, which this client replaces.
    Older(Version),
    /// A newer daemon whose frames differ. An old client never replaces it.
    Newer(Version),
    Denied(io::Error),
    /// The daemon is there, but did not answer in time.
    Silent,
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => Self::NotRunning,
            ErrorKind::PermissionDenied => Self::Denied(error),
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Self::Silent,
            _ => Self::Lost(error),
        }
    }
}

impl Obstacle {
    /// Passes if a daemon of this version takes our requests.
    pub fn check_version(daemon: Version) -> Result<(), Self> {
        if daemon.serves(Version::CURRENT) {
            Ok(())
        } else if daemon < Version::CURRENT {
            Err(Self::Older(daemon))
        } else {
            Err(Self::Newer(daemon))
        }
    }

    pub fn refusal(&self, home: &Home) -> Refusal {
        let unavailable =
            |message: String, hint: &str| Refusal::new(Code::DaemonUnavailable, message, hint);
        let ours = Version::CURRENT;
        match self {
            Self::NotRunning | Self::Stopping => {
                unavailable("kahd is not running.".into(), "Run `kahctl daemon start`.")
            }
            Self::Lost(error) => unavailable(
                format!("The connection to kahd keeps breaking: {error}."),
                "See `kahctl daemon logs`.",
            ),
            Self::Denied(error) => unavailable(
                format!(
                    "Access to kahd's socket under {} is denied: {error}.",
                    home.folder().display()
                ),
                &way_out_of_sandbox(),
            ),
            Self::Silent => unavailable(
                "kahd does not answer.".into(),
                "It may be suspended. Resume or end its process, then try again.",
            ),
            Self::Older(version) => Refusal::new(
                Code::VersionMismatch,
                format!("kahd is version {version}, and this kahctl is {ours}."),
                "Install kahd and kahctl together, then run `kahctl daemon restart`.",
            ),
            Self::Newer(version) => Refusal::new(
                Code::VersionMismatch,
                format!("kahd has been upgraded to {version}, and this kahctl is still {ours}."),
                "Restart the bridge: in Claude Code type `/mcp reconnect bridge`; restart Codex. In a shell, remove \
                 the old kahctl from PATH.",
            ),
        }
    }
}

fn way_out_of_sandbox() -> String {
    let general = "A sandbox does this, and so does another user's KAH_HOME. Run the command outside the sandbox; an \
                   agent asks for that permission, or uses the bridge's tools.";
    match clients::sandbox_advice() {
        Some(advice) => format!("{general} {advice}"),
        None => general.into(),
    }
}
