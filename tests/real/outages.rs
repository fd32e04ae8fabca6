//! A client that reaches its usage limit, or whose login fails.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::added_client::await_presence;
use crate::hands_free::await_both;
use crate::model::Failure;
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

/// Claude has a usage limit only with a subscription. The token is made up.
const CLAUDE: &str = "env -u ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN=made-up claude";
const HOUR: i64 = 3600;

/// Waits for the situation of that cause, which must follow the last failed request within five seconds.
#[track_caller]
fn await_outage(rig: &Rig, cause: &str) -> Value {
    eventually(&format!("the cause is {cause}"), || {
        rig.situation()["cause"] == cause
    });
    let delay = rig.model.requests().pop().unwrap().at.elapsed();
    assert!(delay < Duration::from_secs(5), "{delay:?}");
    let situation = rig.situation();
    assert_eq!(situation["who"], "user");
    situation
}

/// Returns how `status` must show the reset.
fn reach_limit(rig: &Rig, agent: &'static str, reset_in_seconds: i64) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let resets_at = now + reset_in_seconds;
    rig.model.fail(agent, Failure::UsageLimit { resets_at });
    rig.sh(&format!("date -d @{resets_at} +'resets at %F %R UTC'"))
        .trim()
        .into()
}

fn shows_its_limit_and_hands_over(agent: &'static str, other: &str) {
    let rig = Rig::new().trusting_hooks();
    rig.give_roles_to(agent);
    let _windows = [Window::open(&rig, CLAUDE), Window::open(&rig, "codex")];
    await_both(&rig);

    let soon = reach_limit(&rig, agent, 2 * HOUR);
    rig.create_task();
    await_outage(&rig, "usage_limit");
    let status = rig.ok(&["status"]);
    assert!(status.contains(&soon), "{soon}: {status}");

    // The clients name the day of a reset only if it is far.
    let far = reach_limit(&rig, agent, 75 * HOUR);
    rig.ok(&["wake", agent]);
    eventually(&far, || rig.ok(&["status"]).contains(&far));
    let situation = await_outage(&rig, "usage_limit");

    let offer = &situation["choices"][0];
    assert_eq!(offer["choice"], "assign");
    let command = offer["command"].as_str().unwrap();
    assert!(command.ends_with(&format!("designer {other}")), "{command}");
    rig.sh(command);
    eventually("the other has designed", || {
        rig.state() == "awaiting_review"
    });
    // It is the reviewer too, and a wake-up would only fail.
    await_presence(&rig, other, "idle");
    assert_eq!(rig.situation()["cause"], "usage_limit");
    assert_eq!(rig.wake_ups(agent), 2);
}

#[test]
fn codex_shows_its_limit_and_hands_over() {
    shows_its_limit_and_hands_over("codex", "claude");
}

#[test]
fn claude_shows_its_limit_and_hands_over() {
    shows_its_limit_and_hands_over("claude", "codex");
}

fn shows_a_failed_login_and_goes_on_after_it(rig: &Rig, command: &str) {
    let window = Window::open(rig, command);
    rig.give_roles_to(window.agent);
    rig.model.fail(window.agent, Failure::Login);
    rig.create_task();
    let situation = await_outage(rig, "login");
    assert!(rig.ok(&["status"]).contains("is not logged in"));
    assert_eq!(situation["choices"][1]["choice"], "assign");

    window.await_rest();
    rig.model.recover();
    rig.sh(situation["choices"][0]["command"].as_str().unwrap());
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });
}

#[test]
fn codex_shows_a_failed_login_and_goes_on_after_it() {
    shows_a_failed_login_and_goes_on_after_it(&Rig::new().trusting_hooks(), "codex");
}

#[test]
fn claude_shows_a_failed_login_and_goes_on_after_it() {
    shows_a_failed_login_and_goes_on_after_it(&Rig::new(), CLAUDE);
}

#[test]
fn opencode_shows_a_failed_login_and_goes_on_after_it() {
    let rig = crate::added_client::rig_with("opencode");
    shows_a_failed_login_and_goes_on_after_it(&rig, "opencode");
}
