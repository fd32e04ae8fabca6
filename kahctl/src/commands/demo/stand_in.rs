//! A scripted MCP client in an agent's place.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use kah_proto::{Agent, Code, IoContext, Refusal, Result};
use serde_json::{Value, json};

use super::scratch::Scratch;
use crate::json_rpc::{self, Transport};
use crate::output::{CYAN, DIM, RED, Text, YELLOW};

pub struct StandIn {
    agent: Agent,
    shim: json_rpc::Client<Shim>,
}

impl StandIn {
    pub fn start(scratch: &Scratch, agent: Agent) -> Result<Self> {
        let mut command = scratch.kahctl(&["mcp", "--agent", agent.name()])?;
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .cannot("start a shim")?;
        let replies = BufReader::new(process.stdout.take().expect("it was piped"));
        let mut stand_in = Self {
            agent,
            shim: json_rpc::Client::new(Shim { process, replies }),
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
        self.shim
            .ask(method, params)
            .map_err(io::Error::other)
            .cannot("talk to the shim")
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

/// A running `kahctl mcp`, with one message on each line.
struct Shim {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Transport for Shim {
    fn send(&mut self, message: &str) -> io::Result<()> {
        let input = self.process.stdin.as_mut().expect("it was piped");
        writeln!(input, "{message}")
    }

    fn receive(&mut self) -> io::Result<String> {
        let mut line = String::new();
        if self.replies.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(line)
    }
}

impl Drop for Shim {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}
