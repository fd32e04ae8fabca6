//! The user adds notes, and answers questions.

use crate::prelude::*;
use crate::stopping::edit;
use crate::waking::{is_told_once, with_desktop};

fn ask(client: &mut Shim) -> Value {
    let question = json!({"question": "어느 쪽?\u{1b}[2J", "options": ["left", "right"]});
    client.ok("ask_user", question)
}

#[test]
fn a_design_that_was_kept_for_the_old_brief_is_dropped() {
    let mut pair = task_in("design_draft");
    let mut incomplete = design();
    incomplete["risks"].take();
    pair.claude
        .refused("submit_design", incomplete, "invalid_input");
    pair.sh("EDITOR='echo Something else. >' kahctl task edit brief");
    pair.claude.ok("get_active_task", Null);
    pair.claude
        .refused("submit_design", json!({"risks": "None."}), "invalid_input");
}

#[test]
fn a_note_reaches_a_working_agent_once_and_needs_no_wake_up() {
    let pair = task_in("implementing");
    let mut codex = at_work(&pair, "codex", "implementer");
    let noted = pair.json(&["task", "note", &pair.id, "Use tabs."]);
    assert_eq!(noted["task"]["state"], "implementing");
    assert!(
        codex
            .after_tool()
            .contains("Note, in `implementing`:\n> Use tabs.")
    );
    assert_eq!(codex.after_tool(), "");
    let status = pair.json(&["status"])["agents"][1].take();
    assert_eq!(status["unread"], 0);
    assert_ne!(status["last_wake"]["outcome"], "held back");
    codex.ok("report_implementation", json!({"report": "Done."}));
}

#[test]
fn a_step_is_refused_once_with_a_note_that_it_missed() {
    let mut pair = task_in("design_draft");
    pair.sh("echo 'No new files.' | kahctl task note -");
    let refusal = pair
        .claude
        .refused("submit_design", design(), "unread_note");
    assert!(says(&refusal["message"], "> No new files."), "{refusal}");
    pair.claude.ok("submit_design", json!({}));

    let told = pair.codex.ok("get_active_task", Null);
    assert!(says(&told["task"]["next_action"], "> No new files."));
    pair.review("approve");
    for command in ["review", "export", "log"] {
        assert!(
            pair.ok(&["task", command]).contains("No new files."),
            "{command}"
        );
    }
}

#[test]
fn a_note_that_only_a_subagent_was_given_is_still_unread() {
    let pair = task_in("design_draft");
    let mut claude = at_work(&pair, "claude", "designer");
    pair.ok(&["task", "note", "Use tabs."]);
    let tool = "mcp__bridge__get_active_task";
    claude.hook("PreToolUse", json!({"tool_name": tool, "agent_id": "a"}));
    claude.ok("get_active_task", Null);
    claude.refused("submit_design", design(), "unread_note");
}

#[test]
fn a_note_after_a_pass_needs_a_new_validation() {
    let mut pair = task_in("awaiting_approval");
    let approved = pair.json(&["task", "approve", "--note", "Keep it short."]);
    assert_eq!(approved["task"]["state"], "approved");
    pair.codex
        .refused("start_implementation", Null, "unread_note");
    let mut pair = pair.advance_to("awaiting_completion_approval");

    pair.ok(&["task", "note", "And no tabs."]);
    pair.refused(&["task", "complete"], "wrong_state");
    assert_eq!(pair.json(&["task", "review"])["judgements"], json!([]));
    pair.claude
        .refused("submit_validation", passing(), "unread_note");
    let told = pair.told_to_validator();
    assert!(told.contains("> Keep it short.") && told.contains("> And no tabs."));
    pair.advance_to("completed");
}

