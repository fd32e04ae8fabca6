//! No message is lost, reordered or repeated.

use crate::prelude::*;

#[test]
fn a_cancelled_wait_consumes_nothing() {
    let mut pair = chat();
    let wait = pair.codex.begin_wait();
    pair.codex.cancel(wait);
    pair.claude.send("after the cancellation");
    pair.codex.ok("health_check", Null);
    let next = pair.codex.ok("wait_for_messages", Null);
    assert_eq!(next["messages"][0]["content"], "after the cancellation");
}

#[test]
fn a_cancellation_that_crosses_the_result_gives_the_message_back() {
    let mut pair = chat();
    let wait = pair.codex.begin_wait();
    let sent = pair.claude.send("crossed");
    pair.codex.await_output();
    pair.codex.cancel(wait);
    assert_eq!(
        pair.codex.ok("wait_for_messages", Null)["messages"][0]["id"],
        sent["message_id"]
    );
}

#[test]
fn two_waits_never_get_the_same_message() {
    let mut pair = chat();
    let mut other = pair.shim("codex");
    let (first, second, third) = (
        pair.codex.begin_wait(),
        pair.codex.begin_wait(),
        other.begin_wait(),
    );
    for text in ["a", "b", "c"] {
        pair.claude.send(text);
    }
    let results = [
        pair.codex.finish(first),
        pair.codex.finish(second),
        other.finish(third),
    ];
    let contents = results.map(|result| {
        let result = result.unwrap();
        assert_eq!(result["returned_messages"], 1);
        result["messages"][0]["content"].clone()
    });
    assert_eq!(contents, ["a", "b", "c"]);
}

#[test]
fn a_message_comes_again_if_the_shim_dies_before_writing_it_out() {
    let mut pair = chat();
    let wait = pair.codex.begin_wait();
    signal(pair.codex.pid(), libc::SIGSTOP);
    let sent = pair.claude.send("held");
    assert_eq!(
        sent["peer"], "waiting",
        "call {wait} was handed the message"
    );
    let mut next = pair.shim("codex");
    assert!(next.read_all().is_empty());
    pair.codex.kill();
    assert_eq!(
        next.ok("wait_for_messages", Null)["messages"][0]["id"],
        sent["message_id"]
    );
}

#[test]
fn killing_the_daemon_loses_and_repeats_nothing() {
    let Pair {
        mut claude,
        mut codex,
        sandbox,
        ..
    } = chat();
    let texts: Vec<_> = (0..300).map(|number| format!("message {number}")).collect();
    let (progress, sent) = std::sync::mpsc::sync_channel(0);
    let mut received = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while received.len() < texts.len() {
                let result = codex.ok("wait_for_messages", Null);
                assert_eq!(result["has_new"], true);
                received.extend(
                    result["messages"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(|m| m["content"].clone()),
                );
            }
        });
        scope.spawn(|| {
            // Each burst is in flight while the daemon is killed.
            for burst in texts.chunks(30) {
                let pid = claude.ok("health_check", Null)["daemon"]["pid"]
                    .as_u64()
                    .unwrap() as u32;
                let calls: Vec<_> = burst
                    .iter()
                    .map(|text| claude.begin("send_message", json!({"text": text})))
                    .collect();
                claude.await_output();
                progress.send(pid).unwrap();
                assert!(calls.into_iter().all(|call| claude.finish(call).is_ok()));
                eventually("the daemon is dead", || !is_running(pid));
            }
        });
        sent.iter()
            .take(10)
            .for_each(|pid| signal(pid, libc::SIGKILL));
    });
    assert_eq!(received, texts);
    assert!(codex.read_all().is_empty());
    assert_eq!(sandbox.log().matches("started").count(), 11);
    drop((claude, codex));
}

#[test]
fn large_korean_messages_come_in_several_whole_results() {
    let mut pair = chat();
    let texts: Vec<_> = (0..200)
        .map(|number| format!("{number:03}{}", "한".repeat(8997)))
        .collect();
    texts.iter().for_each(|text| drop(pair.claude.send(text)));
    pair.kill_daemon();
    assert_eq!(pair.codex.read_texts(), texts);
}

#[test]
fn a_torn_last_record_is_trimmed_and_damage_further_up_stops_only_that_log() {
    let mut pair = chat();
    for text in ["first", "second"] {
        pair.claude.send(text);
    }
    let log = pair
        .sh("ls .bridge/slots/*/conversation-1.jsonl")
        .trim()
        .to_owned();
    pair.ok(&["daemon", "stop"]);
    let sound = pair.read(&log);
    pair.write(&log, format!("{sound}{{\"message\":{{\"turn\":3,"));
    assert_eq!(
        pair.json(&["messages"])["messages"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(pair.read(&log), sound);

    pair.ok(&["daemon", "stop"]);
    let damaged = sound.replace("\"first\"", "\"first");
    pair.write(&log, &damaged);
    pair.codex.refused("check_messages", Null, "store_damaged");
    pair.ok(&["send", "--to", "codex", "--slot", "other", "still works"]);
    pair.codex.ok("reset_session", json!({"confirm": true}));
    pair.claude.send("anew");
    assert_eq!(pair.codex.read_texts(), ["anew"]);
    assert_eq!(pair.read(&log), damaged);
}

#[test]
fn a_hand_over_lost_in_a_crash_is_issued_again_and_only_once() {
    let mut pair = task_in("design_draft");
    let log = pair
        .sh("ls .bridge/slots/*/conversation-1.jsonl")
        .trim()
        .to_owned();
    let before = pair.read(&log);
    pair.claude.ok("submit_design", design());
    pair.ok(&["daemon", "stop"]);
    pair.write(&log, before);
    assert_eq!(pair.codex.read_all().len(), 1);
    pair.kill_daemon();
    assert!(pair.codex.read_all().is_empty());
}

#[test]
fn a_cancelled_check_does_not_let_later_messages_overtake() {
    let mut pair = chat();
    let daemon = pair.daemon_pid().unwrap();
    for text in ["first", "second"] {
        pair.claude.send(text);
    }
    signal(daemon, libc::SIGSTOP);
    let cancelled = pair
        .codex
        .begin("check_messages", json!({"max_messages": 1}));
    pair.codex.tools();
    pair.codex.cancel(cancelled);
    let next = pair.codex.begin("check_messages", Null);
    pair.codex.tools();
    signal(daemon, libc::SIGCONT);
    assert_eq!(
        pair.codex.finish(next).unwrap()["messages"][0]["content"],
        "first"
    );
}
