//! The user reaches an agent in the middle of its turn, and answers its question.

use std::time::Duration;

use serde_json::json;

use crate::added_client::{await_presence, rig_with};
use crate::model::{ANSWER, ASKS_FIRST, ASSIGNMENT, FROM_USER, Failure, HEEDLESS, QUESTION};
use crate::outages;
use crate::past::{Past, with_each_past};
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

with_each_past!(codex_is_stopped_by_a_pause_and_by_a_cancel);

/// Of the implementer's turn, whose first call starts the implementation.
const AFTER_START: usize = 1;
const AFTER_FIRST_FILE: usize = 2;
const AFTER_COMMAND: usize = 5;
const AFTER_FAILED_COMMAND: usize = 6;
const AFTER_ALL: usize = 7;

/// Starts the client so that it edits and runs commands without asking, and gives it the roles.
fn open<'a>(rig: &'a Rig, agent: &str) -> Window<'a> {
    rig.give_roles_to(agent);
    let command = match agent {
        "claude" => "claude --permission-mode default --allowedTools Bash Write",
        "gemini" => crate::gemini::WITHOUT_QUESTIONS,
        _ => agent,
    };
    Window::open(rig, command)
}

fn rig_for(agent: &str) -> Rig {
    match agent {
        "codex" => Rig::new().trusting_hooks(),
        _ => rig_with(agent),
    }
}

fn await_end_of_turn(rig: &Rig, window: &Window) {
    await_presence(rig, window.agent, "idle");
    window.await_rest();
}

/// Takes a task to where its implementer has made so many calls, and the model is thinking of the next.
fn implement_until(rig: &Rig, window: &Window, calls: usize) {
    rig.create_task_titled(HEEDLESS);
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });
    await_end_of_turn(rig, window);
    rig.model.run_until(calls, || {
        rig.ok(&["task", "approve"]);
    });
}

/// Lets the model try the rest of its files and commands. Each must be denied with `reason`.
#[track_caller]
fn the_rest_is_denied(rig: &Rig, reason: &str) {
    let last = rig.model.run_until(AFTER_ALL, || {});
    for result in &last.results[AFTER_FIRST_FILE..] {
        assert!(result.contains(reason), "{last:#?}");
    }
    assert_eq!(rig.sh("ls src"), "lib.txt\npart1.txt\n");
}

fn codex_is_stopped_by_a_pause_and_by_a_cancel(past: Past) {
    let rig = rig_for("codex").with_past(past);
    let window = open(&rig, "codex");
    implement_until(&rig, &window, AFTER_FIRST_FILE);
    rig.ok(&["task", "pause"]);
    the_rest_is_denied(&rig, "Stop. The user has paused task");

    // The turn has not ended, which would lift the denial too.
    window.submit("DO rm src/part1.txt");
    rig.model.release();
    eventually("the user's own order is carried out", || {
        !rig.project.join("src/part1.txt").exists()
    });
    window.await_text("Done.");
    await_end_of_turn(&rig, &window);
    rig.ok(&["task", "cancel"]);

    implement_until(&rig, &window, AFTER_FIRST_FILE);
    rig.ok(&["task", "cancel"]);
    the_rest_is_denied(&rig, "Stop. The user ran `cancel`");
}

/// A failed request looks like the end of the turn, but Codex tries it again.
#[test]
fn codex_is_stopped_between_two_tries_at_a_request() {
    let rig = rig_for("codex");
    let window = open(&rig, "codex");
    implement_until(&rig, &window, AFTER_FIRST_FILE);
    rig.model.fail_held_request(Failure::Login);
    eventually("it has failed", || rig.situation()["cause"] == "login");
    rig.ok(&["task", "cancel"]);
    the_rest_is_denied(&rig, "Stop. The user ran `cancel`");
}

#[test]
#[ignore = "it takes about two minutes"]
fn claude_is_stopped_when_it_goes_on_by_itself_after_a_limit() {
    let rig = rig_for("claude");
    rig.give_roles_to("claude");
    let window = Window::open(&rig, outages::CLAUDE);
    let resets_at = outages::now() + 20;
    rig.model.fail("claude", Failure::UsageLimit { resets_at });
    rig.create_task();
    window.await_text("Continuing automatically");
    rig.ok(&["task", "cancel"]);
    rig.model.recover();
    // It waits for about a minute after the reset.
    std::thread::sleep(Duration::from_secs(70));
    eventually("it goes on", || rig.model.requests().len() > 1);
    let resumed = &rig.model.requests()[1];
    assert!(
        resumed.has_just_heard("Stop. The user ran `cancel`"),
        "{resumed:#?}"
    );
}

