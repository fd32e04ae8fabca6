//! Work goes to the conversation that the user sees, whatever has happened to the window.

use serde_json::json;

use crate::added_client::await_presence;
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

const DENIED: &str = "you may not change the project's files";
const CLAUDE: &str = "claude --model fable --permission-mode acceptEdits";

/// How many tool results have had these words.
fn times_told(rig: &Rig, words: &str) -> usize {
    let requests = rig.model.requests();
    let newest = requests.iter().filter_map(|turn| turn.results.last());
    newest.filter(|result| result.contains(words)).count()
}

/// The task must not be waiting for this window's agent.
#[track_caller]
fn is_gated(rig: &Rig, window: &Window) {
    let before = times_told(rig, DENIED);
    window.submit("WRITE early.txt");
    eventually("the edit is denied", || times_told(rig, DENIED) > before);
    await_presence(rig, window.agent, "idle");
    window.await_rest();
    assert!(!rig.project.join("early.txt").exists());
}

/// The window must not show an earlier wake-up.
#[track_caller]
fn is_woken(rig: &Rig, window: &Window) {
    let agent = window.agent;
    let before = rig.wake_ups(agent);
    assert!(!window.screen().contains("[kah]"));
    rig.ok(&["send", "--to", agent, "hello"]);
    window.await_text("[kah]");
    eventually("it is read", || rig.status(agent)["unread"] == 0);
    await_presence(rig, agent, "idle");
    window.await_rest();
    assert_eq!(rig.wake_ups(agent), before + 1);
}

/// What `doctor` finds wrong with the wake routes.
fn complaint(rig: &Rig) -> Option<String> {
    let report = rig.run(&["doctor"]).stdout;
    let line = report
        .lines()
        .find(|line| line.starts_with("FAIL  wake routes"))?;
    Some(line.into())
}

fn type_new(window: &Window) {
    window.submit("/new");
    if window.agent == "codex" {
        window.await_text("Where should the new conversation run?");
        window.keys(&["Enter"]);
    }
    window.await_new_conversation();
}

/// The implementer starts a new conversation while the design waits for the user.
fn approval_wakes_the_new_conversation(rig: &Rig, command: &str, start_anew: fn(&Window)) {
    let window = Window::open(rig, command);
    rig.give_roles_to(window.agent);
    rig.create_task();
    eventually("it waits for the user", || {
        rig.state() == "awaiting_approval"
    });
    await_presence(rig, window.agent, "idle");
    window.await_rest();
    window.talk();
    start_anew(&window);

    let before = rig.wake_ups(window.agent);
    rig.ok(&["task", "approve"]);
    window.await_text("third.txt");
    eventually("it is implemented", || rig.state() == "awaiting_validation");
    await_presence(rig, window.agent, "idle");
    window.await_rest();
    assert_eq!(rig.wake_ups(window.agent), before + 1);
    assert_eq!(rig.windows(window.agent), 1);
    rig.assert_nothing_was_fetched();

    window.talk();
    start_anew(&window);
    is_gated(rig, &window);
    assert_eq!(complaint(rig), None);
}

#[test]
fn codex_works_in_its_new_conversation() {
    let rig = Rig::new().trusting_hooks();
    // Keys could only reach the conversation on the screen.
    rig.set_policy("wake_routes", json!(["client"]));
    approval_wakes_the_new_conversation(&rig, "codex", type_new);
}

#[test]
fn codex_without_its_server_works_in_its_new_conversation() {
    let rig = Rig::new().trusting_hooks();
    approval_wakes_the_new_conversation(&rig, "codex --no-daemon", type_new);
}

#[test]
fn claude_works_in_its_new_conversation() {
    approval_wakes_the_new_conversation(&Rig::new(), CLAUDE, |window| window.clear());
}

#[test]
fn a_cleared_conversation_is_not_woken_in_place_of_one_that_cannot_be() {
    let rig = Rig::new().trusting_hooks();
    let window = Window::open(&rig, "env -u TMUX codex --no-daemon");
    window.talk();
    assert_eq!(complaint(&rig), None);
    window.clear();
    eventually("doctor complains", || {
        complaint(&rig).is_some_and(|line| line.contains("cannot be woken"))
    });
    rig.refused(&["wake", "codex"], "agent_unreachable");
    window.talk();
    is_woken(&rig, &window);
}

#[test]
fn a_closed_window_gets_no_message_and_the_next_takes_over() {
    let rig = Rig::new().trusting_hooks();
    rig.create_task();
    let first = Window::open(&rig, "codex");
    first.submit("WAIT for it");
    await_presence(&rig, "codex", "waiting for messages");
    first.close();
    rig.ok(&["send", "--to", "codex", "hello"]);
    assert_eq!(rig.status("codex")["unread"], 1);

    let second = Window::open(&rig, "codex");
    second.await_text("[kah]");
    eventually("it is read", || rig.status("codex")["unread"] == 0);
    await_presence(&rig, "codex", "idle");
    is_gated(&rig, &second);
}

/// The shared server keeps a closed window's conversation for about a minute.
#[test]
fn codex_goes_on_with_a_conversation_that_was_closed_a_moment_ago() {
    let rig = Rig::new().trusting_hooks();
    rig.create_task();
    let first = Window::open(&rig, "codex");
    first.talk();
    first.close();

    let second = Window::open(&rig, "codex resume --last");
    second.await_text("Good morning");
    eventually("it is back", || rig.windows("codex") == 1);
    is_woken(&rig, &second);
    is_gated(&rig, &second);
    second.close();
}

#[test]
fn codex_joins_a_project_in_which_it_ran_before_init() {
    let rig = Rig::new().trusting_hooks();
    // This keeps kah in Codex's configuration.
    rig.add_project("other");
    rig.ok(&["deinit"]);
    rig.ok(&["daemon", "stop"]);
    rig.sh("rm -rf .bridge");
    let early = Window::open(&rig, "codex");
    early.talk();

    rig.ok(&["init", "--fable5"]);
    assert!(complaint(&rig).is_some_and(|line| line.contains("has not joined")));
    early.keys(&["C-d"]);
    eventually("it has closed", || complaint(&rig).is_none());
    let window = Window::open(&rig, "codex");
    rig.create_task();
    is_woken(&rig, &window);
    is_gated(&rig, &window);
}

#[test]
fn codex_is_woken_and_gated_without_its_control_socket() {
    let rig = Rig::new().trusting_hooks();
    rig.create_task();
    let window = Window::open(&rig, "codex");
    window.talk();
    // The window keeps its connection. The next conversation's shim finds no socket.
    rig.sh("rm ~/.codex/app-server-control/app-server-control.sock");
    window.clear();
    is_woken(&rig, &window);

    window.talk();
    window.clear();
    is_gated(&rig, &window);
    rig.set_policy("wake_routes", json!(["client"]));
    is_woken(&rig, &window);
}
