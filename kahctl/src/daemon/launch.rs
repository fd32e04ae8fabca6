//! What can stand between a client and a daemon that serves it, and how each is removed.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use interprocess::local_socket::traits::StreamCommon;
use kah_proto::handshake::Version;
use kah_proto::home::Home;
use kah_proto::{Code, IoContext, Refusal, Result};

use super::{GREETING_TIMEOUT, greet, running_daemon};

#[derive(Debug)]
pub enum Obstacle {
    NotRunning,
    Stopping,
    /// The connection broke, as when the daemon is killed.
    Lost(io::Error),
    Older(Version),
    /// A newer daemon whose frames differ. An old client never replaces it.
    Newer(Version),
    Denied(io::Error),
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
    pub fn check_version(daemon: Version) -> Result<(), Self> {
        match daemon {
            _ if daemon.serves(Version::CURRENT) => Ok(()),
            _ if daemon < Version::CURRENT => Err(Self::Older(daemon)),
            _ => Err(Self::Newer(daemon)),
        }
    }

    /// After this, connecting again is worth a try.
    pub fn remove(self, home: &Home) -> Result<()> {
        match self {
            Self::NotRunning => start(home),
            Self::Stopping | Self::Lost(_) => Ok(()),
            Self::Older(_) => {
                // Another client may have replaced it already.
                if running_daemon(home)?.is_some_and(|(version, _)| version < Version::CURRENT) {
                    stop(home)?;
                }
                start(home)?;
                match running_daemon(home)? {
                    Some((version, _)) if version < Version::CURRENT => {
                        Err(Self::Older(version).refusal(home))
                    }
                    _ => Ok(()),
                }
            }
            Self::Newer(_) | Self::Denied(_) | Self::Silent => Err(self.refusal(home)),
        }
    }

    pub fn refusal(&self, home: &Home) -> Refusal {
        let unavailable =
            |message: String, hint| Refusal::new(Code::DaemonUnavailable, message, hint);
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
                "A sandbox does this, and so does another user's KAH_HOME. Run the command outside the sandbox; an \
                 agent asks for that permission, or uses the bridge's tools.",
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

/// Nothing is said to a socket that another user has put in our daemon's place.
#[cfg(unix)]
pub fn check_owner(stream: &impl StreamCommon) -> io::Result<()> {
    match stream.peer_creds()?.euid() {
        Some(owner) if owner != rustix::process::geteuid().as_raw() => Err(io::Error::new(
            ErrorKind::PermissionDenied,
            format!("it belongs to user {owner}"),
        )),
        _ => Ok(()),
    }
}

#[cfg(windows)]
pub fn check_owner(stream: &impl StreamCommon) -> io::Result<()> {
    kah_proto::process::require_same_user(stream.peer_creds()?.pid().unwrap_or(0))
}

/// One of kah's programs, installed beside this one.
pub fn sibling(name: &str) -> Result<PathBuf> {
    let this = std::env::current_exe().cannot("find this program")?;
    let this = crate::project::canonical(&this).unwrap_or(this);
    Ok(this.with_file_name(format!("{name}{}", std::env::consts::EXE_SUFFIX)))
}

/// Where `PATH` has that very program. The name there may be a link that outlives upgrades, which the real path would not.
pub fn on_path(name: &str, program: &Path) -> Option<PathBuf> {
    which::which(name)
        .ok()
        .filter(|found| crate::project::canonical(found).is_ok_and(|real| real == program))
}

/// Returns when a daemon is ready, whether this call started it or a racing one did.
pub fn start(home: &Home) -> Result<()> {
    if crate::service::start(home) {
        return Ok(());
    }
    let beside = sibling("kahd")?;
    let program = if beside.exists() {
        beside
    } else {
        which::which("kahd").unwrap_or(beside)
    };
    let mut command = Command::new(&program);
    let output = command
        .arg("--detach")
        .env("KAH_HOME", home.folder())
        .stdin(Stdio::null())
        .output()
        .map_err(|error| {
            let message = format!("Cannot start {}: {error}.", program.display());
            Refusal::new(
                Code::DaemonUnavailable,
                message,
                "Install kahd beside kahctl.",
            )
        })?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let (message, hint) = said
        .trim()
        .rsplit_once('\n')
        .unwrap_or((&said, "See `kahctl daemon logs`."));
    Err(Refusal::new(
        Code::DaemonUnavailable,
        format!("kahd did not start. {message}"),
        hint,
    ))
}

/// Returns once the daemon has gone, with whether there was one.
pub fn stop(home: &Home) -> Result<bool> {
    let stopped = greet(home, true, &[], Some(GREETING_TIMEOUT))
        .and_then(|(mut stream, _)| stream.read(&mut [0]));
    match stopped.map_err(Obstacle::from) {
        Ok(_) | Err(Obstacle::Lost(_)) => Ok(true),
        Err(Obstacle::NotRunning) => Ok(false),
        Err(obstacle) => Err(obstacle.refusal(home)),
    }
}
