//! A project with the real clients onboarded and pointed at the scripted model.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use kah_testkit::{Ran, Sandbox, Shim, sandbox, task_create};
use serde_json::{Value, json};

use crate::model::{ASSIGNMENT, FROM_USER, Model, Turn};
use crate::onboarding::onboard_all;
use crate::past::Past;

pub fn here(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/real")
        .join(path);
    assert!(
        path.exists(),
        "{} is missing: run `npm ci --ignore-scripts` in tests/real",
        path.display()
    );
    path
}

/// Moves this thread, and all that it starts, to a network that has only loopback.
pub fn leave_the_network() {
    // SAFETY: `unshare` has no memory effects.
    assert_eq!(
        unsafe { libc::unshare(libc::CLONE_NEWNET) },
        0,
        "run this suite as root or under `unshare -r`"
    );
    Ran::of(std::process::Command::new("ip").args(["link", "set", "lo", "up"])).succeeded();
}

/// Puts the first tmux of this process's `PATH` before the system's, which may be older.
fn use_our_tmux(sandbox: &Sandbox) {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut programs = std::env::split_paths(&path).map(|folder| folder.join("tmux"));
    let tmux = programs.find(|program| program.exists());
    let tmux = tmux.expect("tmux is on PATH");
    std::os::unix::fs::symlink(tmux, sandbox.root.join("bin/tmux")).unwrap();
}

pub struct Rig {
    pub model: Model,
    pub sandbox: Sandbox,
    /// Of each window that is opened.
    pub past: Past,
}

impl std::ops::Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    /// Only the clients' own onboarding and folder trust are prepared. `kahctl init --fable5` does the rest.
    pub fn new() -> Self {
        leave_the_network();
        let model = Model::start();
        let mut sandbox = sandbox!();
        onboard_all(&mut sandbox, &model.url);
        use_our_tmux(&sandbox);
        let runtime = sandbox.root.join("run");
        sandbox.sh("mkdir -m 700 ../run");
        sandbox.set_env("XDG_RUNTIME_DIR", runtime);
        sandbox.set_env("SHELL", "/bin/bash");
        sandbox.set_env("TERM", "xterm-256color");
        // This is how `kahctl up` finds the private server.
        sandbox.set_env(
            "TMUX",
            format!("{},0,0", sandbox.root.join("tmux").display()),
        );
        sandbox.write("src/lib.txt", "one\ntwo\n");
        sandbox.git("init -q");
        sandbox.commit();
        sandbox.ok(&["init", "--fable5"]);
        Self {
            model,
            sandbox,
            past: Past::Nothing,
        }
    }

    pub fn with_past(mut self, past: Past) -> Self {
        self.past = past;
        self
    }

    /// What the user does when Codex says that hooks need review.
    pub fn trusting_hooks(self) -> Self {
        let mut command = self.command("codex");
        command.arg("app-server").stderr(Stdio::null());
        let mut server = Shim::spawn_directly(command);
        let greeting = server.request(
            "initialize",
            json!({"clientInfo": {"name": "test", "version": "1"}}),
        );
        server.response(greeting);
        let list = server.request("hooks/list", json!({"cwds": [self.project]}));
        let mut config = self.read(self.home.join(".codex/config.toml"));
        for hook in server.response(list)["result"]["data"][0]["hooks"]
            .as_array()
            .unwrap()
        {
            config += &format!(
                "\n[hooks.state.{}]\ntrusted_hash = {}\n",
                hook["key"], hook["currentHash"]
            );
        }
        server.close_input();
        self.write(self.home.join(".codex/config.toml"), config);
        self
    }

    #[track_caller]
    pub fn tmux(&self, words: &[&str]) -> String {
        Ran::of(
            self.command("tmux")
                .arg("-S")
                .arg(self.root.join("tmux"))
                .args(words),
        )
        .succeeded()
    }

    /// The agent's part of `kahctl status`, or null if it is not listed.
    pub fn status(&self, agent: &str) -> Value {
        let status = self.json(&["status"]);
        let agents = status["agents"].as_array().unwrap();
        let listed = agents.iter().find(|entry| entry["agent"] == agent);
        listed.cloned().unwrap_or_default()
    }

    /// How many windows of `agent` have joined, in all slots.
    pub fn windows(&self, agent: &str) -> u64 {
        let status = self.json(&["status", "--all"]);
        let slots = status["slots"].as_array().unwrap().iter();
        let agents = slots.flat_map(|slot| slot["agents"].as_array().unwrap());
        let joined =
            agents.filter(|entry| entry["agent"] == agent && entry["presence"] != "not connected");
        joined
            .map(|entry| 1 + entry["bystanders"].as_u64().unwrap())
            .sum()
    }

    /// How many turns of `agent` have begun with a wake-up.
    pub fn wake_ups(&self, agent: &str) -> usize {
        let woken = |turn: &&Turn| turn.agent == agent && turn.is_wake_up();
        self.model.requests().iter().filter(woken).count()
    }

    /// Each woken turn must have had what it was woken for in its first request.
    #[track_caller]
    pub fn assert_nothing_was_fetched(&self) {
        let mut woken = self.model.requests();
        woken.retain(Turn::is_wake_up);
        assert!(!woken.is_empty());
        for turn in woken {
            let is_told = turn.has_just_heard(ASSIGNMENT) || turn.has_just_heard(FROM_USER);
            assert!(is_told, "{turn:#?}");
        }
    }

    pub fn create_task(&self) -> String {
        self.create_task_titled("Third line")
    }

    pub fn create_task_titled(&self, title: &str) -> String {
        let created = self.json(&task_create(title, "Add it."));
        created["task"]["id"].as_str().unwrap().into()
    }

    /// Leaves only the validation to an agent that never comes.
    pub fn give_roles_to(&self, agent: &str) {
        let roles = json!({"designer": agent, "reviewer": agent, "implementer": agent, "validator": "absent"});
        self.set_policy("roles", roles);
        self.set_policy("designer_model", json!(null));
    }

    pub fn situation(&self) -> Value {
        self.json(&["status"])["task"]["situation"].take()
    }

    pub fn state(&self) -> String {
        self.json(&["task", "list"])["tasks"][0]["state"]
            .as_str()
            .unwrap()
            .into()
    }
}

impl Drop for Rig {
    /// Codex leaves a background server. Whatever has this rig's scratch home was started by this test.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let screens = "for pane in $(tmux list-panes -a -F '#D'); do tmux capture-pane -p -t $pane | grep . ; echo ====; done";
            let shown = Ran::of(self.command("sh").args([
                "-c",
                &format!("{screens}; kahctl status; kahctl daemon logs -n 30"),
            ]));
            let last_request = self.model.requests().pop();
            eprintln!("{}\n{last_request:?}", shown.stdout);
        }
        for _ in 0..3 {
            self.run(&["daemon", "stop"]);
            self.end_strays();
        }
    }
}
