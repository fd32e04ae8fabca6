//! The control socket of Codex's shared background server. The API is experimental, so nothing here is relied on:
//! where a question gets no answer, the wake-up goes ahead without it.

use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use interprocess::local_socket::traits::{Stream as _, StreamCommon};
use interprocess::local_socket::{ConnectOptions, GenericFilePath, Stream, ToFsName};
use kah_proto::WAKE_PREFIX;
use kah_proto::process::Process;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::json_rpc::{self, Transport};
use crate::setup::{SERVER, codex};

const TIMEOUT: Duration = Duration::from_secs(5);

impl Transport for WebSocket<Stream> {
    fn send(&mut self, message: &str) -> io::Result<()> {
        WebSocket::send(self, Message::text(message)).map_err(io::Error::other)
    }

    fn receive(&mut self) -> io::Result<String> {
        let message = self.read().map_err(io::Error::other)?;
        Ok(String::from_utf8_lossy(&message.into_data()).into_owned())
    }
}

pub struct Server(json_rpc::Client<WebSocket<Stream>>);

impl Server {
    pub fn connect(own_client: Process) -> io::Result<Self> {
        let home = codex::home().map_err(|refusal| io::Error::other(refusal.message))?;
        let path = home
            .join("app-server-control/app-server-control.sock")
            .canonicalize()?;
        let stream = ConnectOptions::new()
            .name(path.to_fs_name::<GenericFilePath>()?)
            .connect_sync()?;
        if stream
            .peer_creds()?
            .pid()
            .is_some_and(|pid| pid as u32 != own_client.pid)
        {
            return Err(io::Error::other("it is another Codex's"));
        }
        stream.set_recv_timeout(Some(TIMEOUT))?;
        let (socket, _) = tungstenite::client("ws://localhost/", stream)
            .map_err(|error| io::Error::other(error.to_string()))?;
        let mut server = Self(json_rpc::Client::new(socket));
        server
            .ask("initialize", codex::app_server_greeting())
            .ok_or(io::ErrorKind::InvalidData)?;
        Ok(server)
    }

    fn ask(&mut self, method: &str, params: Value) -> Option<Value> {
        self.0.ask(method, params).ok()
    }

    fn thread(&mut self, id: &str) -> Value {
        self.ask("thread/read", json!({"threadId": id}))
            .unwrap_or_default()["thread"]
            .take()
    }

    /// Calls `health_check` in each window of this folder. That tells each one's shim its thread, with no model
    /// request and nothing on screen.
    pub fn call_each_window_here(&mut self) {
        let here = std::env::current_dir().ok();
        let loaded = self
            .ask("thread/loaded/list", json!({}))
            .unwrap_or_default();
        for id in loaded["data"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            let thread = self.thread(id);
            let folder = thread["cwd"]
                .as_str()
                .and_then(|folder| std::fs::canonicalize(folder).ok());
            if thread["threadSource"] == "user" && folder == here {
                self.ask(
                    "mcpServer/tool/call",
                    json!({"threadId": id, "server": SERVER, "tool": "health_check", "arguments": {}}),
                );
            }
        }
    }

    /// A loopback port that the thread's window listens on for as long as it is open.
    pub fn window_port(&mut self, thread: &str) -> Option<u16> {
        let query =
            json!({"threadId": thread, "serverName": "codex_tui", "detail": "toolsAndAuthOnly"});
        let origin = self.ask("mcpServerStatus/list", query)?["data"][0]["httpOrigin"].take();
        origin
            .as_str()?
            .strip_prefix("http://127.0.0.1:")?
            .trim_end_matches('/')
            .parse()
            .ok()
    }

    pub fn window_is_closed(&mut self, thread: &str) -> bool {
        let refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
        self.window_port(thread)
            .is_some_and(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err_and(refused))
    }

    /// After Esc, Codex holds its queue until the user's next turn. Returns whether a wake-up of ours is in it.
    pub fn release_held_wake_up(&mut self, thread: &str) -> bool {
        let queue = self
            .ask("thread/queue/list", json!({"threadId": thread}))
            .unwrap_or_default();
        let is_ours = |queued: &&Value| {
            queued["input"][0]["text"]
                .as_str()
                .is_some_and(|text| text.starts_with(WAKE_PREFIX))
        };
        let Some(ours) = queue["data"].as_array().into_iter().flatten().find(is_ours) else {
            return false;
        };
        if self.thread(thread)["status"]["type"] == "idle" {
            self.ask(
                "thread/queue/start",
                json!({"threadId": thread, "queuedSubmissionId": ours["id"]}),
            );
        }
        true
    }
}
