//! The bridge's tools and commands.

use std::io::{BufRead, BufReader};

use crate::prelude::*;

#[test]
fn a_message_has_its_fields_and_is_read_once() {
    let mut pair = chat();
    let sent = pair.claude.send("안녕하세요");
    assert_eq!(
        (&sent["sent"], &sent["trigger_sent"], &sent["peer"]),
        (&json!(true), &json!(false), &json!("busy"))
    );
    assert_eq!(pair.claude.ok("check_messages", Null)["has_new"], false);
    let result = pair.codex.ok("check_messages", Null);
    let timestamp = &result["messages"][0]["timestamp"];
    let message = json!({"id": sent["message_id"], "sender": "claude", "content": "안녕하세요", "turn": 1, "timestamp": timestamp});
    assert_eq!(
        result,
        json!({"has_new": true, "messages": [message], "returned_messages": 1, "has_more": false})
    );
    assert!(pair.codex.read_all().is_empty());
    assert!(!pair.log().contains("안녕"));
}

#[test]
fn the_sender_learns_where_its_peer_is() {
    let sandbox = project();
    let mut claude = sandbox.shim("claude");
    assert_eq!(claude.send("a")["peer"], "not connected");
    let mut codex = sandbox.shim("codex");
    assert_eq!(codex.read_texts(), ["a"]);
    let wait = codex.begin_wait();
    assert_eq!(claude.send("b")["peer"], "waiting");
    assert_eq!(codex.finish(wait).unwrap()["messages"][0]["content"], "b");
    assert_eq!(
        codex.ok("wait_for_messages", json!({"timeout_ms": 5}))["has_new"],
        false
    );
}

#[test]
fn sends_in_flight_together_keep_their_order_and_batches_their_size() {
    let mut pair = chat();
    let texts: Vec<_> = (0..250).map(|number| number.to_string()).collect();
    let calls: Vec<_> = texts
        .iter()
        .map(|text| pair.claude.begin("send_message", json!({"text": text})))
        .collect();
    assert!(
        calls
            .into_iter()
            .all(|call| pair.claude.finish(call).is_ok())
    );
    let first = pair.codex.ok("check_messages", json!({"max_messages": 3}));
    assert_eq!(
        (&first["returned_messages"], &first["has_more"]),
        (&json!(3), &json!(true))
    );
    assert_eq!(pair.codex.read_texts(), texts[3..]);
}

#[test]
fn slots_are_apart_and_the_last_to_act_holds_one() {
    let mut pair = chat();
    let mut second = pair.shim("claude");
    let holds = |shim: &mut Shim| shim.ok("health_check", Null)["holds_slot"] == true;
    assert!(holds(&mut pair.claude) && !holds(&mut second));
    second.send("from the second window");
    pair.kill_daemon();
    assert!(holds(&mut second) && !holds(&mut pair.claude));

    assert_eq!(
        second.ok("join_slot", json!({"slot": "검색"}))["slot"],
        "검색"
    );
    pair.kill_daemon();
    second.send("elsewhere");
    assert_eq!(pair.codex.read_texts(), ["from the second window"]);
    let mut command = pair.kahctl(&["mcp", "--agent", "codex"]);
    command.env("BRIDGE_SLOT", "검색");
    assert_eq!(Shim::start(command, "test").read_texts(), ["elsewhere"]);
    second.refused("join_slot", json!({"slot": "../x"}), "invalid_input");
    second.refused("join_slot", json!({"slot": "x".repeat(65)}), "too_large");
}

#[test]
fn a_reset_archives_the_conversation_and_hands_the_task_over_again() {
    let mut pair = task_in("awaiting_review");
    pair.claude.send("old words");
    pair.claude
        .refused("reset_session", json!({"confirm": false}), "invalid_input");
    pair.claude.ok("reset_session", json!({"confirm": true}));
    let messages = pair.codex.read_all();
    assert_eq!(
        (messages.len(), &messages[0]["sender"]),
        (1, &json!("harness"))
    );
    assert_eq!(pair.task()["state"], "awaiting_review");
    assert!(
        pair.sh("cat .bridge/slots/*/conversation-1.jsonl")
            .contains("old words")
    );
}

#[test]
fn a_subagent_consumes_nothing() {
    let mut pair = chat();
    pair.claude.send("for the main session");
    let mut subagent = pair.shim("codex");
    let meta = json!({"x-codex-turn-metadata": {"thread_source": "subagent"}});
    let call = subagent.request(
        "tools/call",
        json!({"name": "check_messages", "arguments": {}, "_meta": meta}),
    );
    assert_eq!(subagent.finish(call).unwrap_err()["code"], "wrong_role");
    assert_eq!(pair.codex.ok("health_check", Null)["holds_slot"], true);
    assert_eq!(pair.codex.read_texts(), ["for the main session"]);
}

#[test]
fn the_user_speaks_and_watches_without_consuming() {
    let mut pair = chat();
    pair.ok(&["send", "--to", "both", "stop \x1b[2J now"]);
    let mut follower = pair
        .kahctl(&["messages", "--follow", "--json"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.next().unwrap().contains("\"sender\":\"user\""));
    pair.codex.send("later");
    assert!(lines.next().unwrap().contains("later"));
    follower.kill().and_then(|()| follower.wait()).unwrap();

    let shown = pair.ok(&["messages"]);
    assert!(
        shown.contains("stop \\u{1b}[2J now") && !shown.contains('\x1b'),
        "{shown}"
    );
    assert_eq!(
        pair.json(&["messages", "--last", "1"])["messages"][0]["content"],
        "later"
    );
    assert_eq!(pair.claude.read_texts(), ["stop \x1b[2J now", "later"]);
    assert_eq!(pair.codex.read_all()[0]["sender"], "user");
}

#[test]
fn discovery_is_declined_and_bad_calls_are_refused() {
    let sandbox = project();
    let mut shim = Shim::spawn(sandbox.kahctl(&["mcp", "--agent", "codex"]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let probe = shim.request("server/discover", json!({"_meta": meta}));
    assert_eq!(shim.response(probe)["error"]["code"], -32601);
    shim.initialize("test");
    shim.write_line("not JSON");
    shim.write_line(r#"{"jsonrpc":"2.0","id":900,"method":"tools/call","params":{"name":"send_message","arguments":{"text":"\ud83d"}}}"#);
    assert_eq!(shim.response(900)["error"]["code"], -32602);
    assert!(says(
        &shim.refused("send_message", json!({"text": 5}), "invalid_input")["message"],
        "text"
    ));
    shim.refused("send_message", json!({"text": " "}), "invalid_input");
    shim.refused(
        "check_messages",
        json!({"max_messages": -1}),
        "invalid_input",
    );
    shim.refused("no_such_tool", Null, "invalid_input");
    assert!(says(
        &shim.refused(
            "send_message",
            json!({"text": "x".repeat((8 << 20) + 1)}),
            "too_large"
        )["message"],
        "8 MiB"
    ));
}
