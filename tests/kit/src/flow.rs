use serde_json::{Value, json};

use crate::{Sandbox, Shim, task_create};

pub fn design() -> Value {
    json!({
        "requirements": "Add a third line.",
        "architecture": "One file.",
        "implementation_plan": "1. Append.",
        "test_plan": "Look for the line.",
        "risks": "None known.",
        "acceptance_criteria": [{"id": "AC1", "text": "The line is there."}],
        "planned_files": ["src/**"],
    })
}

pub fn passing() -> Value {
    json!({"verdict": "pass", "report": "It holds.", "criteria": [{"id": "AC1", "met": true, "evidence": "I read it."}]})
}

/// Both agents' shims and a task. The shims end before the sandbox does.
pub struct Pair {
    pub claude: Shim,
    pub codex: Shim,
    pub design: Value,
    pub id: String,
    pub sandbox: Sandbox,
}

impl std::ops::Deref for Pair {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Pair {
    pub fn without_task(sandbox: Sandbox) -> Self {
        Self {
            claude: sandbox.shim("claude"),
            codex: sandbox.shim("codex"),
            design: design(),
            id: String::new(),
            sandbox,
        }
    }

    pub fn new(sandbox: Sandbox) -> Self {
        let mut pair = Self::without_task(sandbox);
        pair.create_task();
        pair
    }

    pub fn create_task(&mut self) {
        let created = self.json(&task_create("Third line", "Add it."));
        self.id = created["task"]["id"].as_str().unwrap().into();
    }

    pub fn task(&self) -> Value {
        self.json(&["task", "status", &self.id])["task"].take()
    }

    pub fn task_file(&self) -> String {
        format!(".bridge/tasks/{}/task.json", self.id)
    }

    /// Edits `task.json` behind the daemon's back, and has a new daemon read it.
    pub fn forge(&self, edit: impl FnOnce(&mut Value)) {
        let mut task: Value = serde_json::from_str(&self.read(self.task_file())).unwrap();
        edit(&mut task);
        self.write(self.task_file(), task.to_string());
        self.ok(&["daemon", "restart"]);
    }

    pub fn review(&mut self, verdict: &str) -> Value {
        let version = self.task()["design_version"].take();
        self.codex.ok(
            "submit_design_review",
            json!({"design_version": version, "verdict": verdict, "review": "Findings."}),
        )
    }

    /// What the validator is told, which is also how it comes to have read the task.
    pub fn told_to_validator(&mut self) -> String {
        self.claude.ok("get_active_task", Value::Null)["task"]["next_action"]
            .as_str()
            .unwrap()
            .into()
    }

    pub fn report(&mut self) {
        self.codex
            .ok("report_implementation", json!({"report": "Done."}));
    }

    /// Reads the task as the validator, and passes it.
    #[track_caller]
    pub fn pass(&mut self) {
        self.told_to_validator();
        self.claude.ok("submit_validation", passing());
    }

    /// The changed files, each as its path, its kind of change and any origin.
    pub fn listed(&self) -> Vec<String> {
        let files = self.json(&["task", "diff", "--implementation"])["files"].take();
        let describe = |file: &Value| {
            let words = ["path", "change", "origin"].map(|key| file[key].as_str());
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        files.as_array().unwrap().iter().map(describe).collect()
    }

    pub fn patch(&self) -> String {
        self.ok(&["task", "diff", "--implementation"])
    }

    /// Takes the agreeable step in each state until the task is in `wanted`.
    #[track_caller]
    pub fn advance_to(mut self, wanted: &str) -> Self {
        loop {
            match self.task()["state"].as_str().unwrap() {
                state if state == wanted => return self,
                "discovery" => self.claude.ok("begin_design", Value::Null),
                "design_draft" => self.claude.ok("submit_design", self.design.clone()),
                "awaiting_review" => self.review("approve"),
                "awaiting_approval" => self.json(&["task", "approve"]),
                "approved" => self.codex.ok("start_implementation", Value::Null),
                "implementing" => {
                    self.write("src/lib.txt", "one\ntwo\nthree\n");
                    self.codex.ok(
                        "report_implementation",
                        json!({"report": "Done; the tests pass."}),
                    )
                }
                "awaiting_validation" => {
                    if self.design["acceptance_criteria"][0]["check"].is_string() {
                        self.ok(&["task", "verify"]);
                    }
                    self.claude.ok("get_active_task", Value::Null);
                    self.claude.ok("submit_validation", passing())
                }
                "awaiting_completion_approval" => self.json(&["task", "complete"]),
                state => panic!("no way from {state} to {wanted}"),
            };
        }
    }
}
