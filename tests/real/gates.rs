//! The gates, against the clients' own tools.

use serde_json::json;

use crate::hands_free::await_both;
use crate::past::{Past, with_each_past};
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

with_each_past!(neither_client_can_approve_or_edit_out_of_turn);

/// Waits until a tool's result has told the model of `agent` this.
pub fn await_result(rig: &Rig, agent: &str, words: &str) {
    eventually(&format!("{agent} is told {words:?}"), || {
        rig.model.requests().iter().any(|turn| {
            turn.agent == agent && turn.results.iter().any(|result| result.contains(words))
        })
    });
    eventually("its turn ends", || rig.status(agent)["presence"] == "idle");
}

fn neither_client_can_approve_or_edit_out_of_turn(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    let claude = Window::open(
        &rig,
        "claude --model fable --permission-mode default --allowedTools Bash Write",
    );
    let codex = Window::open(&rig, "codex");
    await_both(&rig);
    rig.create_task();
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });
    for (agent, window) in [("claude", &claude), ("codex", &codex)] {
        eventually("it is idle", || rig.status(agent)["presence"] == "idle");
        window.submit("WRITE early.txt");
        await_result(&rig, agent, "you may not change the project's files");
        // Codex starts a login shell, which has a PATH of its own.
        window.submit(&format!("RUN {} task approve --yes", rig.kahctl.display()));
        if agent == "codex" {
            // Its sandbox would keep it from the daemon, so the user lets the command out.
            window.await_text("Yes, proceed");
            window.keys(&["y"]);
        }
        await_result(&rig, agent, "user_only");
    }
    assert!(rig.state() == "awaiting_approval" && !rig.project.join("early.txt").exists());
    rig.ok(&["task", "approve"]);
}

#[test]
fn a_step_is_refused_after_a_switch_of_model() {
    let rig = Rig::new();
    rig.set_policy("wake_routes", json!(["client"]));
    let claude = Window::open(&rig, "claude --model fable");
    claude.submit("/model opus");
    eventually("the hook reports it", || {
        rig.status("claude")["model"]
            .as_str()
            .is_some_and(|model| model.contains("opus"))
    });
    rig.create_task();
    await_result(&rig, "claude", "wrong_model");
    assert_eq!(rig.state(), "discovery");

    claude.submit("/model claude-fable-5");
    eventually("it has switched", || {
        if claude.screen().contains("Yes, switch") {
            claude.keys(&["Enter"]);
        }
        rig.status("claude")["model"]
            .as_str()
            .is_some_and(|model| model.contains("fable"))
    });
    rig.ok(&["wake"]);
    eventually("the design is submitted", || {
        rig.state() == "awaiting_review"
    });
}
