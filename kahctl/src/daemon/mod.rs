//! The blocking client: connect, start the daemon if need be, and repeat a call whose connection broke.

pub mod launch;

use std::io::{self, BufReader, Read, Write};
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{ConnectOptions, Stream};
use kah_proto::handshake::{Greeting, Version};
use kah_proto::home::Home;
use kah_proto::process::Marks;
use kah_proto::{Call, Code, FromDaemon, FromReply, Opening, Request, Result, codec};
use launch::Obstacle;

use crate::project::Hints;

/// A daemon that is alive greets at once, whatever its projects are doing.
pub const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// How often one call may meet an obstacle. Each daemon that dies under it makes two or three.
const ATTEMPTS: usize = 60;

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
        let opening = Opening {
            project,
            origin: rand::random(),
            marks: Marks::from_env(),
        };
        Ok(Self {
            home: Home::from_env()?,
            opening,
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
        let file = crate::git::ignore_file(self.project().as_ref());
        file.map_or(Ok(()), |file| self.call(Request::UseIgnoreFile(file)))
    }

    /// A repeat carries the same request id, so it takes effect once.
    pub fn call<T: FromReply>(&mut self, request: Request) -> Result<T> {
        self.last_number += 1;
        let frame = codec::encode(&Call {
            number: self.last_number,
            request,
        })?;
        let mut attempts = 0;
        loop {
            let obstacle = match self.exchange(&frame) {
                Ok(result) => {
                    // An idle client's end of a named pipe would keep the next daemon from taking that name.
                    self.stream.take_if(|_| cfg!(windows));
                    return T::from_reply(result?);
                }
                Err(obstacle) => obstacle,
            };
            self.stream = None;
            self.found_no_daemon = matches!(obstacle, Obstacle::NotRunning);
            attempts += 1;
            if self.timeout.is_some() || attempts == ATTEMPTS {
                return Err(obstacle.refusal(&self.home));
            }
            obstacle.remove(&self.home)?;
        }
    }

    fn exchange(&mut self, frame: &[u8]) -> Result<Result<kah_proto::Reply>, Obstacle> {
        let stream = match self.stream.take() {
            Some(mut stream) => stream.get_mut().write_all(frame).map(|()| stream)?,
            None => {
                // The call travels with the greeting, which saves a round trip.
                let opening = codec::encode(&self.opening)
                    .map_err(|_| io::Error::from(io::ErrorKind::InvalidInput))?;
                let (stream, daemon) =
                    greet(&self.home, false, &[&opening, frame].concat(), self.timeout)?;
                Obstacle::check_version(daemon.version)?;
                stream
            }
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

/// Connects, sends our greeting and then `more`, and reads the daemon's. `timeout` stays on the stream.
fn greet(
    home: &Home,
    stop: bool,
    more: &[u8],
    timeout: Option<Duration>,
) -> io::Result<(BufReader<Stream>, Greeting)> {
    let at_first = timeout.unwrap_or(GREETING_TIMEOUT);
    let mut stream = ConnectOptions::new()
        .name(home.socket_name()?)
        .wait_mode(ConnectWaitMode::Timeout(at_first))
        .connect_sync()?;
    launch::check_owner(&stream)?;
    // Named pipes have no time-outs, so these fail on Windows.
    let _ = (
        stream.set_recv_timeout(Some(at_first)),
        stream.set_send_timeout(Some(at_first)),
    );
    stream.write_all(&[&Greeting::ours(stop).to_bytes(), more].concat())?;
    let mut stream = BufReader::new(stream);
    let mut bytes = [0; Greeting::BYTES];
    stream.read_exact(&mut bytes)?;
    if timeout.is_none() {
        let _ = (
            stream.get_ref().set_recv_timeout(None),
            stream.get_ref().set_send_timeout(None),
        );
    }
    Ok((stream, Greeting::from_bytes(bytes)?))
}

/// The version and process id of the running daemon, whichever version that is.
pub fn running_daemon(home: &Home) -> Result<Option<(Version, u32)>> {
    match greet(home, false, &[], None).map_err(Obstacle::from) {
        Ok((_, daemon)) => Ok(Some((daemon.version, daemon.pid))),
        Err(Obstacle::NotRunning | Obstacle::Lost(_)) => Ok(None),
        Err(obstacle) => Err(obstacle.refusal(home)),
    }
}

/// Waits for the project to change. It starts no daemon, so that a view left open does not undo `daemon stop`.
pub fn next_change(project: &str, seen: Option<u64>) -> Result<u64> {
    loop {
        match Daemon::new(Some(project.into()))?
            .passive(Duration::from_secs(3600))
            .call(Request::Watch { seen })
        {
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
        next_change(project, seen)
            .ok()
            .map(|revision| seen = Some(revision))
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
