//! Waking OpenCode through our plugin. The plugin gives its socket only to the shim of its own window.

use std::io::{self, BufRead, BufReader, Write};

use interprocess::local_socket::{ConnectOptions, GenericFilePath, ToFsName};
use kah_proto::process::Process;
use kah_proto::{Pane, WakeFailure};
use serde_json::json;

use crate::clients::Session;
use crate::multiplexer;

const SOCKET_VARIABLE: &str = "KAH_INBOX";
const TOKEN_VARIABLE: &str = "KAH_INBOX_TOKEN";

pub struct OpenCodeSession {
    pub process: Process,
}

impl Session for OpenCodeSession {
    fn route(&self) -> Option<&'static str> {
        std::env::var_os(SOCKET_VARIABLE).map(|_| "plugin")
    }

    fn wake(&self, text: &str, _thread: Option<&str>) -> Result<(), WakeFailure> {
        let failed = |why: &str| WakeFailure::Failed(format!("its plugin: {why}"));
        let answer = ask_plugin(text).map_err(|error| failed(&error.to_string()))?;
        match answer.trim() {
            "sent" => Ok(()),
            "busy" => Err(WakeFailure::NotNow("it is busy".into())),
            "no_session" => Err(failed("there is no session before the first prompt")),
            _ => Err(failed("it could not start a turn")),
        }
    }

    fn pane(&self, _thread: Option<&str>) -> Option<Pane> {
        multiplexer::pane_of(self.process, |name| std::env::var(name).ok())
    }
}

/// Writes one line of JSON, and reads one word.
fn ask_plugin(text: &str) -> io::Result<String> {
    let socket = std::env::var(SOCKET_VARIABLE).map_err(io::Error::other)?;
    let token = std::env::var(TOKEN_VARIABLE).map_err(io::Error::other)?;
    let name = socket.to_fs_name::<GenericFilePath>()?;
    let mut stream = ConnectOptions::new().name(name).connect_sync()?;
    let request = json!({"token": token, "text": text});
    stream.write_all(format!("{request}\n").as_bytes())?;
    let mut answer = String::new();
    BufReader::new(stream).read_line(&mut answer)?;
    Ok(answer)
}
