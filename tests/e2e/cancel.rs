//! `task cancel --restore`.

use std::process::{Child, Stdio};
use std::time::Duration;

use crate::prelude::*;

const UNDO: [&str; 3] = ["task", "cancel", "--restore"];
const BEFORE: &str = "one\ntwo\n";

/// The user has an uncommitted file of their own from before the task, and the implementer has changed three paths.
fn at_work() -> Pair {
    let sandbox = project();
    sandbox.write("notes.txt", "mine");
    let pair = Pair::new(sandbox).advance_to("implementing");
    pair.sh("echo three >> src/lib.txt; rm notes.txt; mkdir new; echo new > new/file");
    pair
}

#[track_caller]
fn assert_undone(pair: &Pair) {
    assert_eq!(pair.task()["state"], "cancelled");
    assert_eq!(pair.read("src/lib.txt"), BEFORE);
    assert_eq!(pair.read("notes.txt"), "mine");
    assert!(!pair.project.join("new").exists());
}

#[track_caller]
fn assert_untouched(pair: &Pair) {
    let task = pair.task();
    assert_eq!(task["state"], "implementing");
    assert_eq!(task["paused"], false);
    assert_eq!(pair.read("new/file"), "new\n");
}

fn copy_of(pair: &Pair, done: &Value, path: &str) -> String {
    pair.read(format!("{}/{path}", done["safety_copy"].as_str().unwrap()))
}

