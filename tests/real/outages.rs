//! A client that reaches its usage limit, or whose login fails.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::added_client::{await_presence, rig_with};
use crate::hands_free::await_both;
use crate::model::Failure;
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

/// Claude has a usage limit only with a subscription. The token is made up.
pub const CLAUDE: &str = "env -u ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN=made-up claude";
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

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64
}

/// Returns how `status` must show the reset.
fn reach_limit(rig: &Rig, agent: &'static str, reset_in_seconds: i64) -> String {
    let resets_at = now() + reset_in_seconds;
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

#[test]
#[ignore = "it takes up to two minutes"]
fn codex_is_woken_after_the_reset() {
    let rig = Rig::new().trusting_hooks();
    rig.give_roles_to("codex");
    let _window = Window::open(&rig, "codex");
    reach_limit(&rig, "codex", 40);
    rig.create_task();
    await_outage(&rig, "usage_limit");
    rig.model.recover();
    std::thread::sleep(Duration::from_secs(30));
    assert_eq!(rig.wake_ups("codex"), 1);
    // The client names only the minute of the reset, so kah waits for the next.
    std::thread::sleep(Duration::from_secs(20));
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });
}

/// OpenCode tries again by itself, and its turn does not end meanwhile.
#[test]
fn opencode_shows_a_short_wait_and_a_limit() {
    let rig = rig_with("opencode");
    rig.give_roles_to("opencode");
    let _window = Window::open(&rig, "opencode");
    rig.model
        .fail("opencode", Failure::RateLimit { retry_after: 4 });
    rig.create_task();
    await_outage(&rig, "request_failed");

    let retry_after = 48 * HOUR;
    rig.model
        .fail("opencode", Failure::RateLimit { retry_after });
    let situation = await_outage(&rig, "usage_limit");
    // It counts from the request, so the minute may be either of two.
    let headline = situation["headline"].as_str().unwrap();
    let (_, shown) = headline.split_once("resets at ").expect(headline);
    let seconds = rig.sh(&format!("date -d '{}' +%s", shown.trim_end_matches('.')));
    let error = now() + retry_after - seconds.trim().parse::<i64>().unwrap();
    assert!((0..120).contains(&error), "{headline}");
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
    let rig = rig_with("opencode");
    shows_a_failed_login_and_goes_on_after_it(&rig, "opencode");
}
