//! JSON-RPC with a child process that may hang.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use crate::json_rpc::{Client, Transport};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

/// A program that is started to answer a few questions. Its errors are texts for the doctor's report.
pub struct Talk(Client<ChildLines>);

impl Talk {
    pub fn start(command: &mut Command) -> Result<Self, String> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| {
            let program = command.get_program().display();
            format!("{program} does not start: {error}")
        })?;
        let output = child.stdout.take().expect("it was piped");
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || forward_lines(output, &sender));
        Ok(Self(Client::new(ChildLines { child, lines })))
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.0
            .ask(method, params)
            .map_err(|error| error.to_string())
    }
}

/// A child with one message on each line. A thread reads its output, because a pipe has no read timeout.
struct ChildLines {
    child: Child,
    lines: mpsc::Receiver<String>,
}

fn forward_lines(output: ChildStdout, sender: &mpsc::Sender<String>) {
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        if sender.send(line).is_err() {
            return;
        }
    }
}

impl Transport for ChildLines {
    fn send(&mut self, message: &str) -> io::Result<()> {
        let input = self.child.stdin.as_mut().expect("it was piped");
        writeln!(input, "{message}")
    }

    fn receive(&mut self) -> io::Result<String> {
        self.lines
            .recv_timeout(ANSWER_TIMEOUT)
            .map_err(io::Error::other)
    }
}

impl Drop for ChildLines {
    fn drop(&mut self) {
        // The end of its input also ends a program that the child only launched.
        self.child.stdin = None;
        if self.child.kill().is_ok() {
            let _ = self.child.wait();
        }
    }
}
