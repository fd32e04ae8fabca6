//! A scripted MCP client in an agent's place.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitCode, Stdio};

use anstyle::Style;
use kah_proto::{Agent, Code, IoContext, Refusal, Result};
use serde_json::{Value, json};

use super::scratch::Scratch;
use crate::json_rpc::{self, Transport};
use crate::output::{DIM, RED, Text};

/// The request with which the demo has a stand-in's client run `kahctl task verify`.
const VERIFY: &str = "demo/verify";

/// Is the agent's client: it passes each request on to a shim, and runs the agent's commands itself.
///
/// To kah, the process that starts a shim is an agent's client, and so is all that descends from it. The demo runs
/// the user's commands, so each agent needs a process other than the demo.
pub fn run_client(agent: Agent) -> Result<ExitCode> {
    let kahctl = std::env::current_exe().cannot("find this program")?;
    let mut shim = Command::new(&kahctl)
        .args(["mcp", "--agent", agent.name()])
        .stdin(Stdio::piped())
        .spawn()
        .cannot("start a shim")?;
    let input = shim.stdin.take().expect("it was piped");
    let served = serve(&kahctl, input);
    shim.wait().cannot("wait for the shim")?;
    served.cannot("talk to the shim")?;
    Ok(ExitCode::SUCCESS)
}

/// The shim writes to the same output. The demo waits for each answer, so the two never write at once.
fn serve(kahctl: &Path, mut shim: ChildStdin) -> io::Result<()> {
    for line in io::stdin().lines() {
        let line = line?;
        let request: Value = serde_json::from_str(&line)?;
        if request["method"] != VERIFY {
            writeln!(shim, "{line}")?;
            continue;
        }
        let output = Command::new(kahctl).args(["task", "verify"]).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": printed});
        writeln!(io::stdout(), "{response}")?;
    }
    Ok(())
}

/// Calls one agent's tools, and shows the user what it does.
pub struct StandIn {
    agent: Agent,
    colour: Style,
    shim: json_rpc::Client<Shim>,
}

impl StandIn {
    pub fn start(scratch: &Scratch, agent: Agent, colour: Style) -> Result<Self> {
        let mut command = scratch.kahctl(&["demo", "--client-of", agent.name()])?;
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .cannot("start a shim")?;
        let replies = BufReader::new(process.stdout.take().expect("it was piped"));
        let mut stand_in = Self {
            agent,
            colour,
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
        let name = format!("{} (stand-in)", self.agent.title());
        Text::default()
            .styled(self.colour.bold(), format_args!("{name:<18}"))
            .line(what)
            .print_if_read();
    }

    /// Runs `kahctl task verify` as this agent, and shows each check with its result.
    pub fn verify(&mut self) -> Result<()> {
        let printed = self.request(VERIFY, json!({}))?;
        let mut text = Text::default();
        for line in printed.as_str().unwrap_or_default().lines() {
            text.line(format_args!("{:18}{line}", ""));
        }
        text.print_if_read();
        Ok(())
    }

    /// Calls a tool, and shows the state that it led to or the refusal. The demo ends if that is not `expected`.
    pub fn call(&mut self, tool: &str, arguments: Value, expected: &str) -> Result<()> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let json = result["content"][0]["text"].as_str().unwrap_or_default();
        let result: Value = serde_json::from_str(json).unwrap_or_default();
        let outcome = result["code"]
            .as_str()
            .or(result["task"]["state"].as_str())
            .unwrap_or_default();
        let mut text = Text::default();
        text.styled(DIM, format_args!("{:18}{tool} → ", ""));
        if let Some(message) = result["message"].as_str() {
            text.styled(RED, format_args!("refused, {outcome}: "));
            text.line(message);
        } else {
            text.line(outcome);
        }
        text.print_if_read();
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

/// The pipes of a running shim, with one message on each line. `process` is its parent.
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
        // Waiting closes the input, which ends the shim and then its parent.
        let _ = self.process.wait();
    }
}
