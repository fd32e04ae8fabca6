//! When agents are woken and the user is told. The real routes are in the suite with the real clients.

use crate::prelude::*;

/// With a desktop whose notifications go to a file.
pub fn with_desktop() -> Sandbox {
    let mut sandbox = project();
    for name in ["notify-send", "osascript"] {
        sandbox.write(
            format!("../bin/{name}"),
            format!(
                "#!/bin/sh\necho \"$*\" >> '{}/told'\n",
                sandbox.root.display()
            ),
        );
    }
    sandbox.sh("chmod +x ../bin/*; touch ../told ../wake-ups");
    sandbox.set_env("DISPLAY", ":none");
    sandbox
}

fn wake_ups(sandbox: &Sandbox) -> usize {
    sandbox.read("../wake-ups").lines().count()
}

#[track_caller]
pub fn is_told_once(sandbox: &Sandbox, what: &str) {
    eventually(what, || sandbox.read("../told").contains(what));
    assert_eq!(sandbox.read("../told").matches(what).count(), 1);
}

fn codex_status(sandbox: &Sandbox) -> Value {
    sandbox.json(&["status"])["agents"][1].take()
}

#[test]
fn a_burst_gives_one_wake_up_with_a_fixed_text_and_consumes_nothing() {
    let sandbox = with_desktop();
    let (mut claude, mut codex) = (sandbox.shim("claude"), FakeClient::start(&sandbox, "codex"));
    let _bystander = FakeClient::start(&sandbox, "codex");
    let sent: Vec<_> = (0..50).map(|_| claude.send("secret $(words)")).collect();
    assert!(
        sent.iter()
            .all(|sent| sent["peer"] == "being woken" && sent["trigger_sent"] == true)
    );
    eventually("it is sent", || {
        codex_status(&sandbox)["last_wake"]["outcome"] == "sent"
    });
    let queued = sandbox.read("../wake-ups");
    assert!(
        queued.starts_with(&format!("--thread {} --message [kah] ", codex.thread))
            && !queued.contains("secret")
    );
    assert_eq!(codex.read_all().len(), 50);
    assert_eq!(
        (
            wake_ups(&sandbox),
            &codex_status(&sandbox)["last_wake"]["outcome"]
        ),
        (1, &json!("answered"))
    );
}

#[test]
fn retries_are_bounded_and_then_the_user_is_told() {
    let sandbox = with_desktop();
    sandbox.write("../queue-fails", "");
    let (mut claude, _codex) = (sandbox.shim("claude"), FakeClient::start(&sandbox, "codex"));
    (0..50).for_each(|_| drop(claude.send("hello")));
    is_told_once(&sandbox, "Codex cannot be reached");
    claude.send("again");
    assert_eq!(
        (
            wake_ups(&sandbox),
            &codex_status(&sandbox)["last_wake"]["outcome"]
        ),
        (3, &json!("given up"))
    );
    assert!(says(
        &sandbox.refused(&["wake"], "agent_unreachable")["hint"],
        "get_active_task"
    ));
    assert_eq!(wake_ups(&sandbox), 4);
}

#[test]
fn endless_thanks_pause_at_the_cap_until_a_person_acts() {
    let sandbox = with_desktop();
    sandbox.set_policy("max_auto_exchanges", 4);
    let (mut claude, mut codex) = (sandbox.shim("claude"), FakeClient::start(&sandbox, "codex"));
    for round in 1..=2 {
        assert_eq!(claude.send("thanks")["trigger_sent"], true);
        eventually("it is woken", || wake_ups(&sandbox) == round);
        codex.hook(
            "UserPromptSubmit",
            json!({"prompt": "[kah] Call check_messages"}),
        );
        codex.read_all();
        codex.send("thanks");
        codex.hook("Stop", json!({}));
    }
    assert_eq!(claude.send("thanks")["trigger_sent"], false);
    is_told_once(&sandbox, "Wake-ups are paused");
    assert_eq!(
        (
            wake_ups(&sandbox),
            &sandbox.json(&["status"])["wake_ups_paused"]
        ),
        (2, &json!(true))
    );
    codex.hook("UserPromptSubmit", json!({"prompt": "go on"}));
    codex.hook("Stop", json!({}));
    eventually("it is woken", || wake_ups(&sandbox) == 3);
}