#[test]
fn an_edited_brief_needs_a_new_design_and_a_new_approval() {
    let mut pair = task_in("implementing");
    pair.sh("EDITOR='echo Also in Korean. >>' kahctl task edit brief");
    let task = pair.task();
    assert_eq!(
        (&task["state"], &task["approved"]),
        (&json!("design_draft"), &json!(false))
    );
    pair.claude
        .refused("submit_design", json!({}), "unread_note");
    let told = pair.claude.ok("get_active_task", Null);
    assert!(says(&told["task"]["next_action"], "rewritten the brief"));
    assert!(
        pair.ok(&["task", "show", "brief"])
            .contains("Also in Korean.")
    );
}

#[test]
fn a_question_waits_for_the_user_whose_answer_wakes_the_agent() {
    let mut pair = Pair::new(with_desktop()).advance_to("implementing");
    let mut codex = at_work(&pair, "codex", "implementer");
    pair.claude
        .refused("ask_user", json!({"question": "?"}), "wrong_role");
    pair.refused(&["task", "answer", "yes"], "wrong_state");
    assert!(says(
        &ask(&mut codex)["task"]["next_action"],
        "end your turn"
    ));
    codex.refused("ask_user", json!({"question": "And?"}), "wrong_state");
    assert!(edit(&mut codex).unwrap().contains("question"));
    codex.end_turn();

    is_told_once(&pair, "Codex has a question for you");
    assert!(!pair.read("../told").contains("어느") && !pair.read("../told").contains("stopped"));
    for command in [&["status"][..], &["task", "status"], &["task", "review"]] {
        let shown = pair.ok(command);
        let answer = format!("Next: kahctl task answer {} TEXT", pair.id);
        assert!(
            shown.contains("│ 어느 쪽?\\u{1b}[2J\n│ 1. left") && shown.contains(&answer),
            "{shown}"
        );
    }
    codex
        .run("kahctl task answer --json 1")
        .refusal("user_only");

    pair.write("../wake-ups", "");
    pair.ok(&["task", "answer", "2"]);
    eventually("it is woken", || {
        pair.read("../wake-ups").contains("Your turn")
    });
    assert!(codex.woken_as("implementer").contains("> right"));
    assert_eq!(edit(&mut codex), None);
}

#[test]
fn only_a_prompt_that_the_user_types_to_the_asker_is_the_answer() {
    let pair = task_in("discovery");
    let mut claude = at_work(&pair, "claude", "designer");
    let mut codex = FakeClient::start(&pair, "codex");
    codex.read_all();
    let mut bystander = FakeClient::start(&pair, "claude");
    ask(&mut claude);
    claude.end_turn();
    codex.hook("UserPromptSubmit", json!({"prompt": "to another agent"}));
    bystander.hook("UserPromptSubmit", json!({"prompt": "to another window"}));
    claude.woken_as("designer");
    claude.hook(
        "UserPromptSubmit",
        json!({"prompt": kah_proto::SENTENCE_TO_TYPE}),
    );
    assert_eq!(pair.task()["situation"]["cause"], "question");

    let told = claude.told_at("UserPromptSubmit", json!({"prompt": "가운데로."}));
    assert!(
        told.contains("2. right") && told.contains("> 가운데로."),
        "{told}"
    );
    assert_eq!(pair.task()["situation"]["cause"], "working");
    let events = pair.json(&["task", "log"])["events"].take();
    assert_eq!(
        (&events[2]["action"], &events[2]["in_window"]),
        (&json!("answer"), &json!(true))
    );
    claude.ok("begin_design", Null);
}

#[test]
fn bad_notes_and_questions_are_refused_with_the_way_on() {
    let mut pair = task_in("discovery");
    let id = pair.id.as_str();
    for words in [
        &[][..],
        &[" "],
        &[id],
        &[&id[5..9]],
        &["use", "tabs", "here"],
        &[&id[5..6], "word"],
    ] {
        pair.refused(&[&["task", "note"], words].concat(), "invalid_input");
    }
    let two_words = pair.refused(&["task", "note", "use", "tabs"], "no_task");
    assert!(says(&two_words["hint"], "in quotes"), "{two_words}");
    for (arguments, code) in [
        (json!({"question": " "}), "invalid_input"),
        (json!({"question": "q", "options": [""]}), "invalid_input"),
        (json!({"question": "q".repeat(2001)}), "too_large"),
        (
            json!({"question": "q", "options": vec!["o"; 11]}),
            "too_large",
        ),
    ] {
        pair.claude.refused("ask_user", arguments, code);
    }
    assert_eq!(pair.json(&["task", "log"])["events"][1], Null);
}

