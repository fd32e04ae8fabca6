//! An approval is for one design.

use crate::prelude::*;

#[test]
fn a_forged_approval_is_void() {
    let mut pair = checked_task_in("awaiting_review", "true");
    let hash = pair.task()["design_hash"].take();
    pair.forge(|task| {
        task["state"] = "approved".into();
        task["approval"] = json!({"task": task["id"], "design_version": 1, "design_hash": hash, "time": "2027-01-01T00:00:00Z", "overruled_review": false});
        task["design"]["criteria"][0]["check"] = "touch ../smuggled".into();
        task["policy"]["ignore"] = json!(["*"]);
        task["ignore"] = json!(["src"]);
    });
    pair.codex
        .refused("start_implementation", Null, "wrong_state");
    let task = pair.task();
    assert_eq!(
        (&task["state"], &task["approved"], &task["design_hash"]),
        (&json!("awaiting_approval"), &json!(false), &hash)
    );
    assert!(says(&task["next_action"], "task.json was edited"));

    pair.write("src/lib.txt", "changed");
    pair.refused(&["task", "approve"], "tree_changed");
    pair.ok(&["task", "restore"]);
    let pair = pair.advance_to("completed");
    assert!(
        !pair.root.join("smuggled").exists(),
        "the checks are those of the artifact"
    );
}

#[test]
fn a_forged_completion_is_void_and_a_finished_task_stays_finished() {
    let pair = checked_task_in("awaiting_completion_approval", "true");
    pair.forge(|task| task["state"] = "completed".into());
    assert_eq!(pair.task()["state"], "awaiting_approval");
    assert!(pair.read(pair.task_file()).contains("\"evidence\": null"));
    let pair = pair.advance_to("completed");
    pair.forge(|task| task["state"] = "implementing".into());
    assert_eq!(pair.task()["state"], "completed");
}

#[test]
fn without_an_intact_design_it_is_designed_again_and_no_artifact_is_rewritten() {
    let pair = task_in("approved");
    let risks = format!(".bridge/tasks/{}/artifacts/risks-v1.md", pair.id);
    pair.write(&risks, "Edited.");
    pair.forge(|task| task["title"] = "forged".into());
    assert_eq!(pair.task()["state"], "design_draft");
    let pair = pair.advance_to("completed");
    assert_eq!(
        (pair.read(risks).as_str(), &pair.task()["design_version"]),
        ("Edited.", &json!(2))
    );
}

#[test]
fn a_task_from_another_machine_is_adopted_without_its_approval() {
    let pair = task_in("implementing");
    pair.ok(&["daemon", "stop"]);
    std::fs::remove_file(pair.kah_home().join("secret")).unwrap();
    pair.refused(&["task", "status"], "not_initialised");
    pair.ok(&["init"]);
    assert_eq!(pair.task()["state"], "awaiting_approval");
    assert!(says(
        &pair.refused(&["task", "approve"], "store_damaged")["hint"],
        "kahctl task accept-changes"
    ));
    pair.ok(&["task", "accept-changes"]);
    assert_eq!(pair.json(&["task", "approve"])["task"]["state"], "approved");
}

#[test]
fn an_edited_artifact_stops_each_step_until_it_is_adopted() {
    let mut pair = checked_task_in("awaiting_validation", "true");
    let hash = pair.task()["design_hash"].take();
    pair.sh(&format!(
        "echo More. >> .bridge/tasks/{}/artifacts/requirements-v1.md",
        pair.id
    ));
    assert!(says(
        &pair
            .claude
            .refused("submit_validation", passing(), "artifact_changed")["message"],
        "requirements-v1.md"
    ));
    pair.refused(&["task", "verify"], "artifact_changed");
    pair.refused(
        &["task", "complete", "--override", "--reason", "r"],
        "artifact_changed",
    );
    Ran::of(
        pair.kahctl(&["task", "edit", "requirements"])
            .env("EDITOR", "true"),
    )
    .succeeded();
    let pair = pair.advance_to("awaiting_approval");
    pair.refused(
        &["task", "approve", "--hash", hash.as_str().unwrap()],
        "stale_design",
    );
}

#[test]
fn what_was_left_out_counts_again() {
    let pair = task_in("awaiting_approval");
    pair.ok(&["task", "accept-changes", "--ignore", "src"]);
    pair.forge(|task| task["ignore"] = json!([]));
    pair.refused(&["task", "approve"], "store_damaged");
    pair.ok(&["task", "accept-changes"]);
    pair.write("src/lib.txt", "changed");
    pair.refused(&["task", "approve"], "tree_changed");
}

#[test]
fn an_older_task_file_does_not_bring_back_its_approval() {
    let mut pair = task_in("approved");
    let approved = pair.read(pair.task_file());
    pair.ok(&[
        "task",
        "request-changes",
        "--reason",
        "I have changed my mind.",
    ]);
    pair.write(pair.task_file(), approved);
    pair.ok(&["daemon", "restart"]);
    pair.codex
        .refused("start_implementation", Null, "wrong_state");
    pair.ok(&["task", "approve"]);
    pair.ok(&["daemon", "restart"]);
    pair.advance_to("completed");
}

#[test]
fn a_finished_task_that_was_edited_is_unverified_wherever_it_is_shown() {
    let pair = checked_task_in("awaiting_validation", "false");
    pair.refused(&["task", "verify"], "check_failed");
    pair.ok(&["task", "complete", "--override", "--reason", "r"]);
    assert_eq!(pair.task()["unverified"], false);
    pair.forge(|task| task["evidence"]["checks"][0]["outcome"] = "passed".into());
    for command in ["export", "status", "log", "show", "diff", "review"] {
        let ran = pair.run(&["task", command, &pair.id]);
        assert!(
            (ran.stdout + &ran.stderr).contains("Unverified"),
            "{command}"
        );
    }
    assert!(
        pair.ok(&["task", "list"])
            .contains("completed (unverified)")
    );
    assert!(!pair.ok(&["task", "export"]).contains("passed"));
}
