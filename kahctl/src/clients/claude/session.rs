//! Waking Claude Code through its inbox socket. The frames are not a published contract.

use std::io::{self, Write};
use std::path::Path;

use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, ToFsName};
use kah_proto::process::Process;
use kah_proto::{Pane, WakeFailure};
use serde_json::json;

use crate::clients::Session;
use crate::multiplexer;

pub struct ClaudeSession {
    pub process: Process,
}

impl Session for ClaudeSession {
    fn route(&self) -> Option<&'static str> {
        Inbox::from_env().map(|_| "inbox socket")
    }

    fn wake(&self, text: &str, _thread: Option<&str>) -> Result<(), WakeFailure> {
        let posted = match Inbox::from_env() {
            Some(inbox) => inbox.post(self.process, text),
            None => Err(io::ErrorKind::NotFound.into()),
        };
        posted.map_err(|error| WakeFailure::Failed(format!("its inbox socket: {error}")))
    }

    fn pane(&self, _thread: Option<&str>) -> Option<Pane> {
        multiplexer::pane_of(self.process, |name| std::env::var(name).ok())
    }
}

/// The socket on which a session takes messages as if the user had typed them.
struct Inbox {
    socket: String,
    token: String,
}

impl Inbox {
    fn from_env() -> Option<Self> {
        Some(Self {
            socket: std::env::var("CLAUDE_CODE_MESSAGING_SOCKET").ok()?,
            token: std::env::var("CLAUDE_CODE_MESSAGING_TOKEN").ok()?,
        })
    }

    /// Writes nothing unless `owner` is the listener, because the variables may be inherited from another session.
    fn post(&self, owner: Process, text: &str) -> io::Result<()> {
        let name = self.socket.as_str().to_fs_name::<GenericFilePath>()?;
        let mut stream = ConnectOptions::new().name(name).connect_sync()?;
        let peer = stream.peer_creds()?.pid().map(i64::from);
        if peer.or_else(|| self.pid_in_name()) != Some(owner.pid.into()) {
            return Err(io::Error::other("it belongs to another session"));
        }
        let auth = json!({"type": "auth", "token": self.token});
        let message = json!({"type": "user", "message": {"role": "user", "content": text}});
        stream.write_all(format!("{auth}\n{message}\n").as_bytes())
    }

    /// macOS does not say who listens on a socket, but Claude names the socket after its pid.
    fn pid_in_name(&self) -> Option<i64> {
        Path::new(&self.socket).file_stem()?.to_str()?.parse().ok()
    }
}
