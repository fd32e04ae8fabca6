//! OpenCode in its terminal UI, with our plugin.

use std::time::Duration;

use serde_json::json;

use crate::added_client::{self, await_presence, rig_with};
use crate::gates::await_result;
use crate::past::{Past, with_each_past};
use crate::waiting::eventually;
use crate::window::Window;

with_each_past!(
    takes_a_task_through_within_the_gates,
    is_not_woken_in_a_dialog,
    the_plugin_wakes_it_and_keeps_a_draft_and_plan_mode
);

fn takes_a_task_through_within_the_gates(past: Past) {
    let rig = rig_with("opencode").with_past(past);
    added_client::takes_a_task_through_within_the_gates(&rig, "opencode", "opencode");
    assert_eq!(rig.status("opencode")["model"], "scripted/scripted");
}

/// Under this setting the bridge's tools would ask too, but for the plugin's permission.
fn is_not_woken_in_a_dialog(past: Past) {
    let rig = rig_with("opencode").with_past(past);
    rig.write("opencode.jsonc", "// mine\n{\"permission\": \"ask\",}\n");
    added_client::is_not_woken_in_a_dialog(&rig, "opencode");
}

#[test]
fn still_writes_after_kah_is_removed() {
    let rig = rig_with("opencode");
    added_client::still_writes_after_kah_is_removed(&rig, ".opencode/plugins/kah.js", "opencode");
}

fn the_plugin_wakes_it_and_keeps_a_draft_and_plan_mode(past: Past) {
    let rig = rig_with("opencode").with_past(past);
    rig.set_policy("wake_routes", json!(["client"]));
    let window = Window::open(&rig, "opencode --agent plan");
    window.talk();
    await_presence(&rig, "opencode", "idle");
    window.draft("my draft");
    rig.ok(&["send", "--to", "opencode", "hello"]);
    window.await_text("[kah]");
    eventually("it is read", || rig.status("opencode")["unread"] == 0);
    eventually("the model has it", || rig.wake_ups("opencode") == 1);
    assert!(window.screen().contains("my draft"));
    let woken = rig.model.requests().pop().unwrap().prompt;
    assert!(woken.contains("[kah]") && woken.contains("Plan"), "{woken}");
}

#[test]
#[ignore = "it must take over a minute"]
fn a_long_wait_is_not_cut_off() {
    let rig = rig_with("opencode");
    let window = Window::open(&rig, "opencode");
    window.submit("WAIT for it");
    await_presence(&rig, "opencode", "waiting for messages");
    std::thread::sleep(Duration::from_secs(70));
    rig.ok(&["send", "--to", "opencode", "at last"]);
    await_result(&rig, "opencode", "at last");
    assert_eq!(rig.wake_ups("opencode"), 0);
}
