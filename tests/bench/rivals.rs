//! Other tools, where their commands are given. Each runs in a sandbox of its own; see `docs/performance.md`.

use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use kah_testkit::{Ran, Sandbox, Shim, sandbox};

use crate::measure::timed;

/// kyw-agent-harness, run by Bun from a checkout.
pub struct Original {
    pub sandbox: Sandbox,
    bun: String,
    checkout: String,
}

impl Original {
    pub fn find() -> Option<Self> {
        let [bun, checkout] =
            ["KAH_BENCH_BUN", "KAH_BENCH_ORIGINAL"].map(|name| std::env::var(name).ok());
        let (bun, checkout, sandbox) = (bun?, checkout?, sandbox!());
        // It starts its broker by that name.
        sandbox.sh(&format!("ln -s '{bun}' ../bin/bun; git init -q"));
        Some(Self {
            sandbox,
            bun,
            checkout,
        })
    }

    pub fn shim_in(&self, folder: &Path, agent: &str) -> Shim {
        let mut command = self.sandbox.command(&self.bun);
        command
            .arg(format!("{}/start-{agent}.ts", self.checkout))
            .current_dir(folder)
            .stderr(Stdio::null());
        command
            .env("BRIDGE_WORKSPACE_ROOT", folder)
            .env("BRIDGE_DISABLE_AUTOREPLY", "1");
        let mut shim = Shim::spawn_directly(command);
        shim.initialize("bench");
        shim
    }

    pub fn shim(&self, agent: &str) -> Shim {
        self.shim_in(&self.sandbox.project, agent)
    }
}

impl Drop for Original {
    fn drop(&mut self) {
        self.sandbox.end_strays();
    }
}

/// It has no MCP server: its agents run `hcom send` and `hcom listen`.
pub struct Hcom {
    sandbox: Sandbox,
    program: String,
    names: [String; 2],
}

impl Hcom {
    pub fn find() -> Option<Self> {
        let (program, sandbox) = (std::env::var("KAH_BENCH_HCOM").ok()?, sandbox!());
        let join = |()| {
            Ran::of(sandbox.command(&program).arg("start"))
                .succeeded()
                .split([':', ']'])
                .nth(1)
                .unwrap()
                .to_owned()
        };
        Some(Self {
            names: [(), ()].map(join),
            sandbox,
            program,
        })
    }

    /// From the start of a send until a listener that was blocked prints.
    pub fn deliver(&self, text: &str) -> Duration {
        let [from, to] = &self.names;
        let mut listen = self.sandbox.command(&self.program);
        let mut listener = listen
            .args(["listen", "--json", "--timeout", "30", "--name", to])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(150));
        let (mut send, mut output, mut sender) = (
            self.sandbox.command(&self.program),
            listener.stdout.take().unwrap(),
            None,
        );
        send.args(["send", &format!("@{to}"), "--name", from, "--", text])
            .stdout(Stdio::null());
        let taken = timed(|| {
            sender = send.spawn().ok();
            output.read_exact(&mut [0]).unwrap();
        });
        assert!(std::io::read_to_string(output).unwrap().contains(text));
        assert!(listener.wait().unwrap().success() && sender.unwrap().wait().unwrap().success());
        taken
    }
}

impl Drop for Hcom {
    fn drop(&mut self) {
        self.sandbox.end_strays();
    }
}
