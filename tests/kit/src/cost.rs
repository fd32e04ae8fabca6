//! What a task with no objection costs the models: how much kah gives them to read, and how often they must ask for it.

use serde_json::{Value, json};

use crate::{FakeClient, Sandbox, design, task_create};

const BRIEF: &str = "Add a third line to src/lib.txt. It must say `three`, come after the two lines that are there, \
    and end with a line feed. Leave the first two lines exactly as they are, and add no other file.";

#[derive(Debug, Default)]
pub struct Cost {
    /// Of all tool results and hook texts.
    pub bytes: usize,
    pub calls: usize,
    /// The calls that were needed only to learn what to do.
    pub fetches: usize,
}

/// Plays a model that makes no call which it can do without.
struct Player {
    client: FakeClient,
    has_hooks: bool,
    cost: Cost,
}

impl Player {
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.client.ok(tool, arguments);
        self.cost.bytes += result.to_string().len();
        self.cost.calls += 1;
        if self.has_hooks {
            self.cost.bytes += self.client.after_tool().len();
        }
        if !result["unread_messages"].is_null() {
            self.fetch("check_messages");
        }
        result
    }

    fn fetch(&mut self, tool: &str) -> String {
        self.cost.fetches += 1;
        self.call(tool, Value::Null).to_string()
    }

    /// It is woken, and must then know each of the `tools` that it will need.
    fn begin_turn(&mut self, role: &str, tools: &[&str]) {
        let mut told = String::new();
        if self.has_hooks {
            self.client.end_turn();
            told = self.client.woken_as(role);
            self.cost.bytes += told.len();
        }
        if !told.contains(&format!("You are the {role}")) {
            told = self.fetch("get_active_task");
        }
        for tool in tools {
            assert!(told.contains(tool), "`{tool}` is not in {told}");
        }
    }
}

/// The design has three criteria with checks, which also run before the work.
pub fn cost_of_a_clean_task(sandbox: &Sandbox, has_hooks: bool) -> Cost {
    let [mut claude, mut codex] = ["claude", "codex"].map(|agent| Player {
        client: FakeClient::start(sandbox, agent),
        has_hooks,
        cost: Cost::default(),
    });
    let title = "Add a third line";
    sandbox.ok(&task_create(title, BRIEF));
    let mut design = design();
    design["acceptance_criteria"] = json!([
        {"id": "AC1", "text": "The line is there.", "check": "grep -qx three src/lib.txt"},
        {"id": "AC2", "text": "It is the third.", "check": "test $(wc -l < src/lib.txt) = 3"},
        {"id": "AC3", "text": "The first stays.", "check": "grep -qx one src/lib.txt", "guard": true},
    ]);

    claude.begin_turn("designer", &["begin_design", "submit_design"]);
    claude.call("begin_design", Value::Null);
    claude.call("submit_design", design);

    codex.begin_turn("reviewer", &["submit_design_review"]);
    let review = json!({"design_version": 1, "verdict": "approve", "review": "I found nothing."});
    codex.call("submit_design_review", review);
    sandbox.ok(&["task", "approve", "--before"]);

    codex.begin_turn(
        "implementer",
        &["start_implementation", "report_implementation"],
    );
    codex.call("start_implementation", Value::Null);
    sandbox.write("src/lib.txt", "one\ntwo\nthree\n");
    codex.call("report_implementation", json!({"report": "Done."}));

    claude.begin_turn("validator", &["kahctl task verify", "submit_validation"]);
    claude.client.run("kahctl task verify").succeeded();
    let met = |id| json!({"id": id, "met": true, "evidence": "Its check passed."});
    let criteria = ["AC1", "AC2", "AC3"].map(met);
    let verdict = json!({"verdict": "pass", "report": "It holds.", "criteria": criteria});
    claude.call("submit_validation", verdict);
    sandbox.ok(&["task", "complete"]);

    Cost {
        bytes: claude.cost.bytes + codex.cost.bytes,
        calls: claude.cost.calls + codex.cost.calls,
        fetches: claude.cost.fetches + codex.cost.fetches,
    }
}
