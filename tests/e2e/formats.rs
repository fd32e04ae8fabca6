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
        [
            &tasks[0]["state"],
            &tasks[0]["approved"],
            &tasks[1]["state"]
        ],
        [
            &json!("awaiting_completion_approval"),
            &json!(true),
            &json!("completed")
        ]
    );
    assert!(
        pair.ok(&["task", "export", tasks[1]["id"].as_str().unwrap()])
            .contains("The check passed")
    );
    assert!(
        pair.ok(&["task", "diff", "--implementation"])
            .contains("+second\n")
    );

    let unread: Vec<_> = pair
        .codex
        .read_all()
        .into_iter()
        .filter(|message| message["sender"] == "claude")
        .collect();
    assert_eq!(
        (unread.len(), &unread[0]["content"]),
        (1, &json!("읽지 않음"))
    );
    assert_eq!(
        pair.read(unread[0]["attachments"][0]["path"].as_str().unwrap()),
        "start\n"
    );
    assert!(pair.ok(&["messages"]).contains("already read"));

    assert_eq!(flags(&pair), ["other_shell"]);
    pair.write("notes.txt", "edited");
    pair.ok(&["task", "restore"]);
    assert_eq!(pair.read("notes.txt"), "start\nfirst\nsecond\n");
    assert_eq!(
        pair.json(&["task", "complete"])["task"]["state"],
        "completed"
    );
}

const ACTIVE: &str = "task_equzphgn9mbg";

#[test]
fn a_format_1_task_goes_through_another_round_with_its_approval_and_its_hash() {
    let mut pair = Pair::without_task(stored());
    pair.id = ACTIVE.into();
    let hash = pair.task()["design_hash"].take();
    pair.ok(&[
        "task",
        "request-changes",
        "--implementation",
        "--reason",
        "A third.",
    ]);
    assert!(
        pair.read(pair.task_file())
            .starts_with("{\n  \"format\": 2,")
    );
    pair.kill_daemon();
    pair.write("notes.txt", "start\nfirst\nsecond\nthird\n");
    pair.report();
    assert!(pair.patch().contains(" first\n+second\n+third\n"));
    pair.ok(&["task", "verify"]);
    let findings = json!([{"id": "A", "met": true, "evidence": "Ran."}]);
    pair.claude.ok(
        "submit_validation",
        json!({"verdict": "pass", "report": "r", "criteria": findings}),
    );
    let task = pair.json(&["task", "complete"])["task"].take();
    assert_eq!(
        (&task["state"], &task["design_hash"]),
        (&json!("completed"), &hash)
    );
}

#[test]
fn a_format_1_task_whose_seal_fails_gains_no_approval_and_keeps_its_hash() {
    let sandbox = stored();
    let file = format!(".bridge/tasks/{ACTIVE}/task.json");
    let stored = sandbox.read(&file);
    sandbox.write(
        &file,
        stored.replace("\"title\": \"second\"", "\"title\": \"edited\""),
    );
    let task = sandbox.json(&["task", "status"])["task"].take();
    assert_eq!(
        (&task["state"], &task["approved"]),
        (&json!("awaiting_approval"), &json!(false))
    );
    assert!(stored.contains(task["design_hash"].as_str().unwrap()));
}

#[test]
fn a_format_1_task_gets_the_copies_of_its_design() {
    let mut pair = Pair::without_task(stored());
    let folder = format!(".bridge/tasks/{ACTIVE}");
    pair.ok(&["task", "status"]);
    let whole = pair.read(format!("{folder}/design-v1.md"));
    assert_eq!(whole.matches("<!-- section: ").count(), 7, "{whole}");
    let risks = pair.read(format!("{folder}/artifacts/risks-v1.md"));
    assert!(whole.contains(&risks), "{whole}");

    pair.ok(&["task", "request-changes", "--reason", "More risks."]);
    let edit = json!({"section": "risks", "old": risks, "new": "A new risk."});
    pair.claude.ok("submit_design", json!({"edits": [edit]}));
    let diff = pair.read(format!("{folder}/design-v2.diff"));
    assert!(diff.contains(&format!("-{}", risks.trim_end())), "{diff}");
    assert!(diff.ends_with("+A new risk.\n"), "{diff}");
}

#[test]
fn a_format_1_implementation_can_be_undone() {
    let sandbox = stored();
    sandbox.ok(&["task", "cancel", "--restore"]);
    assert_eq!(sandbox.read("notes.txt"), "start\nfirst\n");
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
        [
            "claude app 첫 프롬프트 a large paste",
            "claude app-b6bec3 둘째 프롬프트",
            "codex unknown 셋째 프롬프트"
        ]
    );
}
