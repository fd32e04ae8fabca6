//! Wake-ups by keystrokes, and all that must keep them back.

use regex_lite::Regex;
use serde_json::json;

use crate::hands_free::await_both;
use crate::model::Turn;
use crate::past::{Past, with_each_past};
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

with_each_past!(
    no_key_reaches_a_permission_dialog,
    drafts_menus_and_copy_mode_are_left_alone,
    every_wake_up_reaches_both,
    codex_is_woken_in_a_shaded_box_without_a_footer,
    nothing_is_typed_into_a_shell
);

const CLAUDE: &str = "claude --permission-mode default";
const BOTH: [&str; 2] = ["claude", "codex"];

fn rig_with(routes: &[&str]) -> Rig {
    let rig = Rig::new().trusting_hooks();
    rig.set_policy("wake_routes", json!(routes));
    rig
}

fn open<'a>(rig: &'a Rig, agent: &str) -> Window<'a> {
    let window = Window::open(
        rig,
        if agent == "claude" {
            CLAUDE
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

#[track_caller]
fn is_held(rig: &Rig, window: &Window, why: &str) {
    rig.ok(&["send", "--to", window.agent, "hello"]);
    forced_wake_up_is_held(rig, window, why);
}

/// It must be held back with `why` in its reason, and nothing may be pasted.
#[track_caller]
fn forced_wake_up_is_held(rig: &Rig, window: &Window, why: &str) {
    rig.ok(&["wake", window.agent]);
    let wake = rig.status(window.agent)["last_wake"].take();
    assert!(
        wake["outcome"] == "held back" && wake["detail"].as_str().unwrap().contains(why),
        "{wake}"
    );
    // Each wake-up has a number of its own, and the screen may show only those that have reached the model.
    let requests = rig.model.requests();
    let screen = window.screen();
    for number in Regex::new(r"check_messages\. \(\d+\)")
        .unwrap()
        .find_iter(&screen)
    {
        let has_it = |turn: &Turn| turn.prompt.contains(number.as_str());
        assert!(requests.iter().any(has_it), "{screen}");
    }
}

fn every_wake_up_reaches_both(past: Past) {
    let rig = rig_with(&["keys"]).with_past(past);
    let _windows = [Window::open(&rig, "claude"), Window::open(&rig, "codex")];
    await_both(&rig);
    let rounds = if past == Past::Nothing { 20 } else { 3 };
    for round in 1..=rounds {
        rig.ok(&["send", "--to", "both", "hello"]);
        for agent in ["claude", "codex"] {
            await_read(&rig, agent);
            assert_eq!(rig.wake_ups(agent), round);
            // The turn may end before the daemon has seen the text leave the box.
            eventually("the wake-up is shown as answered", || {
                let wake = rig.status(agent)["last_wake"].take();
                wake["outcome"] == "answered" && wake["detail"] == "tmux"
            });
        }
    }
}

fn no_key_reaches_a_permission_dialog(past: Past) {
    let rig = rig_with(&["keys"]).with_past(past);
    for agent in BOTH {
        // Outside its shared server, Codex takes ten seconds over its own route.
        let window = Window::open(&rig, if agent == "claude" { CLAUDE } else { "codex" });
        wake_in_dialog(&rig, &window, &["keys", "client"]);
    }
}

/// Each route in turn must leave the dialog open, and wake the agent once after it.
fn wake_in_dialog(rig: &Rig, window: &Window, routes: &[&str]) {
    let agent = window.agent;
    let question = match agent {
        "claude" => "Do you want to proceed?",
        _ => "Would you like to run",
    };
    for &route in routes {
        let woken = rig.wake_ups(agent);
        rig.set_policy("wake_routes", json!([route]));
        let file = rig.root.join(format!("{agent}-{route}"));
        window.submit(&format!("RUN touch {}", file.display()));
        window.await_text(question);
        eventually("the dialog is reported", || {
            rig.status(agent)["presence"] == "in a dialog"
        });
        // The user's message would need no wake-up, because it follows the command's result.
        let message = json!({"to": agent, "text": "hello"});
        rig.shim("peer").ok("send_message", message);
        if route == "keys" {
            forced_wake_up_is_held(rig, window, "dialog");
        } else {
            rig.ok(&["wake", agent]);
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert!(window.screen().contains(question) && !file.exists());
        window.keys(&["Enter"]);
        await_read(rig, agent);
        assert_eq!((rig.wake_ups(agent), file.exists()), (woken + 1, true));
    }
    let is_announced = |turn: &Turn| {
        turn.agent == agent && turn.results.len() == 1 && turn.has_just_heard("`peer` has sent you")
    };
    assert!(rig.model.requests().iter().any(is_announced));
}

fn drafts_menus_and_copy_mode_are_left_alone(past: Past) {
    let rig = rig_with(&["keys"]).with_past(past);
    for agent in BOTH {
        wake_behind_each_obstacle(&rig, &open(&rig, agent));
    }
}

fn wake_behind_each_obstacle(rig: &Rig, window: &Window) {
    let agent = window.agent;
    window.draft("반쯤 쓴 draft");
    window.keys(&["Home"]);
    is_held(rig, window, "draft");
    assert!(window.screen().contains("반쯤 쓴 draft"));
    window.keys(&["End", "C-u"]);
    await_read(rig, agent);

    window.draft("!");
    is_held(rig, window, "`!` mode");
    window.keys(&["BSpace"]);
    await_read(rig, agent);

    rig.tmux(&["copy-mode", "-t", &window.pane]);
    is_held(rig, window, "copy mode");
    assert!(rig.ok(&["status"]).contains("copy mode"));
    window.keys(&["q"]);
    await_read(rig, agent);

    window.submit("/model");
    window.await_text("Select ");
    is_held(rig, window, "");
    window.keys(&["Escape"]);
    await_read(rig, agent);
    assert_eq!(rig.wake_ups(agent), 4);
}

fn codex_is_woken_in_a_shaded_box_without_a_footer(past: Past) {
    wake_in_a_shaded_box("codex", "[]", past);
}

#[test]
fn codex_is_woken_in_a_shaded_box_with_a_footer_of_the_users() {
    wake_in_a_shaded_box("codex --no-daemon", "['context-used']", Past::Nothing);
}

fn wake_in_a_shaded_box(command: &str, footer: &str, past: Past) {
    let rig = rig_with(&["keys"]).with_past(past);
    // With a style, tmux answers the questions about colours that a terminal would.
    let style = "set -g window-style 'fg=#d0d0d0,bg=#1e1e1e'";
    rig.write(rig.home.join(".tmux.conf"), style);
    let config = rig.home.join(".codex/config.toml");
    let rest = rig.read(&config);
    rig.write(&config, format!("tui.status_line = {footer}\n{rest}"));
    let window = Window::open(&rig, command);
    eventually("it has joined", || rig.windows("codex") == 1);
    let screen = window.screen();
    assert!(
        !screen.contains("──"),
        "this needs tmux 3.6 or later:\n{screen}"
    );
    assert!(!screen.contains("· /"), "{screen}");

    wake_behind_each_obstacle(&rig, &window);
    wake_in_dialog(&rig, &window, &["keys"]);

    // Without rules, a blank line in a draft looks like the end of the box.
    window.keys(&["C-j", "C-j"]);
    window.draft("third line");
    window.keys(&["Up", "Up"]);
    is_held(&rig, &window, "draft");
}

#[test]
fn an_enter_that_only_adds_a_line_is_reported() {
    let rig = rig_with(&["keys"]);
    let keys = json!({"bindings": [{"context": "Chat", "bindings": {"enter": "chat:newline"}}]});
    rig.write(rig.home.join(".claude/keybindings.json"), keys.to_string());
    let _window = open(&rig, "claude");
    let refusal = rig.refused(&["wake", "claude"], "agent_unreachable");
    assert!(
        refusal["message"]
            .as_str()
            .unwrap()
            .contains("Enter did not send"),
        "{refusal}"
    );
    assert_eq!(rig.status("claude")["last_wake"]["outcome"], "failed");
    assert_eq!(rig.wake_ups("claude"), 0);
    assert!(rig.run(&["doctor"]).stdout.contains("was not woken"));
}

fn nothing_is_typed_into_a_shell(past: Past) {
    let rig = rig_with(&["keys"]).with_past(past);
    let window = open(&rig, "codex");
    window.keys(&["C-z"]);
    window.await_text("Stopped");
    is_held(&rig, &window, "foreground");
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
