//! Wake-ups by keystrokes, and all that must keep them back.

use kah_testkit::eventually;
use serde_json::json;

use crate::hands_free::await_both;
use crate::rig::Rig;
use crate::window::Window;

fn rig_with(routes: &[&str]) -> Rig {
    let rig = Rig::new().trusting_hooks();
    rig.set_policy("wake_routes", json!(routes));
    rig
}

fn open<'a>(rig: &'a Rig, agent: &str) -> Window<'a> {
    let window = Window::open(
        rig,
        if agent == "claude" {
            "claude --permission-mode default"
        } else {
            "codex --no-daemon"
        },
    );
    eventually("it has joined", || {
        rig.status(agent)["presence"] != "not connected"
    });
    window
}

#[track_caller]
fn await_read(rig: &Rig, agent: &str) {
    eventually("it has read its messages", || {
        rig.status(agent)["unread"] == 0 && rig.status(agent)["presence"] == "idle"
    });
}

/// Forces a wake-up, which must be held back with `why` in its reason and leave the screen as it is.
#[track_caller]
fn is_held(rig: &Rig, window: &Window, agent: &str, why: &str) {
    rig.ok(&["send", "--to", agent, "hello"]);
    rig.ok(&["wake", agent]);
    let wake = rig.status(agent)["last_wake"].take();
    assert!(
        wake["outcome"] == "held back" && wake["detail"].as_str().unwrap().contains(why),
        "{wake}"
    );
    assert!(
        !window
            .screen()
            .lines()
            .rev()
            .filter(|line| !line.is_empty())
            .take(4)
            .any(|line| line.contains("[kah]"))
    );
}

#[test]
fn twenty_of_twenty_reach_both() {
    let rig = rig_with(&["keys"]);
    let _windows = [Window::open(&rig, "claude"), Window::open(&rig, "codex")];
    await_both(&rig);
    for round in 1..=20 {
        rig.ok(&["send", "--to", "both", "hello"]);
        for agent in ["claude", "codex"] {
            await_read(&rig, agent);
            assert_eq!(
                (
                    rig.wake_ups(agent),
                    &rig.status(agent)["last_wake"]["detail"]
                ),
                (round, &json!("tmux"))
            );
        }
    }
}

#[test]
fn no_key_reaches_a_permission_dialog() {
    let rig = rig_with(&["keys"]);
    for (agent, question) in [
        ("claude", "Do you want to proceed?"),
        ("codex", "Would you like to run"),
    ] {
        let window = open(&rig, agent);
        for (round, route) in [(1, "keys"), (2, "client")] {
            rig.set_policy("wake_routes", json!([route]));
            let file = rig.root.join(format!("{agent}-{route}"));
            window.submit(&format!("RUN touch {}", file.display()));
            window.await_text(question);
            eventually("the dialog is reported", || {
                rig.status(agent)["presence"] == "in a dialog"
            });
            if route == "keys" {
                is_held(&rig, &window, agent, "dialog");
            } else {
                rig.ok(&["send", "--to", agent, "hello"]);
                rig.ok(&["wake", agent]);
            }
            std::thread::sleep(std::time::Duration::from_secs(2));
            assert!(window.screen().contains(question) && !file.exists());
            window.keys(&["Enter"]);
            await_read(&rig, agent);
            assert_eq!((rig.wake_ups(agent), file.exists()), (round, true));
        }
    }
}

#[test]
fn drafts_menus_and_copy_mode_are_left_alone() {
    let rig = rig_with(&["keys"]);
    for agent in ["claude", "codex"] {
        let window = open(&rig, agent);
        window.draft("반쯤 쓴 draft");
        window.keys(&["Home"]);
        is_held(&rig, &window, agent, "draft");
        assert!(window.screen().contains("반쯤 쓴 draft"));
        window.keys(&["End", "C-u"]);
        await_read(&rig, agent);

        window.draft("!");
        is_held(&rig, &window, agent, "`!` mode");
        window.keys(&["BSpace"]);
        await_read(&rig, agent);

        rig.tmux(&["copy-mode", "-t", &window.pane]);
        is_held(&rig, &window, agent, "copy mode");
        assert!(rig.ok(&["status"]).contains("copy mode"));
        window.keys(&["q"]);
        await_read(&rig, agent);

        window.submit("/model");
        window.await_text("Select ");
        is_held(&rig, &window, agent, "");
        window.keys(&["Escape"]);
        await_read(&rig, agent);
        assert_eq!(rig.wake_ups(agent), 4);
    }
}

#[test]
fn nothing_is_typed_into_a_shell() {
    let rig = rig_with(&["keys"]);
    let window = open(&rig, "codex");
    window.keys(&["C-z"]);
    window.await_text("Stopped");
    is_held(&rig, &window, "codex", "foreground");
    window.keys(&["kill -9 %1; clear", "Enter"]);
    eventually("it has gone", || {
        rig.status("codex")["presence"] == "not connected"
    });
    assert_eq!(
        rig.json(&["send", "--to", "codex", "hello"])["trigger_sent"],
        false
    );
    rig.refused(&["wake", "codex"], "agent_unreachable");
    assert!(!window.screen().contains("kah"));
}
