//! What a client does between two attempts to reach the daemon.

use kah_proto::Result;
use kah_proto::handshake::Version;
use kah_proto::home::Home;

use super::launch::{self, running_daemon};
use super::obstacle::Obstacle;

/// The attempts that one call, or one shim's connection, has left.
#[derive(Clone, Copy)]
pub struct Retry {
    attempts_left: usize,
}

impl Retry {
    pub fn up_to(attempts: usize) -> Self {
        Self {
            attempts_left: attempts,
        }
    }

    /// Counts a failed attempt and removes its obstacle, which may block. Fails if another attempt is of no use.
    pub fn after(self, obstacle: Obstacle, home: &Home) -> Result<Self> {
        if self.attempts_left <= 1 {
            return Err(obstacle.refusal(home));
        }
        match obstacle {
            Obstacle::NotRunning => launch::start(home)?,
            Obstacle::Older(_) => replace_older_daemon(home)?,
            Obstacle::Stopping | Obstacle::Lost(_) => {}
            Obstacle::Newer(_) | Obstacle::Denied(_) | Obstacle::Silent => {
                return Err(obstacle.refusal(home));
            }
        }
        Ok(Self::up_to(self.attempts_left - 1))
    }
}

fn replace_older_daemon(home: &Home) -> Result<()> {
    // Another client may have replaced it already.
    if older_daemon(home)?.is_some() {
        launch::stop(home)?;
    }
    launch::start(home)?;
    match older_daemon(home)? {
        // The installed kahd is itself the old one.
        Some(version) => Err(Obstacle::Older(version).refusal(home)),
        None => Ok(()),
    }
}

/// The version of the running daemon, if that is older than this program.
fn older_daemon(home: &Home) -> Result<Option<Version>> {
    match running_daemon(home)? {
        Some((version, _)) if version < Version::CURRENT => Ok(Some(version)),
        _ => Ok(None),
    }
}
