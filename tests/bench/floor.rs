//! The least that this machine needs for the same work.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::Duration;

use kah_testkit::Sandbox;

use crate::measure::timed;

pub const RELAY: &str = "--relay";

/// Copies lines from input to output, first appending and syncing each to `log` if there is one.
pub fn relay(log: Option<&String>) {
    let mut log = log.map(|path| {
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(path)
            .unwrap()
    });
    let mut line = String::new();
    while std::io::stdin().read_line(&mut line).unwrap() > 0 {
        if let Some(log) = &mut log {
            log.write_all(line.as_bytes())
                .and_then(|()| log.sync_data())
                .unwrap();
        }
        std::io::stdout().write_all(line.as_bytes()).unwrap();
        line.clear();
    }
}

/// Three idle processes in a pipe; the middle one appends and syncs.
pub struct Pipeline {
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    stages: Vec<Child>,
}

impl Pipeline {
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut stages: Vec<Child> = Vec::new();
        for log in [None, Some(sandbox.root.join("floor.log")), None] {
            let input = stages
                .last_mut()
                .map_or_else(Stdio::piped, |last| last.stdout.take().unwrap().into());
            let mut stage = sandbox.command(std::env::current_exe().unwrap());
            stages.push(
                stage
                    .arg(RELAY)
                    .args(log)
                    .stdin(input)
                    .stdout(Stdio::piped())
                    .spawn()
                    .unwrap(),
            );
        }
        Self {
            input: stages[0].stdin.take(),
            output: BufReader::new(stages[2].stdout.take().unwrap()),
            stages,
        }
    }

    pub fn pass(&mut self, text: &str) -> Duration {
        let line = format!("{text}\n");
        timed(|| {
            self.input
                .as_mut()
                .unwrap()
                .write_all(line.as_bytes())
                .unwrap();
            self.output.read_line(&mut String::new()).unwrap()
        })
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.input = None;
        self.stages.iter_mut().for_each(|stage| drop(stage.wait()));
    }
}

/// From start to exit, with `input` on a pipe and the output read.
pub fn run_time(command: &mut std::process::Command, input: &[u8]) -> Duration {
    timed(|| kah_testkit::Ran::with_input(command, input).succeeded())
}

pub fn empty_process(sandbox: &Sandbox) -> Duration {
    run_time(&mut sandbox.command("/usr/bin/true"), b"")
}
