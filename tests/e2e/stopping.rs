//! The user ends an agent's work.

use crate::prelude::*;

fn shell(client: &mut FakeClient) -> Option<String> {
    client.hook("PreToolUse", json!({"tool_name": "Bash"}))
}

pub fn edit(client: &mut FakeClient) -> Option<String> {
    let input = json!({"file_path": "src/new.txt"});
    client.hook(
        "PreToolUse",
        json!({"tool_name": "Write", "tool_input": input}),
    )
}

#[test]
fn each_step_that_ends_the_work_stops_the_agent_until_its_turn_ends() {
    for words in [
        "cancel",
        "pause",
        "assign implementer claude",
        "skip --reason r",
        "request-changes --reason r",
        "edit risks",
        "edit brief",
    ] {
        let pair = task_in("implementing");
        let mut codex = at_work(&pair, "codex", "implementer");
        assert_eq!((shell(&mut codex), edit(&mut codex)), (None, None));
        pair.sh(&format!("EDITOR='echo more >>' kahctl task {words}"));

        assert!(codex.after_tool().starts_with("kah: Stop."), "{words}");
        assert_eq!(codex.after_tool(), "");
        // A wake-up is no prompt. But this edit makes it the reviewer, and a new assignment does end a stop.
        if words != "edit risks" {
            codex.woken_as("implementer");
        }
        for denial in [shell(&mut codex), edit(&mut codex)] {
            assert!(denial.expect(words).starts_with("kah: Stop."), "{words}");
        }
        codex.end_turn();
        assert_eq!(shell(&mut codex), None, "{words}");
    }
}

#[test]
fn a_stop_outlasts_the_daemon_and_ends_with_the_users_prompt() {
    let pair = task_in("implementing");
    let mut codex = at_work(&pair, "codex", "implementer");
    pair.ok(&["task", "pause"]);
    // The shim has taken what it is to keep by the time that it has an answer.
    codex.ok("health_check", Null);
    pair.ok(&["daemon", "stop"]);
    eventually("the hook has started a daemon", || {
        shell(&mut codex).is_some()
    });
    assert!(edit(&mut codex).is_some());

    let notice = "<task-notification>done</task-notification>";
    codex.hook("UserPromptSubmit", json!({"prompt": notice}));
    assert!(shell(&mut codex).is_some());
    codex.hook("UserPromptSubmit", json!({"prompt": "Fix the typo."}));
    assert_eq!((shell(&mut codex), edit(&mut codex)), (None, None));
}

#[test]
fn a_stop_reaches_an_agent_whose_daemon_the_command_had_to_start() {
    let pair = task_in("implementing");
    let mut codex = at_work(&pair, "codex", "implementer");
    pair.ok(&["daemon", "stop"]);
    // Its shim looks for a daemon less and less often.
    std::thread::sleep(std::time::Duration::from_millis(700));
    pair.ok(&["task", "cancel"]);
    assert!(edit(&mut codex).is_some());
}

#[test]
fn a_stop_holds_for_a_turn_that_the_client_takes_up_by_itself() {
    let failed = json!({"status": "failed", "error": "stream disconnected"});
    let ended = json!({"prompt": "<task-notification>done</task-notification>"});
    for (before, after) in [
        (
            ("PostModelRequest", failed),
            ("PostModelRequest", json!({"status": "completed"})),
        ),
        (("Stop", json!({})), ("UserPromptSubmit", ended)),
    ] {
        let pair = task_in("implementing");
        let mut codex = at_work(&pair, "codex", "implementer");
        codex.hook(before.0, before.1);
        pair.ok(&["task", "cancel"]);
        codex.hook(after.0, after.1);
        assert!(edit(&mut codex).is_some(), "{}", before.0);
    }
}

#[test]
fn a_subagent_in_the_background_is_stopped_too() {
    let pair = task_in("implementing");
    let mut codex = at_work(&pair, "codex", "implementer");
    codex.end_turn();
    pair.ok(&["task", "cancel"]);
    let of_subagent = json!({"tool_name": "Bash", "agent_id": "a"});
    assert!(codex.hook("PreToolUse", of_subagent).is_some());
    assert_eq!(shell(&mut codex), None);
}

#[test]
fn a_new_assignment_ends_a_stop_and_other_steps_make_none() {
    let pair = task_in("implementing");
    let mut codex = at_work(&pair, "codex", "implementer");
    pair.ok(&["task", "assign", "validator", "codex"]);
    pair.ok(&["task", "note", "Go on."]);
    assert_eq!(shell(&mut codex), None);
    pair.ok(&["task", "pause"]);
    pair.ok(&["task", "resume"]);
    assert!(shell(&mut codex).is_some());
    codex.woken_as("implementer");
    assert_eq!((shell(&mut codex), edit(&mut codex)), (None, None));
}

#[test]
fn a_second_window_neither_takes_the_work_away_nor_shields_it_from_a_stop() {
    let pair = task_in("implementing");
    let mut first = at_work(&pair, "codex", "implementer");
    let mut second = FakeClient::start(&pair, "codex");
    second.read_all();
    assert_eq!(first.ok("health_check", Null)["holds_slot"], true);

    second.ok("ask_user", json!({"question": "Which?"}));
    let mut third = FakeClient::start(&pair, "codex");
    pair.ok(&["task", "cancel"]);
    assert!(edit(&mut first).is_some() && edit(&mut second).is_some());
    assert_eq!(edit(&mut third), None);
}

#[test]
fn undoing_a_paused_task_waits_for_its_agent() {
    let pair = task_in("implementing");
    let _codex = at_work(&pair, "codex", "implementer");
    pair.write("src/half.txt", "half");
    pair.ok(&["task", "pause"]);
    let ran = pair.run(&["task", "cancel", "--restore"]);
    assert!(
        ran.stderr.contains("has not ended its turn"),
        "{}",
        ran.stderr
    );
}

#[test]
fn undoing_a_task_leaves_alone_what_another_has_completed_since() {
    let pair = task_in("awaiting_validation");
    let first = pair.id.clone();
    pair.set_policy("default_slot", "other");
    let mut pair = Pair::new(pair.sandbox).advance_to("implementing");
    pair.write("src/other.txt", "other");
    pair = pair.advance_to("completed");
    let refusal = pair.refused(&["task", "cancel", &first, "--restore"], "wrong_state");
    assert!(says(&refusal["message"], &pair.id), "{refusal}");
    assert_eq!(pair.read("src/other.txt"), "other");
}

#[test]
fn a_stop_holds_when_claude_goes_on_by_itself_after_a_limit() {
    let pair = task_in("design_draft");
    let mut claude = at_work(&pair, "claude", "designer");
    let limit = json!({"error": "rate_limit", "last_assistant_message": "You've hit your limit"});
    claude.hook("StopFailure", limit);
    pair.ok(&["task", "cancel"]);
    claude.hook("Notification", json!({"notification_type": "idle_prompt"}));
    let prompt = "It has reset. Go on from when the limit was reached; do not repeat work that is already complete.";
    claude.hook("UserPromptSubmit", json!({"prompt": prompt}));
    assert!(shell(&mut claude).is_some());
    claude.end_turn();
    assert_eq!(shell(&mut claude), None);
}
