//! Claude Code's inbox socket. Its frames are not a published contract.

use std::io::{self, Write};

use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, ToFsName};
use kah_proto::process::Process;
use kah_proto::{Pane, WakeFailure};
use serde_json::json;

use super::{Client, pane_of};

pub struct Claude(pub Process);

fn inbox() -> Option<(String, String)> {
    std::env::var("CLAUDE_CODE_MESSAGING_SOCKET")
        .ok()
        .zip(std::env::var("CLAUDE_CODE_MESSAGING_TOKEN").ok())
}

impl Claude {
    fn post(&self, text: &str) -> io::Result<()> {
        let (socket, token) = inbox().ok_or(io::ErrorKind::NotFound)?;
        let mut stream = ConnectOptions::new()
            .name(socket.as_str().to_fs_name::<GenericFilePath>()?)
            .connect_sync()?;
        // The variable may have been inherited from another session. macOS names no peer, but the socket's name does.
        let named = || {
            std::path::Path::new(&socket)
                .file_stem()?
                .to_str()?
                .parse()
                .ok()
        };
        if stream.peer_creds()?.pid().map(i64::from).or_else(named) != Some(self.0.pid.into()) {
            return Err(io::Error::other("it belongs to another session"));
        }
        let frames = [
            json!({"type": "auth", "token": token}),
            json!({"type": "user", "message": {"role": "user", "content": text}}),
        ];
        stream.write_all(frames.map(|frame| format!("{frame}\n")).concat().as_bytes())
    }
}

impl Client for Claude {
    fn route(&self) -> Option<&'static str> {
        inbox().map(|_| "inbox socket")
    }

    fn wake(&self, text: &str, _: Option<&str>) -> Result<(), WakeFailure> {
        self.post(text)
            .map_err(|error| WakeFailure::Failed(format!("its inbox socket: {error}")))
    }

    fn pane(&self, _: Option<&str>) -> Option<Pane> {
        let status_file = crate::setup::claude::folder()
            .ok()?
            .join(format!("sessions/{}.json", self.0.pid));
        Some(Pane {
            status_file: status_file.to_str().map(Into::into),
            ..pane_of(self.0, |name| std::env::var(name).ok())?
        })
    }
}