#[test]
fn an_agent_that_joins_on_its_turn_is_woken_unless_the_task_is_paused() {
    let sandbox = with_desktop();
    drop(FakeClient::start(&sandbox, "codex"));
    let Pair {
        mut codex,
        claude: _claude,
        sandbox,
        ..
    } = Pair::new(sandbox).advance_to("awaiting_review");
    codex.read_all();
    drop(codex);
    let mut codex = FakeClient::start(&sandbox, "codex");
    eventually("it is woken", || {
        codex_status(&sandbox)["last_wake"]["outcome"] == "sent"
    });
    codex.ok("get_active_task", Null);
    sandbox.kill_daemon();
    sandbox.ok(&["task", "pause"]);
    assert_eq!(
        sandbox.json(&["send", "--to", "codex", "hello"])["trigger_sent"],
        false
    );
    assert_eq!(wake_ups(&sandbox), 1);
}

#[test]
fn the_user_is_told_of_dialogs_stalls_and_their_turn() {
    let sandbox = with_desktop();
    let mut claude = FakeClient::start(&sandbox, "claude");
    let mut pair = Pair::new(sandbox);
    claude.ok("begin_design", Null);
    for _ in 0..2 {
        claude.hook("PermissionRequest", json!({"model": "claude-opus-5-6"}));
    }
    is_told_once(&pair, "Claude is waiting for your answer");
    assert!(says(&pair.json(&["status"])["summary"], "dialog"));

    claude.hook(
        "Stop",
        json!({"last_assistant_message": "어느 쪽으로 할까요?\x1b[2J"}),
    );
    is_told_once(&pair, "Claude stopped without ending its step");
    let shown = pair.ok(&["status", "--all"]);
    assert!(
        shown.contains("> 어느 쪽으로 할까요?\\u{1b}[2J")
            && shown.contains("idle · claude-opus-5-6"),
        "{shown}"
    );

    claude.ok("submit_design", design());
    pair.review("approve");
    is_told_once(&pair, "The design is ready for your approval");
    assert!(!pair.ok(&["status"]).contains("어느"));
}

#[test]
fn status_watch_follows_the_task() {
    use std::io::BufRead;

    let mut pair = task_in("discovery");
    let mut watcher = pair
        .kahctl(&["status", "--watch", "--json"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = std::io::BufReader::new(watcher.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.next().unwrap().contains("\"state\":\"discovery\""));
    pair.claude.ok("begin_design", Null);
    assert!(lines.any(|line| line.contains("\"state\":\"design_draft\"")));
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
}

#[test]
fn an_inherited_inbox_socket_is_not_used() {
    let mut sandbox = with_desktop();
    let inbox = std::os::unix::net::UnixListener::bind(sandbox.root.join("1.sock")).unwrap();
    sandbox.set_env("CLAUDE_CODE_MESSAGING_SOCKET", sandbox.root.join("1.sock"));
    sandbox.set_env("CLAUDE_CODE_MESSAGING_TOKEN", "made-up");
    let _claude = FakeClient::start(&sandbox, "claude");
    assert!(says(
        &sandbox.refused(&["wake", "claude"], "agent_unreachable")["message"],
        "another session"
    ));
    assert_eq!(
        std::io::read_to_string(inbox.accept().unwrap().0).unwrap(),
        ""
    );
}

#[test]
fn the_hook_lets_calls_pass_on_garbage_outside_projects_and_when_the_daemon_hangs() {
    let sandbox = project();
    let edit =
        json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "a"}}).to_string();
    let daemon = sandbox.daemon_pid().unwrap();
    signal(daemon, libc::SIGSTOP);
    let runs = [
        (&sandbox.project, "{"),
        (&sandbox.root, edit.as_str()),
        (&sandbox.project, edit.as_str()),
    ]
    .map(|(folder, input)| {
        Ran::with_input(
            sandbox
                .kahctl(&["hook", "--agent", "claude"])
                .current_dir(folder),
            input.as_bytes(),
        )
    });
    signal(daemon, libc::SIGCONT);
    assert!(
        runs.iter()
            .all(|ran| ran.code == Some(0) && ran.stdout.is_empty() && ran.stderr.is_empty()),
        "{runs:?}"
    );
}