/// Claude takes a wake-up from its inbox in the middle of a turn, and reports it as it does a person's prompt.
#[test]
fn a_wake_up_lifts_no_stop() {
    let rig = rig_for("claude");
    rig.set_policy("wake_routes", json!(["client"]));
    let window = open(&rig, "claude");
    implement_until(&rig, &window, AFTER_FIRST_FILE);
    rig.ok(&["task", "pause"]);
    rig.ok(&["send", "--to", "claude", "DO touch by-wake-up.txt"]);
    rig.ok(&["wake", "claude"]);
    let denied = rig.model.run_until(1, || {});
    assert!(denied.prompt.contains("[kah]"), "{denied:#?}");
    assert!(denied.results[0].contains("Stop. The user has paused task"));
    assert!(!rig.project.join("by-wake-up.txt").exists());
}

/// After one of the bridge's tools, an edit, a command and a command that fails. The last command is denied.
fn hears_the_user_at_its_next_tool_call(agent: &str) {
    let rig = rig_for(agent);
    let window = open(&rig, agent);
    implement_until(&rig, &window, 0);
    let send = ["send", "--to", agent];
    let note = ["task", "note"];
    for (calls, command, text) in [
        (AFTER_START, &send[..], "Use Vec<u8> && \"bytes\"."),
        (AFTER_FIRST_FILE, &note, "Keep a < b, 한글 too."),
        (AFTER_COMMAND, &send, "Stop soon."),
        (AFTER_FAILED_COMMAND, &note, "That file is elsewhere."),
    ] {
        if calls == AFTER_COMMAND {
            rig.model.run_until(calls - 1, || {});
        }
        rig.ok(&[command, &[text]].concat());
        let next = rig.model.run_until(calls, || {});
        assert!(next.has_just_heard(text), "{text}: {next:#?}");
    }
    assert_eq!(rig.status(agent)["unread"], 0);

    rig.ok(&["task", "cancel"]);
    let last = rig.model.run_until(AFTER_ALL, || {});
    assert!(
        last.has_just_heard("Stop. The user ran `cancel`"),
        "{last:#?}"
    );
    assert!(!rig.project.join("src/last.txt").exists());
    let messages = last
        .heard
        .iter()
        .filter(|(_, text)| text.contains(FROM_USER));
    assert_eq!(messages.count(), 2, "each is given once");
    assert_eq!(rig.wake_ups(agent), 2, "one to design and one to implement");
    rig.assert_nothing_was_fetched();
}

/// The wake-up in between goes by the client's own route, if it has one.
fn takes_a_typed_prompt_and_no_wake_up_for_the_answer(agent: &str) {
    let rig = rig_for(agent);
    let window = open(&rig, agent);
    let task = rig.create_task_titled(ASKS_FIRST);
    eventually("it has asked", || rig.situation()["cause"] == "question");
    await_end_of_turn(&rig, &window);

    rig.ok(&["send", "--to", agent, "hello"]);
    eventually("it is woken", || rig.wake_ups(agent) == 2);
    await_end_of_turn(&rig, &window);
    assert_eq!(rig.situation()["question"]["question"], QUESTION);

    let answered = rig.model.run_until(0, || window.submit(ANSWER));
    assert!(answered.has_just_heard(ASSIGNMENT), "{answered:#?}");
    rig.model.release();
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });
    assert!(rig.ok(&["task", "export", &task]).contains(ANSWER));
    assert_eq!(rig.wake_ups(agent), 2, "the answer needs no wake-up");
    rig.assert_nothing_was_fetched();
}

/// Makes a test for each client of each function that takes an agent's name.
macro_rules! with_each_client {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn claude() {
                super::$test("claude");
            }

            #[test]
            fn codex() {
                super::$test("codex");
            }

            #[test]
            fn gemini() {
                super::$test("gemini");
            }

            #[test]
            fn opencode() {
                super::$test("opencode");
            }
        }
    )+};
}

with_each_client!(
    hears_the_user_at_its_next_tool_call,
    takes_a_typed_prompt_and_no_wake_up_for_the_answer
);
