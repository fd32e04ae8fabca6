//! How long a hand-over takes. Run it alone, with `--ignored --nocapture`.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::model::ASKS_FIRST;
use crate::past::Past;
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

const DEFAULT_ROUTES: &[&str] = &["client", "keys"];
const ROUNDS: usize = 9;

/// From the start of `task answer` to the woken turn's first model request. The agent then asks again.
fn time_hand_over(rig: &Rig, task: &str) -> Duration {
    eventually("it has asked", || {
        let status = rig.json(&["task", "status", task]);
        status["task"]["situation"]["cause"] == "question"
    });
    std::thread::sleep(Duration::from_millis(1500));
    let before = rig.model.requests().len();
    let start = Instant::now();
    rig.ok(&["task", "answer", task, "Ask me again."]);
    eventually("it is woken", || rig.model.requests().len() > before);
    rig.model.requests()[before].at - start
}

/// Prints the times for each list of routes.
fn measure(agent: &str, slot: &str, past: Past, lists: &[&[&str]]) {
    let rig = Rig::new().trusting_hooks().with_past(past);
    rig.ok(&["init", "--agent", agent]);
    rig.give_roles_to(agent);
    let roles =
        json!({"designer": agent, "reviewer": agent, "implementer": agent, "validator": agent});
    rig.set_policy("roles", roles);
    Window::up(&rig, &["--slot", slot]);
    let create = ["task", "create", "--type", "greenfield", "--goal", "Ask."];
    let created = rig.json(&[&create[..], &["--title", ASKS_FIRST, "--slot", slot]].concat());
    let task = created["task"]["id"].as_str().unwrap();
    for &routes in lists {
        rig.set_policy("wake_routes", json!(routes));
        let mut times: Vec<_> = (0..ROUNDS).map(|_| time_hand_over(&rig, task)).collect();
        times.sort();
        println!(
            "{agent} in slot {slot}, past {past:?}, by {routes:?}: median {:.0?}, longest {:.0?}",
            times[ROUNDS / 2],
            times[ROUNDS - 1]
        );
    }
    rig.assert_nothing_was_fetched();
}

#[test]
#[ignore = "a measurement"]
fn claude() {
    measure(
        "claude",
        "default",
        Past::Nothing,
        &[DEFAULT_ROUTES, &["keys"]],
    );
    measure("claude", "named", Past::Nothing, &[DEFAULT_ROUTES]);
}

#[test]
#[ignore = "a measurement"]
fn codex() {
    measure(
        "codex",
        "default",
        Past::Nothing,
        &[DEFAULT_ROUTES, &["keys"]],
    );
    measure("codex", "default", Past::Cleared, &[DEFAULT_ROUTES]);
    measure("codex", "named", Past::Nothing, &[DEFAULT_ROUTES]);
}

#[test]
#[ignore = "a measurement"]
fn without_keys_or_the_shared_server() {
    measure(
        "codex",
        "named",
        Past::Nothing,
        &[DEFAULT_ROUTES, &["client"]],
    );
}

#[test]
#[ignore = "a measurement"]
fn gemini() {
    measure("gemini", "default", Past::Nothing, &[DEFAULT_ROUTES]);
}

#[test]
#[ignore = "a measurement"]
fn opencode() {
    measure("opencode", "default", Past::Nothing, &[DEFAULT_ROUTES]);
}
