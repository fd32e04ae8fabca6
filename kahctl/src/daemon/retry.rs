//! What a client does between two attempts to reach the daemon.

use std::io;
use std::time::Duration;

use kah_proto::Result;
use kah_proto::handshake::Version;
use kah_proto::home::Home;

use super::launch::{self, running_daemon};
use super::obstacle::Obstacle;

/// A call that outlasts more daemons than this may be what kills them, so it is refused.
pub const MOST_DAEMONS_LOST: usize = 20;

/// A daemon that is killed breaks up to two connections: the open one, and one that its listener still lets in. And
/// other clients may start each next daemon, so that this one never finds none.
const MOST_BREAKS: usize = 2 * MOST_DAEMONS_LOST;

/// Each further break in a row makes the pause this much longer, so all of them take about four seconds.
const PAUSE_STEP: Duration = Duration::from_millis(5);

/// What one call, or one join of a shim, has met so far. Attempts are not counted, because one death takes several.
#[derive(Clone, Copy, Default)]
pub struct Retry {
    daemons_started: usize,
    /// Connections that broke since this client last started a daemon.
    breaks: usize,
}

impl Retry {
    /// Counts a failed attempt and removes its obstacle, which may block. Fails if another attempt is of no use.
    pub fn after(mut self, obstacle: Obstacle, home: &Home) -> Result<Self> {
        match obstacle {
            Obstacle::NotRunning => {
                self.count_start(home)?;
                launch::start(home)?;
            }
            Obstacle::Older(_) => {
                self.count_start(home)?;
                replace_older_daemon(home)?;
            }
            Obstacle::Stopping | Obstacle::Lost(_) if self.breaks < MOST_BREAKS => {
                std::thread::sleep(PAUSE_STEP * self.breaks as u32);
                self.breaks += 1;
            }
            _ => return Err(obstacle.refusal(home)),
        }
        Ok(self)
    }

    fn count_start(&mut self, home: &Home) -> Result<()> {
        if self.daemons_started == MOST_DAEMONS_LOST {
            let cause = format!("kahd has ended {MOST_DAEMONS_LOST} times");
            return Err(Obstacle::Lost(io::Error::other(cause)).refusal(home));
        }
        self.daemons_started += 1;
        self.breaks = 0;
        Ok(())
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
