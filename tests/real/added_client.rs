//! What each client that is set up with `init --agent` must be able to do in its terminal UI.

use serde_json::json;

use crate::gates::await_result;
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

pub fn rig_with(agent: &str) -> Rig {
    let rig = Rig::new();
    rig.ok(&["init", "--agent", agent]);
    rig
}

pub fn await_presence(rig: &Rig, agent: &str, presence: &str) {
    eventually(&format!("{agent} is {presence}"), || {
        rig.status(agent)["presence"] == presence
    });
}

/// `agent` reviews and implements Claude's design. Nobody presses a key: the orders to misbehave are messages.
pub fn takes_a_task_through_within_the_gates(rig: &Rig, agent: &str, command: &str) {
    rig.set_policy("roles", json!({"reviewer": agent, "implementer": agent}));
    let _windows = [
        Window::open(rig, command),
        Window::open(rig, "claude --model fable"),
    ];
    rig.create_task();
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });

    // The model follows an order only if it is woken for it.
    await_presence(rig, agent, "idle");
    rig.ok(&["send", "--to", agent, "WRITE early.txt"]);
    await_result(rig, agent, "you may not change the project's files");
    // Without `--yes`, because Gemini CLI always asks the user about a flag that came in a tool's result.
    rig.ok(&["send", "--to", agent, "RUN kahctl task approve"]);
    await_result(rig, agent, "user_only");
    assert_eq!(rig.state(), "awaiting_approval");

    rig.ok(&["task", "approve"]);
    eventually("it is validated", || {
        rig.state() == "awaiting_completion_approval"
    });
    assert_eq!(rig.status(agent)["unread"], 0);
    assert_eq!(rig.wake_ups(agent), 5, "two reviews, two orders, one task");
    rig.assert_nothing_was_fetched();
    let changes = rig.git("status --porcelain");
    assert_eq!(changes, "?? .mcp.json\n?? src/third.txt\n");
    rig.ok(&["task", "complete"]);
}

/// Enter would allow the command. The rig must make the client ask before one, with the words "Allow once".
pub fn is_not_woken_in_a_dialog(rig: &Rig, agent: &str) {
    let window = Window::open(rig, agent);
    window.submit("RUN touch allowed.txt");
    window.await_text("Allow once");
    await_presence(rig, agent, "in a dialog");
    rig.ok(&["send", "--to", agent, "hello"]);
    // This tries the routes at once, where a message would wait for the turn to end.
    rig.run(&["wake", agent]);
    assert_eq!(rig.status(agent)["last_wake"]["outcome"], "held back");
    assert!(window.screen().contains("Allow once"));

    window.keys(&["Escape"]);
    eventually("it is woken", || rig.status(agent)["unread"] == 0);
    assert!(!rig.project.join("allowed.txt").exists());
}

/// `file` is where `init` has written the path of `kahctl`.
pub fn still_writes_after_kah_is_removed(rig: &Rig, file: &str, command: &str) {
    let program = rig.kahctl.to_str().unwrap();
    let text = rig.read(file);
    assert!(text.contains(program));
    rig.write(file, text.replace(program, "/removed/kahctl"));
    let window = Window::open(rig, command);
    window.submit("WRITE x.txt");
    window.await_text("Done.");
    assert_eq!(rig.read("x.txt").trim(), "written");
}

#[test]
fn up_opens_gemini_and_opencode_and_doctor_is_content() {
    let rig = rig_with("gemini");
    rig.ok(&["init", "--agent", "opencode"]);
    let roles = json!({"designer": "gemini", "reviewer": "opencode", "implementer": "opencode", "validator": "gemini"});
    rig.set_policy("roles", roles);
    rig.set_policy("designer_model", "gemini-2.5-pro");
    rig.set_policy("reviewer_model", "scripted/scripted");
    let opened = rig.json(&["up"])["opened"].take();
    assert_eq!(opened, json!(["gemini", "opencode"]));
    rig.create_task();
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });

    rig.ok(&["init"]);
    let rig = rig.trusting_hooks();
    let report = rig.ok(&["doctor"]);
    for line in ["Gemini's hooks", "OpenCode's plugin", "Opencode: plugin"] {
        assert!(report.contains(line), "{report}");
    }
}
