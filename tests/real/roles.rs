//! Other casts than the default, in the two terminal UIs. Nobody presses a key in either.

use serde_json::json;

use crate::hands_free::await_both;
use crate::model::STOPS_HALF_WAY;
use crate::past::{Past, with_each_past};
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

with_each_past!(
    claude_takes_over_from_an_implementer_that_stops_half_way,
    codex_designs_and_claude_implements,
    up_gives_each_of_four_clients_a_role_and_a_pane_in_which_keys_wake_it
);

/// Claude would otherwise ask the user before its first edit.
const CLAUDE: &str = "claude --model fable --permission-mode acceptEdits";

fn decide(rig: &Rig, state: &str, decision: &str) {
    eventually(state, || rig.state() == state);
    rig.ok(&["task", decision]);
}

/// Who took each step with that action.
fn actors(rig: &Rig, task: &str, action: &str) -> Vec<String> {
    let log = rig.json(&["task", "log", task]);
    let events = log["events"].as_array().unwrap().iter();
    let found = events.filter(|event| event["action"] == action);
    found.map(|e| e["actor"].as_str().unwrap().into()).collect()
}

fn codex_designs_and_claude_implements(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    rig.set_policy("designer_model", json!(null));
    let roles = json!({"designer": "codex", "reviewer": "claude", "implementer": "claude", "validator": "codex"});
    rig.set_policy("roles", roles);
    let _windows = [Window::open(&rig, CLAUDE), Window::open(&rig, "codex")];
    await_both(&rig);

    let task = rig.create_task();
    decide(&rig, "awaiting_approval", "approve");
    decide(&rig, "awaiting_completion_approval", "complete");
    assert_eq!(rig.read("src/third.txt").trim(), "three");
    assert_eq!(actors(&rig, &task, "submit_design"), ["codex", "codex"]);
    assert_eq!(actors(&rig, &task, "report_implementation"), ["claude"]);
    assert_eq!(actors(&rig, &task, "submit_validation"), ["codex"]);
    assert_eq!([rig.wake_ups("codex"), rig.wake_ups("claude")], [3, 3]);
}

fn claude_takes_over_from_an_implementer_that_stops_half_way(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    let _windows = [Window::open(&rig, CLAUDE), Window::open(&rig, "codex")];
    await_both(&rig);

    let task = &rig.create_task_titled(STOPS_HALF_WAY);
    decide(&rig, "awaiting_approval", "approve");
    eventually("Codex has stopped", || {
        rig.status("codex")["last_words"] == "I cannot go on."
    });
    assert_eq!(rig.state(), "implementing");

    rig.ok(&["task", "assign", "implementer", "claude"]);
    decide(&rig, "awaiting_completion_approval", "complete");
    assert_eq!(rig.read("src/half.txt").trim(), "half");
    assert_eq!(rig.read("src/third.txt").trim(), "three");
    assert_eq!(actors(&rig, task, "approve"), ["user"]);
    assert_eq!(actors(&rig, task, "report_implementation"), ["claude"]);

    let requests = rig.model.requests();
    assert!(requests.iter().any(|turn| {
        turn.has_just_heard("in place of Codex") && turn.has_just_heard("src/half.txt")
    }));
    let export = rig.ok(&["task", "export", task]);
    assert!(export.contains("Claude validates its own implementation"));
}

fn up_gives_each_of_four_clients_a_role_and_a_pane_in_which_keys_wake_it(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    rig.ok(&["init", "--agent", "gemini", "--agent", "opencode"]);
    let roles = json!({"reviewer": "gemini", "implementer": "opencode", "validator": "codex"});
    rig.set_policy("roles", roles);
    rig.set_policy("wake_routes", json!(["keys"]));
    Window::up(&rig, &[]);
    // The size of a laptop's terminal.
    rig.tmux(&["resize-window", "-x", "140", "-y", "45"]);

    let task = rig.create_task();
    decide(&rig, "awaiting_approval", "approve");
    decide(&rig, "awaiting_completion_approval", "complete");
    assert_eq!(actors(&rig, &task, "submit_design_review"), ["gemini"; 2]);
    assert_eq!(actors(&rig, &task, "report_implementation"), ["opencode"]);
    assert_eq!(actors(&rig, &task, "submit_validation"), ["codex"]);
    rig.assert_nothing_was_fetched();
}
