//! Gemini CLI in its terminal UI.

use crate::added_client::{self, rig_with};
use crate::past::{Past, with_each_past};
use crate::waiting::eventually;
use crate::window::Window;

with_each_past!(
    takes_a_task_through_within_the_gates,
    is_not_woken_in_a_dialog,
    a_draft_holds_the_wake_up_back
);

/// It would otherwise ask the user before an edit or a command. The bridge's tools are left to our settings.
pub const WITHOUT_QUESTIONS: &str =
    "gemini --approval-mode auto_edit --allowed-tools run_shell_command";

fn takes_a_task_through_within_the_gates(past: Past) {
    let rig = rig_with("gemini").with_past(past);
    added_client::takes_a_task_through_within_the_gates(&rig, "gemini", WITHOUT_QUESTIONS);
}

fn is_not_woken_in_a_dialog(past: Past) {
    added_client::is_not_woken_in_a_dialog(&rig_with("gemini").with_past(past), "gemini");
}

#[test]
fn still_writes_after_kah_is_removed() {
    let rig = rig_with("gemini");
    let settings = "../home/.gemini/settings.json";
    added_client::still_writes_after_kah_is_removed(&rig, settings, WITHOUT_QUESTIONS);
}

fn a_draft_holds_the_wake_up_back(past: Past) {
    let rig = rig_with("gemini").with_past(past);
    // With true colour, the box has other edges than in the other tests.
    let window = Window::open(&rig, "COLORTERM=truecolor gemini");
    window.draft("my draft");
    rig.ok(&["send", "--to", "gemini", "hello"]);
    eventually("it is held back", || {
        rig.status("gemini")["last_wake"]["detail"] == "a draft is in its input box"
    });
    window.keys(&["C-u"]);
    eventually("it is woken", || rig.status("gemini")["unread"] == 0);
}
