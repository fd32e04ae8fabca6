//! Prevention, who counts as the user, and the designer's model.

use crate::prelude::*;

fn write(client: &mut FakeClient, path: &str) -> Option<String> {
    client.hook(
        "PreToolUse",
        json!({"tool_name": "Write", "tool_input": {"file_path": path, "content": "x"}}),
    )
}

fn patch(client: &mut FakeClient, headings: &str) -> Option<String> {
    let command = format!("*** Begin Patch\n{headings}\n+x\n*** End Patch");
    client.hook(
        "PreToolUse",
        json!({"tool_name": "apply_patch", "tool_input": {"command": command}}),
    )
}

/// Sessions under the real clients' names, which then hold the slot.
fn holders(pair: &Pair) -> [FakeClient; 2] {
    ["claude", "codex"].map(|agent| {
        let mut client = FakeClient::start(pair, agent);
        client.read_all();
        client
    })
}

#[test]
fn the_holders_edits_are_denied_out_of_turn() {
    let pair = task_in("approved");
    let [mut claude, mut codex] = holders(&pair);
    pair.sh("ln -s project/src ../way-in");
    for path in [
        "src/lib.txt",
        "new/folder/파일",
        "../way-in/lib.txt",
        "../tmp/../project/x",
    ] {
        assert!(
            write(&mut claude, path).unwrap().contains("not your turn"),
            "{path}"
        );
    }
    assert!(
        patch(&mut codex, "*** Update File: ../tmp/a\n*** Move to: a")
            .unwrap()
            .contains("start_implementation")
    );
    assert_eq!(write(&mut claude, "../project-notes/a.md"), None);
    assert_eq!(
        claude.hook(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": "ls"}})
        ),
        None
    );

    codex.ok("start_implementation", Null);
    assert_eq!(patch(&mut codex, "*** Add File: a"), None);
    pair.kill_daemon();
    eventually("the new daemon denies it", || {
        write(&mut claude, "a").is_some()
    });
    pair.ok(&["task", "pause"]);
    assert_eq!(write(&mut claude, "a"), None);
    pair.ok(&["task", "resume"]);
    assert!(write(&mut claude, "a").is_some());
    pair.ok(&["task", "cancel"]);
    assert_eq!(write(&mut claude, "a"), None);
}

#[test]
fn a_bystander_edits_freely_but_nobody_edits_the_bridge() {
    let pair = task_in("design_draft");
    let [mut claude, _codex] = holders(&pair);
    let mut bystander = FakeClient::start(&pair, "claude");
    assert_eq!(write(&mut bystander, "src/lib.txt"), None);
    assert!(write(&mut claude, "src/lib.txt").is_some());
    pair.sh("ln -s .bridge/workflow.json innocent");
    for path in [
        ".bridge/workflow.json",
        &pair.task_file(),
        "innocent",
        ".BRIDGE/new",
    ] {
        assert!(
            write(&mut bystander, path)
                .unwrap()
                .contains("not for editing"),
            "{path}"
        );
    }
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "cwd": pair.root, "tool_input": {"file_path": "project/.bridge/x"}});
    let from_elsewhere = Ran::with_input(
        &mut pair.kahctl(&["hook", "--agent", "claude"]),
        event.to_string().as_bytes(),
    );
    assert!(from_elsewhere.succeeded().contains("deny"));
}

#[test]
fn a_silent_daemon_lets_an_edit_pass() {
    let pair = task_in("design_draft");
    let [mut claude, _codex] = holders(&pair);
    let daemon = pair.daemon_pid().unwrap();
    signal(daemon, libc::SIGSTOP);
    let verdict = write(&mut claude, "src/lib.txt");
    signal(daemon, libc::SIGCONT);
    assert_eq!(verdict, None);
}

