//! The whole output of the commands, compared with the files in `snapshots/`.
//!
//! A test fails if the output differs, and leaves the new output in a `.snap.new` file.
//! To accept a change, run `INSTA_UPDATE=always cargo test --test e2e snapshots`, and read `git diff`.
//! Other tests can pin their output in the same way, with `Sandbox::transcript`.

use crate::prelude::*;
use crate::roles::{Team, all_roles_to};

/// Runs each command line, and compares all that they print with the snapshot `name`. Words are split at spaces.
#[track_caller]
fn pin(sandbox: &Sandbox, name: &str, command_lines: &[&str]) {
    let mut transcripts = Vec::new();
    for line in command_lines {
        let arguments: Vec<_> = line.split(' ').collect();
        transcripts.push(sandbox.transcript(&arguments));
    }
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, transcripts.join("\n"));
    });
}

/// Has a criterion with a check, a guard, a criterion without a check, and Markdown of each kind.
fn rich_design() -> Value {
    let mut design = design();
    design["architecture"] = "# Architecture\n\nOne **file**, `src/lib.txt`. See [the guide](https://example.com/guide \"a title\") \
        and <b>this</b>.\n\n1. First\n   - [x] nested\n2. Second\n\n> A quotation that is long enough to need a second line, \
        because lines end after one hundred columns at the most.\n\n| File | Change |\n|---|---|\n| lib.txt | 한 줄 |\n\n---\n\n\
        ```sh\necho three\n```\n\n[//]: # (a hidden remark)"
        .into();
    design["acceptance_criteria"] = json!([
        {"id": "AC1", "text": "The line is there.", "check": "tail -n 1 src/lib.txt; grep -qx three src/lib.txt"},
        {"id": "AC2", "text": "The first line stays.", "check": "grep -x one src/lib.txt", "guard": true},
        {"id": "AC3", "text": "It reads well."},
    ]);
    design
}

fn validate(pair: &mut Pair, verdict: &str) {
    let criteria = json!([
        {"id": "AC1", "met": verdict == "pass", "evidence": "I read the last line."},
        {"id": "AC2", "met": true, "evidence": "The check passed."},
        {"id": "AC3", "met": true, "evidence": "It does."},
    ]);
    pair.told_to_validator();
    pair.claude.ok(
        "submit_validation",
        json!({"verdict": verdict, "report": "I read the change.", "criteria": criteria}),
    );
}

#[test]
fn setting_up_and_removing() {
    let sandbox = sandbox!();
    sandbox.git("init -q");
    // Whether Git makes this file depends on how it was installed.
    sandbox.write(".git/info/exclude", "# Local rules\n");
    pin(
        &sandbox,
        "setup",
        &[
            "status",
            "init --workflow",
            "status",
            "status --all",
            "task list",
            "task status",
            "task approve",
            "messages",
            "--json messages",
            "deinit",
        ],
    );
}

/// No agent is connected while `status` runs or a message is sent, so no wake-up can race with the output.
#[test]
fn a_conversation() {
    let sandbox = project();
    pin(
        &sandbox,
        "conversation",
        &[
            "send --to codex Hello.",
            "send --to both First\nSecond",
            "messages",
            "--json messages -n 1",
            "status",
        ],
    );
}

#[test]
fn one_agent_in_all_roles() {
    let mut team = Team::with_task(&all_roles_to("an-agent-with-a-long-name"));
    pin(
        &team,
        "one-agent-1-created",
        &["status", "task status", "task list"],
    );
    team.advance_to("awaiting_completion_approval");
    pin(
        &team,
        "one-agent-2-validated",
        &["task review", "task complete", "task export"],
    );
}

#[test]
fn an_assignment() {
    let mut team = Team::with_task("");
    team.advance_to("implementing");
    team.write("src/half.txt", "half done\n");
    pin(
        &team,
        "assignment",
        &[
            "task assign",
            "task assign implementer",
            "task assign gemini implementer",
            "task assign task_abc implementer",
            "task assign tester gemini",
            "task assign implementer user",
            "task assign implementer gemini validator codex",
            "task assign implementer codex",
            "task assign implementer gemini",
            "task assign validator gemini",
            "task log",
        ],
    );
}

#[test]
fn a_task_from_start_to_end() {
    let sandbox = project();
    sandbox.set_policy("wake_routes", json!([]));
    pin(
        &sandbox,
        "task-1-created",
        &[
            "task create --type greenfield --title Third-line --goal Add-it.",
            "status",
            "task status",
            "task list",
            "task review",
            "task diff",
            "task approve",
        ],
    );

    let mut pair = Pair::without_task(sandbox);
    pair.id = pair.json(&["task", "status"])["task"]["id"]
        .as_str()
        .unwrap()
        .into();
    pair.design = rich_design();
    let mut pair = pair.advance_to("awaiting_review");
    pair.review("request_changes");
    pair.claude.ok(
        "submit_design",
        json!({"test_plan": "Look at the last line."}),
    );
    pair.review("approve");
    pin(
        &pair,
        "task-2-reviewed",
        &[
            "task status",
            "task review",
            "task diff",
            "task request-changes --reason Name-the-risk.",
        ],
    );

    pair.claude
        .ok("submit_design", json!({"risks": "A typo in the line."}));
    pair.review("approve");
    pair.write("stray.txt", "stray\n");
    pin(
        &pair,
        "task-3-revised",
        &[
            "task review",
            "task show",
            "task show risks --version 1",
            "task diff",
            "task approve",
            "task restore",
            "task approve --before",
        ],
    );

    pair.codex.ok("start_implementation", Null);
    pair.write("src/lib.txt", "one\ntwo\nthre\n");
    pair.write("notes.txt", "Not in the plan.\n");
    pair.report();
    pin(
        &pair,
        "task-4-failed",
        &["task verify", "task diff --implementation", "task complete"],
    );

    validate(&mut pair, "fail");
    pair.write("src/lib.txt", "one\ntwo\nthree\n");
    pair.report();
    pin(&pair, "task-5-verified", &["task verify"]);

    validate(&mut pair, "pass");
    pin(&pair, "task-6-validated", &["task status", "task review"]);

    pair.write("stray.txt", "stray\n");
    pin(
        &pair,
        "task-7-stale",
        &[
            "task review",
            "task export",
            "task complete",
            "task restore -- stray.txt",
        ],
    );
    pin(
        &pair,
        "task-8-completed",
        &["task complete", "task list", "task log", "task export"],
    );
    let status = format!("--json task status {}", pair.id);
    pin(&pair, "task-9-json", &[&status, "--json task log"]);
}