#[test]
fn a_verdict_that_was_on_its_way_when_a_note_came_is_refused_once() {
    let pair = checked_task_in("awaiting_validation", "true");
    let mut claude = at_work(&pair, "claude", "validator");
    pair.ok(&["task", "verify"]);
    pair.ok(&["task", "note", "- no tabs"]);
    assert!(claude.after_tool().contains("> - no tabs"));
    assert_eq!(claude.after_tool(), "");
    claude.refused("submit_validation", passing(), "unread_note");
    claude.ok("submit_validation", passing());
}

#[test]
fn a_question_outlasts_its_askers_steps_and_a_conversation_that_never_saw_it() {
    let pair = task_in("discovery");
    let mut claude = at_work(&pair, "claude", "designer");
    ask(&mut claude);
    claude.ok("begin_design", Null);
    claude.refused("submit_design", design(), "wrong_state");
    claude.hook("SessionStart", json!({"source": "clear"}));
    claude.hook(
        "UserPromptSubmit",
        json!({"prompt": "How do I centre a box?"}),
    );
    assert_eq!(pair.task()["situation"]["cause"], "question");
}

#[test]
fn among_options_that_are_numbers_a_number_means_itself() {
    let mut pair = task_in("discovery");
    let question = json!({"question": "How many?", "options": ["3 times", "5", "10"]});
    pair.claude.ok("ask_user", question);
    assert!(pair.ok(&["task", "status"]).contains("│ - 3 times\n"));
    assert!(
        pair.ok(&["task", "answer", "3"])
            .ends_with("Your answer: 3\n")
    );
}

#[test]
fn an_edit_that_was_kept_is_not_lost_to_another_that_adds_to_the_same_words() {
    let mut pair = task_in("awaiting_review");
    pair.review("request_changes");
    pair.ok(&["task", "note", "Check first."]);
    let edit = |new| json!({"edits": [{"section": "implementation_plan", "old": "1. Append.", "new": new}]});
    pair.claude
        .refused("submit_design", edit("1. Append. 2. Lock."), "unread_note");
    pair.claude
        .ok("submit_design", edit("0. Check. 1. Append."));
    let plan = pair.ok(&["task", "show", "implementation-plan"]);
    assert!(plan.contains("0. Check. 1. Append. 2. Lock."), "{plan}");
}

#[test]
fn a_reworded_criterion_keeps_its_check_until_an_empty_one_drops_it() {
    let mut pair = checked_task_in("awaiting_review", "test -e a");
    for (criterion, check) in [
        (
            json!({"id": "AC1", "text": "Other words."}),
            json!("test -e a"),
        ),
        (
            json!({"id": "AC1", "check": "test -e b"}),
            json!("test -e b"),
        ),
        (
            json!({"id": "AC1", "text": "Other words.", "check": ""}),
            Null,
        ),
    ] {
        pair.ok(&["task", "request-changes", "--reason", "Again."]);
        pair.claude
            .ok("submit_design", json!({"acceptance_criteria": [criterion]}));
        let stored = pair.json(&["task", "review"])["criteria"][0].take();
        assert_eq!(
            (&stored["text"], &stored["check"]),
            (&json!("Other words."), &check)
        );
    }
    let script = format!("bash .bridge/tasks/{}/checks.sh", pair.id);
    assert_eq!(pair.sh(&script).trim(), "AC1: no check");
}
