//! A stand-in for a client program.

use std::path::PathBuf;

use kah_proto::{Purpose, wake_text};
use serde_json::{Value, json};

use crate::{Ran, Sandbox, Shim, eventually};

/// Starts the shim as its child, then runs each job that it is told of.
const CLIENT: &str = r#"
exec 3<&0; kahctl mcp --agent "$@" <&3 & exec 3<&- </dev/null >/dev/null
while read job <"$FOLDER/jobs"; do sh "$FOLDER/$job" >"$FOLDER/out" 2>"$FOLDER/err"; echo $? >"$FOLDER/code$job"; done"#;
/// A shim wakes Codex by running its client's program with `queue`. That program is `sh` here, which runs this file.
const QUEUE: &str = "echo \"$*\" >> ../wake-ups; test ! -e ../queue-fails";

const CODEX: &str = "codex-mcp-client";

/// A process that joins under a real client's name, and can run hooks and commands as its descendants.
pub struct FakeClient {
    shim: Shim,
    agent: String,
    folder: PathBuf,
    jobs: usize,
    pub thread: String,
}

impl std::ops::Deref for FakeClient {
    type Target = Shim;

    fn deref(&self) -> &Shim {
        &self.shim
    }
}

impl std::ops::DerefMut for FakeClient {
    fn deref_mut(&mut self) -> &mut Shim {
        &mut self.shim
    }
}

impl FakeClient {
    /// `agent` may be followed by more of the shim's arguments.
    pub fn start(sandbox: &Sandbox, agent: &str) -> Self {
        let client = if agent.split(' ').next() == Some("codex") {
            CODEX
        } else {
            "claude-code"
        };
        Self::named(sandbox, agent, client)
    }

    /// One that gives `client` as its `clientInfo.name`.
    pub fn named(sandbox: &Sandbox, agent: &str, client: &str) -> Self {
        let arguments: Vec<_> = agent.split(' ').collect();
        let folder = tempfile::tempdir_in(&sandbox.root).unwrap().keep();
        sandbox.sh(&format!("mkfifo '{}/jobs'", folder.display()));
        sandbox.write("queue", QUEUE);
        let mut command = sandbox.command("sh");
        command
            .args(["-c", CLIENT, "client"])
            .args(&arguments)
            .env("FOLDER", &folder);
        // The script is the shim's parent already.
        let mut shim = Shim::spawn_directly(command);
        shim.initialize(client);
        let thread = format!("thread-{}", shim.pid());
        let meta = if client == CODEX {
            json!({"threadId": thread})
        } else {
            json!({})
        };
        let joining = shim.request("tools/call", json!({"name": "health_check", "_meta": meta}));
        assert!(shim.finish(joining).unwrap()["daemon"].is_object());
        Self {
            shim,
            agent: arguments[0].into(),
            folder,
            jobs: 0,
            thread,
        }
    }

    /// Of the client, not of its shim.
    pub fn pid(&self) -> u32 {
        self.shim.pid()
    }

    /// As the agent's shell tool would.
    pub fn run(&mut self, script: &str) -> Ran {
        self.jobs += 1;
        std::fs::write(self.folder.join(self.jobs.to_string()), script).unwrap();
        std::fs::write(self.folder.join("jobs"), format!("{}\n", self.jobs)).unwrap();
        let read = |name: &str| std::fs::read_to_string(self.folder.join(name)).unwrap_or_default();
        let code = || read(&format!("code{}", self.jobs)).trim().parse().ok();
        eventually("the job ends", || code().is_some());
        Ran {
            code: code(),
            stdout: read("out"),
            stderr: read("err"),
        }
    }

    /// Fires a hook, and returns its reason for a denial.
    pub fn hook(&mut self, event: &str, fields: Value) -> Option<String> {
        let output = self.hook_output(event, fields);
        let reason = output["permissionDecisionReason"].as_str()?;
        assert_eq!(output["permissionDecision"], "deny");
        Some(reason.into())
    }

    /// Fires a hook, and returns what it adds to the model's next request.
    pub fn told_at(&mut self, event: &str, fields: Value) -> String {
        let output = self.hook_output(event, fields);
        assert!(output.is_null() || output["hookEventName"] == event);
        output["additionalContext"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    /// A wake-up for its turn as `role` starts a turn. Returns what the hook adds.
    pub fn woken_as(&mut self, role: &str) -> String {
        let prompt = wake_text(Purpose::Turn(role.parse().unwrap()), 1);
        self.told_at("UserPromptSubmit", json!({"prompt": prompt}))
    }

    /// A tool call has ended. Returns what the hook adds.
    pub fn after_tool(&mut self) -> String {
        self.told_at("PostToolUse", json!({"tool_name": "Read"}))
    }

    pub fn end_turn(&mut self) {
        self.hook("Stop", json!({}));
    }

    fn hook_output(&mut self, event: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = event.into();
        fields["session_id"] = self.thread.clone().into();
        std::fs::write(self.folder.join("event"), fields.to_string()).unwrap();
        let printed = self
            .run(&format!(
                "kahctl hook --agent {} < \"$FOLDER/event\"",
                self.agent
            ))
            .succeeded();
        serde_json::from_str::<Value>(&printed).unwrap_or_default()["hookSpecificOutput"].take()
    }
}