fn start_undoing(pair: &Pair) -> Child {
    let mut command = pair.kahctl(&UNDO);
    command.arg("--json").stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

#[test]
fn it_undoes_the_work_and_keeps_a_copy_and_the_diff() {
    let pair = at_work();
    pair.write(".env", "secret");
    let done = pair.json(&["task", "cancel", "--restore", "--reason", "Wrong idea."]);
    assert_undone(&pair);
    assert_eq!(pair.read(".env"), "secret");
    assert_eq!(copy_of(&pair, &done, "src/lib.txt"), "one\ntwo\nthree\n");
    assert_eq!(copy_of(&pair, &done, "new/file"), "new\n");
    assert!(pair.patch().contains("+three\n"));

    let events = pair.json(&["task", "log"])["events"].take();
    let last = events.as_array().unwrap().last().unwrap();
    assert_eq!(last["action"], "cancel");
    assert_eq!(last["undone"]["paths"]["count"], 3);
    assert!(says(&last["note"], "Wrong idea."), "{last}");
}

#[test]
fn it_goes_back_to_before_the_first_round_from_any_later_state() {
    let reworked = |mut pair: Pair| {
        pair.report();
        pair.sh("kahctl task request-changes --implementation --reason More; echo x > new/second");
        pair
    };
    let passed = reworked(at_work()).advance_to("awaiting_completion_approval");
    let sent_back = reworked(at_work());
    sent_back.ok(&["task", "request-changes", "--reason", "Another design."]);
    for pair in [passed, sent_back] {
        let shown = pair.sh("kahctl task cancel --restore 2>&1");
        assert!(shown.contains("new/second"), "{shown}");
        assert!(shown.contains("Restored 4 paths."), "{shown}");
        assert_undone(&pair);
    }
}

#[test]
fn a_plain_cancel_and_one_before_the_work_leave_the_tree_alone() {
    let pair = at_work();
    pair.ok(&["task", "cancel"]);
    assert_eq!(pair.read("new/file"), "new\n");

    let pair = task_in("approved");
    pair.write("src/lib.txt", "the user's own");
    assert!(pair.ok(&UNDO).contains("Nothing to restore"));
    assert_eq!(pair.task()["state"], "cancelled");
    assert_eq!(pair.read("src/lib.txt"), "the user's own");
}

#[test]
fn it_is_refused_where_it_would_undo_more_than_the_work() {
    let pair = at_work();
    pair.commit();
    let refusal = pair.refused(&UNDO, "tree_changed");
    assert!(says(&refusal["hint"], "without `--restore`"), "{refusal}");
    assert_untouched(&pair);

    let mut pair = at_work();
    let first = pair.id.clone();
    pair.set_policy("default_slot", "other");
    for shim in [&mut pair.claude, &mut pair.codex] {
        shim.ok("join_slot", json!({"slot": "other"}));
    }
    pair.create_task();
    pair = pair.advance_to("implementing");
    pair.id = first;
    pair.refused(&["task", "cancel", &pair.id, "--restore"], "wrong_state");
    assert_untouched(&pair);
}

#[test]
fn it_is_refused_for_an_agent_and_without_the_record() {
    let pair = at_work();
    let mut codex = FakeClient::start(&pair, "codex");
    codex
        .run("kahctl --json task cancel --restore")
        .refusal("user_only");
    pair.sh("rm .bridge/active/*/record-*; kahctl daemon restart");
    let refusal = pair.refused(&UNDO, "store_damaged");
    assert!(says(&refusal["hint"], "without `--restore`"), "{refusal}");
    assert_untouched(&pair);
}

#[test]
fn what_it_leaves_alone_is_named_unless_it_never_counted() {
    let sandbox = project();
    sandbox.write("draft.txt", "not copied");
    sandbox.set_policy("max_record_mib", 0);
    let pair = Pair::new(sandbox).advance_to("implementing");
    pair.sh("echo three >> src/lib.txt; echo changed > draft.txt; echo log > server.log");
    pair.ok(&["task", "accept-changes", "--ignore", "*.log"]);
    let refusal = pair.refused(&UNDO, "tree_changed");
    assert!(says(&refusal["message"], "draft.txt"), "{refusal}");
    assert!(!says(&refusal["message"], "server.log"), "{refusal}");
    assert_eq!(pair.task()["state"], "cancelled");
    assert_eq!(pair.read("src/lib.txt"), BEFORE);
    assert_eq!(pair.read("server.log"), "log\n");
}

#[test]
fn what_the_agent_writes_until_its_turn_ends_is_undone_too() {
    let pair = at_work();
    let mut codex = FakeClient::start(&pair, "codex");
    codex.ok("check_messages", Null);
    codex.hook("UserPromptSubmit", json!({"prompt": "Go on."}));
    let mut undoing = start_undoing(&pair);
    eventually("the agent is stopped", || {
        let task = pair.task();
        task["paused"] == true || task["state"] == "cancelled"
    });
    // Without the wait, the command would have ended by now.
    std::thread::sleep(Duration::from_secs(1));
    pair.write("new/late", "late");
    codex.hook("Stop", json!({}));
    assert!(undoing.wait().unwrap().success());
    assert_undone(&pair);
}

#[test]
fn an_agent_that_does_not_end_its_turn_is_named() {
    let pair = at_work();
    let mut codex = FakeClient::start(&pair, "codex");
    codex.ok("check_messages", Null);
    codex.hook("UserPromptSubmit", json!({"prompt": "Go on."}));
    let ran = pair.run(&UNDO);
    assert!(ran.stderr.contains("Codex has not ended"), "{ran:?}");
    assert_undone(&pair);
}

#[test]
fn a_write_during_the_restore_keeps_the_task_so_that_it_can_be_undone_too() {
    let pair = at_work();
    // Each is copied and removed, which takes long enough for the write below.
    for number in 0..3000 {
        pair.write(format!("new/{number}"), number.to_string());
    }
    let mut undoing = start_undoing(&pair);
    let copies = pair.kah_home().join("restored");
    while !copies.exists() {
        assert!(undoing.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    pair.write("late.txt", "late");

    let stderr = undoing.wait_with_output().unwrap().stderr;
    let refusal: Value = serde_json::from_slice(&stderr).unwrap();
    assert!(says(&refusal["message"], "late.txt"), "{refusal}");
    assert!(says(&refusal["hint"], "has been paused"), "{refusal}");
    assert!(says(&refusal["hint"], "replaced so far"), "{refusal}");

    let done = pair.json(&UNDO);
    assert_undone(&pair);
    assert_eq!(copy_of(&pair, &done, "late.txt"), "late");
    assert!(!pair.project.join("late.txt").exists());
}
