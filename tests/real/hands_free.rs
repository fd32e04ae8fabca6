//! The two terminal UIs take a task through, and nobody presses a key in either.

use std::time::{Duration, Instant};

use kah_testkit::eventually;
use serde_json::json;

use crate::rig::Rig;
use crate::window::Window;

pub fn await_both(rig: &Rig) {
    eventually("both have joined", || {
        ["claude", "codex"]
            .iter()
            .all(|agent| rig.status(agent)["presence"] != "not connected")
    });
}

fn run_a_task(rig: &Rig) {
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
}

#[test]
fn plain_clients_need_no_keystrokes() {
    let rig = Rig::new().trusting_hooks();
    rig.set_policy("wake_routes", json!(["client"]));
    let _windows = [
        Window::open(&rig, "claude --model fable"),
        Window::open(&rig, "codex"),
    ];
    await_both(&rig);
    std::thread::sleep(Duration::from_secs(5));
    assert!(
        rig.model.requests().is_empty(),
        "an idle pair makes no model request"
    );
    run_a_task(&rig);
    assert_eq!(rig.status("claude")["model"], "claude-fable-5-2");
}

#[test]
fn up_opens_both_and_the_task_runs() {
    let rig = Rig::new().trusting_hooks();
    assert_eq!(rig.json(&["up"])["created"], true);
    assert_eq!(rig.json(&["up"])["created"], false);
    assert_eq!(rig.tmux(&["list-panes", "-a"]).lines().count(), 3);
    run_a_task(&rig);
}

#[test]
fn up_gives_a_slot_to_both_agents() {
    let rig = Rig::new().trusting_hooks();
    rig.ok(&["up", "--slot", "검색"]);
    rig.ok(&["send", "--slot", "검색", "--to", "both", "hello"]);
    eventually("both have read it", || {
        rig.json(&["messages", "--slot", "검색"])["messages"][0]["unread_by"] == json!([])
    });
}

#[test]
fn each_window_of_a_shared_codex_server_gets_its_own_wake_up() {
    let rig = Rig::new().trusting_hooks();
    let first = Window::open(&rig, "BRIDGE_SLOT=stale codex");
    eventually("it has joined", || {
        rig.status("codex")["presence"] != "not connected"
    });
    let second = Window::open(&rig, "codex");
    let shown = |window: &Window| window.screen().matches("[kah]").count();
    let wake = |route: &str, wanted: [usize; 2]| {
        rig.set_policy("wake_routes", json!([route]));
        rig.ok(&["send", "--to", "codex", "hello"]);
        eventually("it is read", || {
            rig.status("codex")["unread"] == 0 && rig.status("codex")["presence"] == "idle"
        });
        assert_eq!([shown(&first), shown(&second)], wanted);
    };
    wake("client", [1, 0]);
    second.submit("SEND from the second window");
    second.await_text("Done.");
    wake("client", [1, 1]);
    wake("keys", [1, 2]);

    // Codex keeps a closed window's session for a minute.
    rig.tmux(&["kill-pane", "-t", &second.pane]);
    std::thread::sleep(Duration::from_secs(2));
    rig.set_policy("wake_routes", json!(["client"]));
    rig.ok(&["send", "--to", "codex", "hello"]);
    eventually("the open window is woken", || shown(&first) == 2);
}

/// Prints the time from a send to the model request of the woken turn. Run it with `--ignored --nocapture`.
#[test]
#[ignore = "a measurement"]
fn wake_up_times() {
    for (codex, agents) in [
        ("codex", &["claude", "codex"][..]),
        ("codex --no-daemon 'SEND hello'", &["codex"]),
    ] {
        let rig = Rig::new().trusting_hooks();
        let _windows = [Window::open(&rig, "claude"), Window::open(&rig, codex)];
        await_both(&rig);
        for (agent, route) in agents
            .iter()
            .flat_map(|agent| [(agent, "client"), (agent, "keys")])
        {
            rig.set_policy("wake_routes", json!([route]));
            let mut times: Vec<_> = (0..7)
                .map(|_| {
                    std::thread::sleep(Duration::from_secs(2));
                    let (before, start) = (rig.model.requests().len(), Instant::now());
                    rig.ok(&["send", "--to", agent, "hello"]);
                    eventually("it is read", || rig.status(agent)["unread"] == 0);
                    rig.model.requests()[before].at - start
                })
                .collect();
            times.sort();
            println!(
                "{agent} beside `{codex}`, by {route}: median {:?}, longest {:?}",
                times[3], times[6]
            );
        }
    }
}
