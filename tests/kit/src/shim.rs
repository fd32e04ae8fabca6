//! Talking to an MCP server as its client does.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

use serde_json::{Value, json};

use crate::{Parent, TIMEOUT, signal};

/// An MCP server on pipes, with this as its client.
pub struct Shim {
    /// The shim's parent, unless the server was started directly.
    child: Child,
    pub(crate) pid: u32,
    pub initialized: Value,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// Responses that came before they were asked for.
    early: Vec<Value>,
}

impl Shim {
    /// Starts a shim under a [`Parent`] of its own, and says nothing to it.
    pub fn spawn(command: Command) -> Self {
        Parent::of(&command).spawn()
    }

    /// As [`Shim::spawn`], but as a child of this process. This is for every program other than `kahctl mcp`.
    pub fn spawn_directly(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let input = child.stdin.take();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self {
            pid: child.id(),
            child,
            initialized: Value::Null,
            input,
            output,
            last_id: 0,
            early: Vec::new(),
        }
    }

    /// Starts a shim under a [`Parent`] of its own, and initializes it as a client of that name.
    pub fn start(command: Command, client: &str) -> Self {
        Parent::of(&command).start(client)
    }

    /// Of the shim itself, not of its parent.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Kills the shim, and returns once it and its parent have gone.
    pub fn kill(&mut self) {
        // A parent that has ended has collected the shim, whose id may be another process's by now.
        if let Ok(None) = self.child.try_wait() {
            signal(self.pid, libc::SIGKILL);
            self.wait();
        }
    }

    /// Waits for the shim to end by itself.
    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }

    pub fn initialize(&mut self, client: &str) {
        self.initialize_with(client, json!({}));
    }

    pub fn initialize_with(&mut self, client: &str, capabilities: Value) {
        let info = json!({"name": client, "version": "1"});
        let id = self.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": info}),
        );
        self.initialized = self.response(id)["result"].take();
        self.notify("notifications/initialized", json!({}));
    }

    pub fn write_line(&mut self, line: &str) {
        self.input
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write_line(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write_line(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        );
        self.last_id
    }

    /// Returns once the shim has written something, without reading it.
    #[track_caller]
    pub fn await_output(&mut self) {
        let mut output = libc::pollfd {
            fd: self.output.get_ref().as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: the pointer is to one valid `pollfd`.
        let ready = !self.output.buffer().is_empty()
            || unsafe { libc::poll(&mut output, 1, TIMEOUT.as_millis() as i32) } > 0;
        assert!(ready, "the shim did not answer");
    }

    #[track_caller]
    pub fn read_line(&mut self) -> String {
        self.await_output();
        let mut line = String::new();
        assert_ne!(
            self.output.read_line(&mut line).unwrap(),
            0,
            "the shim has ended"
        );
        line
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        loop {
            if let Some(index) = self.early.iter().position(|response| response["id"] == id) {
                return self.early.remove(index);
            }
            let line = self.read_line();
            self.early.push(serde_json::from_str(&line).unwrap());
        }
    }

    pub fn tools(&mut self) -> Value {
        let id = self.request("tools/list", json!({}));
        self.response(id)["result"]["tools"].take()
    }

    /// Starts a call. `Value::Null` stands for no arguments.
    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        let arguments = if arguments.is_null() {
            json!({})
        } else {
            arguments
        };
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Starts a wait, and returns once the daemon has it.
    pub fn begin_wait(&mut self) -> u64 {
        let id = self.begin("wait_for_messages", json!({"timeout_ms": 600_000}));
        self.ok("health_check", Value::Null);
        id
    }

    pub fn cancel(&mut self, id: u64) {
        self.notify("notifications/cancelled", json!({"requestId": id}));
    }

    /// The call's result or its refusal. Either must be one JSON text within the size limit.
    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Result<Value, Value> {
        let response = self.response(id);
        let text = response["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{response}"));
        assert!(text.len() <= 32_768, "a result of {} bytes", text.len());
        let json = serde_json::from_str(text).unwrap();
        if response["result"]["isError"] == true {
            Err(json)
        } else {
            Ok(json)
        }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let id = self.begin(tool, arguments);
        self.finish(id)
    }

    /// For a shim that may be killed at any moment: `None` if it has gone without answering.
    pub fn call_if_alive(&mut self, tool: &str, arguments: Value) -> Option<Result<Value, Value>> {
        self.last_id += 1;
        let call = json!({"jsonrpc": "2.0", "id": self.last_id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
        self.input
            .as_mut()?
            .write_all(format!("{call}\n").as_bytes())
            .ok()?;
        let mut line = String::new();
        self.await_output();
        self.output.read_line(&mut line).ok()?;
        self.early.push(serde_json::from_str(&line).ok()?);
        Some(self.finish(self.last_id))
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).unwrap()
    }

    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let refusal = self.call(tool, arguments).unwrap_err();
        assert_eq!(refusal["code"], code, "{refusal}");
        assert_ne!(refusal["hint"], "");
        refusal
    }

    #[track_caller]
    pub fn send(&mut self, text: &str) -> Value {
        self.ok("send_message", json!({"text": text}))
    }

    /// Reads until nothing is left.
    #[track_caller]
    pub fn read_all(&mut self) -> Vec<Value> {
        let mut all = Vec::new();
        loop {
            let mut result = self.ok("check_messages", Value::Null);
            all.append(result["messages"].as_array_mut().unwrap());
            if result["has_more"] == false {
                return all;
            }
        }
    }

    #[track_caller]
    pub fn read_texts(&mut self) -> Vec<String> {
        self.read_all()
            .iter()
            .map(|message| message["content"].as_str().unwrap().to_owned())
            .collect()
    }

    /// What a dying client does to its server.
    pub fn close_input(&mut self) {
        self.input = None;
    }
}

impl Drop for Shim {
    fn drop(&mut self) {
        self.kill();
    }
}
