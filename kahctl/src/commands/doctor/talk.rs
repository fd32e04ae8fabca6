//! Lines of JSON-RPC with a child process that may hang.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Talk {
    child: Child,
    lines: mpsc::Receiver<String>,
    last_id: u64,
}

impl Talk {
    pub fn start(command: &mut Command) -> Result<Self, String> {
        let started = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn();
        let mut child = started.map_err(|error| {
            format!(
                "{} does not start: {error}",
                command.get_program().display()
            )
        })?;
        let (output, (sender, lines)) =
            (child.stdout.take().expect("it was piped"), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self {
            child,
            lines,
            last_id: 0,
        })
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.child
            .stdin
            .as_ref()
            .map(|mut input| writeln!(input, "{request}"));
        loop {
            let line = self
                .lines
                .recv_timeout(TIMEOUT)
                .map_err(|_| format!("it does not answer `{method}`"))?;
            let mut response: Value = serde_json::from_str(&line).unwrap_or_default();
            if response["id"] == self.last_id {
                return response
                    .get_mut("result")
                    .map(Value::take)
                    .ok_or_else(|| format!("it refuses `{method}`: {line}"));
            }
        }
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        // The end of its input also ends a program that the child only launched.
        self.child.stdin = None;
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
