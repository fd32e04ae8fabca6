//! What version 0.1.0 stored, in `tests/fixtures/format-1`. Every later build must open it whole. Never rewrite it.

use crate::prelude::*;

fn stored() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.sh(&format!(
        "cd ..; umask 022; cp -R '{}/tests/fixtures/format-1' stored; mkdir -p home/.local/state home/.claude
         chmod 644 stored/tree/* stored/tree/.mcp.json; mv stored/tree/* stored/tree/.mcp.json project; mv stored/bridge project/.bridge; mkdir project/.bridge/not-a-clone
         mv stored/kah-home home/.local/state/kah; mv stored/prompt-history home/.claude",
        env!("CARGO_MANIFEST_DIR")
    ));
    sandbox
}

#[test]
fn a_format_1_bridge_opens_whole() {
    let mut pair = Pair::without_task(stored());
    let tasks = pair.json(&["task", "list"])["tasks"].take();
    assert_eq!(
        [&tasks[0]["state"], &tasks[0]["approved"], &tasks[1]["state"]],
        [&json!("awaiting_completion_approval"), &json!(true), &json!("completed")]
    );
    assert!(pair.ok(&["task", "export", tasks[1]["id"].as_str().unwrap()]).contains("The check passed"));
    assert!(pair.ok(&["task", "diff", "--implementation"]).contains("+second\n"));

    let unread: Vec<_> = pair.codex.read_all().into_iter().filter(|message| message["sender"] == "claude").collect();
    assert_eq!((unread.len(), &unread[0]["content"]), (1, &json!("읽지 않음")));
    assert_eq!(pair.read(unread[0]["attachments"][0]["path"].as_str().unwrap()), "start\n");
    assert!(pair.ok(&["messages"]).contains("already read"));

    pair.write("notes.txt", "edited");
    pair.ok(&["task", "restore"]);
    assert_eq!(pair.read("notes.txt"), "start\nfirst\nsecond\n");
    assert_eq!(pair.json(&["task", "complete"])["task"]["state"], "completed");
}

#[test]
fn a_format_1_prompt_archive_opens_whole() {
    let sandbox = stored();
    let found = sandbox.json(&["prompts", "search", "프롬프트"])["matches"].take();
    let found: Vec<_> = found
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["agent"], it["project"], it["text"]).replace('"', ""))
        .collect();
    assert_eq!(
        found,
        ["claude app 첫 프롬프트 a large paste", "claude app-b6bec3 둘째 프롬프트", "codex unknown 셋째 프롬프트"]
    );
}
