//! The two terminal UIs take a task through, and nobody presses a key in either.

use std::time::Duration;

use serde_json::json;

use crate::past::{Past, with_each_past};
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

with_each_past!(
    plain_clients_need_no_keystrokes,
    up_opens_both_and_the_task_runs,
    up_gives_a_slot_to_both_agents,
    each_window_of_a_shared_codex_server_gets_its_own_wake_up
);

pub fn await_both(rig: &Rig) {
    eventually("both have joined", || {
        ["claude", "codex"]
            .iter()
            .all(|agent| rig.status(agent)["presence"] != "not connected")
    });
}

pub fn run_a_task(rig: &Rig) {
    rig.create_task();
    for (state, decision) in [
        ("awaiting_approval", "approve"),
        ("awaiting_completion_approval", "complete"),
    ] {
        eventually(state, || rig.state() == state);
        rig.ok(&["task", decision]);
    }
    assert_eq!(
        (rig.state().as_str(), rig.read("src/third.txt").as_str()),
        ("completed", "three\n")
    );
    assert_eq!(
        (rig.wake_ups("claude"), rig.wake_ups("codex")),
        (3, 3),
        "one for each hand-over"
    );
    rig.assert_nothing_was_fetched();
}

fn plain_clients_need_no_keystrokes(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    rig.set_policy("wake_routes", json!(["client"]));
    let _windows = [
        Window::open(&rig, "claude --model fable"),
        Window::open(&rig, "codex"),
    ];
    await_both(&rig);
    let requests = rig.model.requests().len();
    std::thread::sleep(Duration::from_secs(if past == Past::Nothing {
        5
    } else {
        1
    }));
    assert_eq!(
        rig.model.requests().len(),
        requests,
        "an idle pair makes no model request"
    );
    run_a_task(&rig);
    assert_eq!(rig.status("claude")["model"], "claude-fable-5-2");
}

fn up_opens_both_and_the_task_runs(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    Window::up(&rig, &[]);
    assert_eq!(rig.json(&["up"])["created"], false);
    assert_eq!(rig.tmux(&["list-panes", "-a"]).lines().count(), 3);
    run_a_task(&rig);
}

fn up_gives_a_slot_to_both_agents(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    Window::up(&rig, &["--slot", "검색"]);
    rig.ok(&["send", "--slot", "검색", "--to", "both", "hello"]);
    eventually("both have read it", || {
        rig.json(&["messages", "--slot", "검색"])["messages"][0]["unread_by"] == json!([])
    });
}

fn each_window_of_a_shared_codex_server_gets_its_own_wake_up(past: Past) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    let first = Window::open(&rig, "BRIDGE_SLOT=stale codex");
    eventually("it has joined", || {
        rig.status("codex")["presence"] != "not connected"
    });
    let second = Window::open(&rig, "codex");
    // The footer may have the first prompt too, as the conversation's title.
    let shown = |window: &Window| window.screen().matches("› [kah]").count();
    let wake = |route: &str, wanted: [usize; 2]| {
        rig.set_policy("wake_routes", json!([route]));
        rig.ok(&["send", "--to", "codex", "hello"]);
        eventually("it is read", || {
            rig.status("codex")["unread"] == 0 && rig.status("codex")["presence"] == "idle"
        });
        eventually(&format!("the windows show {wanted:?} wake-ups"), || {
            [shown(&first), shown(&second)] == wanted
        });
    };
    wake("client", [1, 0]);
    second.submit("SEND from the second window");
    second.await_text("Done.");
    wake("client", [1, 1]);
    wake("keys", [1, 2]);

    // Codex keeps a closed window's session for a minute.
    second.close();
    rig.set_policy("wake_routes", json!(["client"]));
    rig.ok(&["send", "--to", "codex", "hello"]);
    eventually("the open window is woken", || shown(&first) == 2);
}
