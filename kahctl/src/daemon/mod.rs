//! The blocking client: connect, start the daemon if need be, and repeat a call whose connection broke.

pub mod greeting;
pub mod launch;
mod obstacle;
mod owner;
mod retry;

use std::io::{self, BufReader, Write};
use std::time::Duration;

use greeting::{Purpose, greet};
use interprocess::local_socket::Stream;
use kah_proto::home::Home;
use kah_proto::{Call, Code, FromDaemon, FromReply, Opening, Reply, Request, Result, codec};
pub use launch::running_daemon;
pub use obstacle::Obstacle;
pub use retry::{MOST_DAEMONS_LOST, Retry};

use crate::clients;
use crate::project::Hints;

/// What every connection starts with. The daemon knows no client, so this brings what it needs of them.
pub fn opening(project: Option<String>, origin: u64) -> Opening {
    Opening {
        project,
        origin,
        marks: clients::marks_from_env(),
        client_files: clients::own_files(),
    }
}

/// A command's handle on the daemon. It makes one call at a time.
pub struct Daemon {
    home: Home,
    opening: Opening,
    stream: Option<BufReader<Stream>>,
    last_number: u64,
    /// Set for a client that must never start a daemon or wait for long.
    timeout: Option<Duration>,
    found_no_daemon: bool,
}

impl Daemon {
    /// For the project that the current folder is in.
    pub fn here() -> Result<Self> {
        Self::new(Some(Hints::from_env().project()?))
    }

    /// Connects with the first call. Without a `project`, only requests about the daemon are answered.
    pub fn new(project: Option<String>) -> Result<Self> {
        Ok(Self {
            home: Home::from_env()?,
            opening: opening(project, rand::random()),
            stream: None,
            last_number: 0,
            timeout: None,
            found_no_daemon: false,
        })
    }

    /// Makes this a client that starts no daemon, and gives up on one that is silent for `timeout`.
    pub fn passive(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    pub fn project(&self) -> &str {
        self.opening.project.as_deref().unwrap_or_default()
    }

    /// Whether that is why the last call failed.
    pub fn found_no_daemon(&self) -> bool {
        self.found_no_daemon
    }

    /// The daemon may have been started without the variables that tell Git where the global ignore file is.
    pub fn name_ignore_file(&mut self) -> Result<()> {
        match crate::git::ignore_file(self.project().as_ref()) {
            Some(file) => self.call(Request::UseIgnoreFile(file)),
            None => Ok(()),
        }
    }

    /// A repeat carries the same request id, so it takes effect once.
    pub fn call<T: FromReply>(&mut self, request: Request) -> Result<T> {
        self.last_number += 1;
        let frame = codec::encode(&Call {
            number: self.last_number,
            request,
        })?;
        let is_passive = self.timeout.is_some();
        let mut retry = Retry::default();
        loop {
            match self.exchange(&frame) {
                Ok(result) => {
                    // An idle client's end of a named pipe would keep the next daemon from taking that name.
                    if cfg!(windows) {
                        self.stream = None;
                    }
                    return T::from_reply(result?);
                }
                Err(obstacle) => {
                    self.stream = None;
                    self.found_no_daemon = matches!(obstacle, Obstacle::NotRunning);
                    if is_passive {
                        return Err(obstacle.refusal(&self.home));
                    }
                    retry = retry.after(obstacle, &self.home)?;
                }
            }
        }
    }

    /// Opens a connection, with `frame` as its first call.
    fn connect(&self, frame: &[u8]) -> Result<BufReader<Stream>, Obstacle> {
        let Ok(mut frames) = codec::encode(&self.opening) else {
            return Err(Obstacle::Lost(io::ErrorKind::InvalidInput.into()));
        };
        frames.extend_from_slice(frame);
        let (stream, daemon) = greet(&self.home, Purpose::Send(&frames), self.timeout)?;
        Obstacle::check_version(daemon.version)?;
        Ok(stream)
    }

    /// One attempt to send the newest call and read its answer.
    fn exchange(&mut self, frame: &[u8]) -> Result<Result<Reply>, Obstacle> {
        let stream = match self.stream.take() {
            Some(mut stream) => {
                stream.get_mut().write_all(frame)?;
                stream
            }
            None => self.connect(frame)?,
        };
        let stream = self.stream.insert(stream);
        loop {
            match codec::read(stream)? {
                FromDaemon::Reply { number, result } if number == self.last_number => {
                    return Ok(*result);
                }
                FromDaemon::Stopping => return Err(Obstacle::Stopping),
                _ => {}
            }
        }
    }
}

/// Waits for the project to change. It starts no daemon, so that a view left open does not undo `daemon stop`.
pub fn next_change(project: &str, seen: Option<u64>) -> Result<u64> {
    loop {
        let mut daemon = Daemon::new(Some(project.into()))?.passive(Duration::from_secs(3600));
        match daemon.call(Request::Watch { seen }) {
            Err(refusal) if refusal.code == Code::DaemonUnavailable => {
                std::thread::sleep(Duration::from_millis(300))
            }
            other => return other,
        }
    }
}

/// Yields at once, then whenever the project has changed, until it can no longer be opened.
pub fn changes(project: &str) -> impl Iterator<Item = ()> {
    let mut seen = None;
    std::iter::from_fn(move || {
        seen = Some(next_change(project, seen).ok()?);
        Some(())
    })
}

/// Ends the process after `timeout`, whatever it is waiting for then. Some waits have no time-out of their own.
pub fn exit_after(timeout: Duration, last_act: impl FnOnce() + Send + 'static) {
    std::thread::spawn(move || {
        std::thread::sleep(timeout);
        last_act();
        std::process::exit(0);
    });
}
