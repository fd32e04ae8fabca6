//! The control socket of Codex's shared background server. The API is experimental, so nothing here is relied on:
//! where a question gets no answer, the wake-up goes ahead without it.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use interprocess::local_socket::traits::{Stream as _, StreamCommon};
use interprocess::local_socket::{ConnectOptions, GenericFilePath, Stream, ToFsName};
use jiff::Timestamp;
use kah_proto::WAKE_PREFIX;
use kah_proto::process::Process;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::{app_server, files, windows};
use crate::json_rpc::{self, Transport};
use crate::setup::SERVER;

const SOCKET: &str = "app-server-control/app-server-control.sock";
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

/// Fails if it is not there.
pub fn socket() -> io::Result<PathBuf> {
    let home = files::home().map_err(|refusal| io::Error::other(refusal.message))?;
    home.join(SOCKET).canonicalize()
}

/// A connection to the shared server.
pub struct Server(json_rpc::Client<WebSocket<Stream>>);

impl Server {
    /// Fails if the socket's listener is not `own_client`.
    pub fn connect(own_client: Process) -> io::Result<Self> {
        let name = socket()?.to_fs_name::<GenericFilePath>()?;
        let stream = ConnectOptions::new().name(name).connect_sync()?;
        let listener = stream.peer_creds()?.pid();
        if listener.is_some_and(|pid| pid as u32 != own_client.pid) {
            return Err(io::Error::other("it belongs to another Codex"));
        }
        stream.set_recv_timeout(Some(TIMEOUT))?;
        let (socket, _) = tungstenite::client("ws://localhost/", stream)
            .map_err(|error| io::Error::other(error.to_string()))?;
        let mut client = json_rpc::Client::new(socket);
        client
            .ask("initialize", app_server::greeting())
            .map_err(io::Error::other)?;
        Ok(Self(client))
    }

    /// Null if there is no answer.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.0.ask(method, params).unwrap_or_default()
    }

    fn thread(&mut self, id: &str) -> Value {
        let answer = self.ask("thread/read", json!({"threadId": id}));
        answer["thread"].clone()
    }

    fn loaded_threads(&mut self) -> Vec<String> {
        let loaded = self.ask("thread/loaded/list", json!({}));
        let ids = items(&loaded).iter().filter_map(Value::as_str);
        ids.map(String::from).collect()
    }

    /// Calls `health_check` in each window of this folder. That tells each one's shim its thread, with no model
    /// request and nothing on screen.
    pub fn call_each_window_here(&mut self) {
        let here = std::env::current_dir().ok();
        for id in self.loaded_threads() {
            let thread = self.thread(&id);
            let folder = thread["cwd"].as_str();
            let folder = folder.and_then(|folder| std::fs::canonicalize(folder).ok());
            if thread["threadSource"] == "user" && folder == here {
                let call = json!({
                    "threadId": id,
                    "server": SERVER,
                    "tool": "health_check",
                    "arguments": {},
                });
                self.ask("mcpServer/tool/call", call);
            }
        }
    }

    /// A loopback port that the thread's window listens on for as long as it is open.
    pub fn window_port(&mut self, thread: &str) -> Option<u16> {
        let query = json!({
            "threadId": thread,
            "serverName": "codex_tui",
            "detail": "toolsAndAuthOnly",
        });
        let servers = self.ask("mcpServerStatus/list", query);
        let origin = items(&servers).first()?["httpOrigin"].as_str()?;
        let port = origin.strip_prefix("http://127.0.0.1:")?;
        port.trim_end_matches('/').parse().ok()
    }

    /// Whether the thread's window has closed, or has begun another conversation since this one was last used.
    /// `opened` is when the window began or resumed this one. False unless it is certain.
    pub fn is_out_of_sight(&mut self, thread: &str, opened: Timestamp) -> bool {
        let Some(port) = self.window_port(thread) else {
            return false;
        };
        if windows::has_given_up_port(port) {
            return true;
        }
        let last_turn = self.thread(thread)["recencyAt"].as_i64().unwrap_or(0);
        for other in self.loaded_threads() {
            let is_newer = creation_time(&other)
                .is_some_and(|created| created > opened && created.as_second() > last_turn);
            if is_newer
                && other != thread
                && self.thread(&other)["threadSource"] == "user"
                && self.window_port(&other) == Some(port)
            {
                return true;
            }
        }
        false
    }

    /// After Esc, Codex holds its queue until the user's next turn. Returns whether a wake-up of ours is in it.
    pub fn release_held_wake_up(&mut self, thread: &str) -> bool {
        let queue = self.ask("thread/queue/list", json!({"threadId": thread}));
        let Some(ours) = items(&queue).iter().find(|queued| is_wake_up(queued)) else {
            return false;
        };
        if self.thread(thread)["status"]["type"] == "idle" {
            let start = json!({"threadId": thread, "queuedSubmissionId": ours["id"]});
            self.ask("thread/queue/start", start);
        }
        true
    }
}

/// The items in the answer to a `list` request.
fn items(answer: &Value) -> &[Value] {
    match answer["data"].as_array() {
        Some(items) => items,
        None => &[],
    }
}

/// A thread's id is a UUID of version 7, whose first twelve digits are a time in milliseconds. The server's own
/// `createdAt` is the present time until the thread's first prompt.
fn creation_time(thread: &str) -> Option<Timestamp> {
    let digits = thread.replace('-', "");
    let milliseconds = i64::from_str_radix(digits.get(..12)?, 16).ok()?;
    Timestamp::from_millisecond(milliseconds).ok()
}

fn is_wake_up(queued: &Value) -> bool {
    let text = queued["input"][0]["text"].as_str();
    text.is_some_and(|text| text.starts_with(WAKE_PREFIX))
}