#[test]
fn an_agents_shell_cannot_decide() {
    let pair = task_in("awaiting_approval");
    let [mut claude, mut codex] = holders(&pair);
    let before = pair.read(pair.task_file());
    for command in [
        "task approve --yes",
        "task request-changes --reason r",
        "task complete --override --reason r",
        "task cancel",
        &format!("task cancel {}", pair.id),
        "task skip --reason r",
        "task accept-changes",
        "task restore",
        "task edit risks",
        "task review",
        "ui",
        "task pause",
        "task resume",
        "send --to codex hi",
        "wake",
        "up",
        "init",
        "deinit",
    ] {
        let refusal = claude
            .run(&format!("kahctl --json {command}"))
            .refusal("user_only");
        assert!(says(&refusal["message"], "`!command`"), "{command}");
    }
    codex
        .run("env -i HOME=$HOME PATH=$PATH sh -c 'sh -c \"kahctl --json task approve\"'")
        .refusal("user_only");
    // A process that has left its ancestors still has their marks.
    for (name, value) in [
        ("CLAUDE_PID", claude.pid().to_string()),
        ("CODEX_THREAD_ID", codex.thread.clone()),
    ] {
        Ran::of(pair.kahctl(&["--json", "task", "approve"]).env(name, value)).refusal("user_only");
    }
    // With its shim dead, only the saved list tells a new daemon of the agent.
    kah_proto::process::children(claude.pid())
        .into_iter()
        .for_each(|shim| signal(shim, libc::SIGKILL));
    pair.kill_daemon();
    claude
        .run("kahctl --json task approve")
        .refusal("user_only");
    assert_eq!(pair.read(pair.task_file()), before);

    claude
        .run("kahctl task status && kahctl task create --slot other --type greenfield --title t --goal g")
        .succeeded();
    let gone = claude.pid().to_string();
    drop(claude);
    Ran::of(pair.kahctl(&["task", "approve"]).env("CLAUDE_PID", gone)).succeeded();
}

#[test]
fn an_agent_cannot_take_the_other_role() {
    let pair = task_in("awaiting_review");
    let [claude, _codex] = holders(&pair);
    let review = json!({"design_version": 1, "verdict": "approve", "review": "Mine is fine."});
    let mut marked = pair.kahctl(&["mcp", "--agent", "codex"]);
    marked.env("CLAUDE_PID", claude.pid().to_string());
    Shim::start(marked, "script").refused("submit_design_review", review.clone(), "wrong_role");
    Shim::start(pair.kahctl(&["mcp", "--agent", "codex"]), "claude-code").refused(
        "submit_design_review",
        review,
        "wrong_role",
    );
    assert_eq!(pair.task()["state"], "awaiting_review");
}

#[test]
fn the_designers_model_is_checked_as_the_hook_reports_it() {
    let sandbox = project();
    sandbox.ok(&["init", "--fable5"]);
    let pair = Pair::new(sandbox);
    let [mut claude, _codex] = holders(&pair);
    claude.ok("begin_design", Null);
    assert!(
        pair.read(pair.task_file())
            .contains("model was not verified")
    );

    pair.set_policy("designer_model", Null);
    claude.hook(
        "PreToolUse",
        json!({"tool_name": "mcp__bridge__submit_design", "model": "claude-opus-5-6"}),
    );
    assert!(says(
        &claude.refused("submit_design", design(), "wrong_model")["hint"],
        "/model claude-fable-5"
    ));
    assert!(pair.ok(&["status"]).contains("blocked by its model"));
    let mut second = pair.kahctl(&["mcp", "--agent", "claude"]);
    second.env("CLAUDE_PID", claude.pid().to_string());
    Shim::start(second, "script").refused("submit_design", design(), "wrong_model");

    claude.hook(
        "PostModelSwitch",
        json!({"to_model": "us.anthropic.claude-fable-5-2[1m]"}),
    );
    claude.ok("submit_design", design());
    assert!(pair.read(pair.task_file()).contains("claude-fable-5-2[1m]"));
}

#[test]
fn the_user_learns_of_an_agent_that_a_changed_tree_blocks() {
    let mut pair = task_in("design_draft");
    pair.write("mine.txt", "the user's own");
    pair.claude
        .refused("submit_design", design(), "tree_changed");
    for command in [&["status"][..], &["task", "status"]] {
        let shown = pair.ok(command);
        assert!(
            shown.contains("mine.txt") && shown.contains("kahctl task accept-changes"),
            "{shown}"
        );
    }
    pair.ok(&["task", "accept-changes"]);
    assert!(!pair.ok(&["status"]).contains("blocked"));
}
