//! A scripted MCP client in an agent's place.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use kah_proto::{Agent, Code, IoContext, Refusal, Result};
use serde_json::{Value, json};

use super::scratch::Scratch;
use crate::output::{CYAN, DIM, RED, Text, YELLOW};

pub struct StandIn {
    agent: Agent,
    shim: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl StandIn {
    pub fn start(scratch: &Scratch, agent: Agent) -> Result<Self> {
        let mut command = scratch.kahctl(&["mcp", "--agent", agent.name()])?;
        let mut shim = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .cannot("start a shim")?;
        let replies = BufReader::new(shim.stdout.take().expect("it was piped"));
        let mut stand_in = Self {
            agent,
            shim,
            replies,
            last_id: 0,
        };
        let client = json!({"name": "kah-demo", "version": "1"});
        stand_in.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        )?;
        stand_in.request("tools/call", json!({"name": "health_check"}))?;
        Ok(stand_in)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        let mut exchange = || -> io::Result<Value> {
            writeln!(
                self.shim.stdin.as_ref().ok_or(io::ErrorKind::BrokenPipe)?,
                "{request}"
            )?;
            let mut line = String::new();
            self.replies.read_line(&mut line)?;
            Ok(serde_json::from_str::<Value>(&line)?["result"].take())
        };
        exchange().cannot("talk to the shim")
    }

    pub fn narrate(&self, what: &str) {
        let colour = if self.agent == Agent::Claude {
            YELLOW
        } else {
            CYAN
        };
        Text::default()
            .styled(
                colour.bold(),
                format_args!("{:<18}", format!("{} (stand-in)", self.agent.title())),
            )
            .line(what)
            .print_if_read();
    }

    /// Calls a tool, and shows the state that it led to or the refusal. The demo ends if that is not `expected`.
    pub fn call(&mut self, tool: &str, arguments: Value, expected: &str) -> Result<()> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let result: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap_or_default())
                .unwrap_or_default();
        let outcome = result["code"]
            .as_str()
            .or(result["task"]["state"].as_str())
            .unwrap_or_default();
        let mut text = Text::default();
        text.styled(DIM, format_args!("{:18}{tool} → ", ""));
        match result["message"].as_str() {
            Some(message) => text
                .styled(RED, format_args!("refused, {outcome}: "))
                .line(message)
                .print_if_read(),
            None => text.line(outcome).print_if_read(),
        };
        if outcome == expected {
            return Ok(());
        }
        Err(Refusal::new(
            Code::CheckFailed,
            format!("The demo expected `{expected}` here."),
            "Please report this.",
        ))
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.shim.wait();
    }
}
