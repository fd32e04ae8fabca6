//! Checks that create and rewrite files.

use crate::prelude::*;

/// `check`, with each run counted in `../runs`.
fn counted(state: &str, check: &str) -> Pair {
    checked_task_in(state, &format!("echo run >> ../runs\n{check}"))
}

fn runs(pair: &Pair) -> usize {
    pair.read("../runs").lines().count()
}

#[test]
fn a_formatter_is_run_twice_and_what_it_rewrote_stays_in_view() {
    let mut pair = counted(
        "implementing",
        "sed 's/ *$//' src/lib.txt > ../clean; cp ../clean src/lib.txt",
    );
    pair.write("src/lib.txt", "one\ntwo\nthree   \n");
    pair.report();
    assert!(
        pair.ok(&["task", "verify"])
            .contains("Rewritten while the checks ran: src/lib.txt")
    );
    assert_eq!(runs(&pair), 2);
    assert_eq!(pair.listed(), ["src/lib.txt modified rewritten_by_checks"]);
    assert!(pair.patch().ends_with("+three\n"));
    pair.pass();
    pair.write("src/lib.txt", "broken");
    pair.refused(&["task", "complete"], "tree_changed");
    pair.ok(&["task", "restore"]);
    assert_eq!(
        pair.advance_to("completed").read("src/lib.txt"),
        "one\ntwo\nthree\n"
    );
}

#[test]
fn the_folder_of_a_created_file_hides_nothing() {
    let mut pair = counted(
        "awaiting_completion_approval",
        "mkdir -p tests/out; echo ok > tests/out/run.log",
    );
    assert_eq!(runs(&pair), 1);
    pair.sh("kahctl task pause; echo 'assert False' > tests/test_new.py; kahctl task resume");
    assert_eq!(pair.task()["state"], "awaiting_validation");
    assert_eq!(
        pair.listed(),
        [
            "src/lib.txt modified",
            "tests/out/run.log added created_by_checks",
            "tests/test_new.py added"
        ]
    );
    pair.told_to_validator();
    pair.claude
        .refused("submit_validation", passing(), "evidence_missing");
}

#[test]
fn a_source_file_saved_during_a_run_is_tested_and_shown() {
    // The first line stands for the tests, and the second for an editor that saves just after them.
    let pair = counted(
        "awaiting_validation",
        "test ! -e src/late.py\necho broken > src/late.py",
    );
    pair.refused(&["task", "verify"], "check_failed");
    assert!(
        pair.patch()
            .contains("+++ b/src/late.py\n@@ -0,0 +1 @@\n+broken\n")
    );
}

#[test]
fn a_deleted_snapshot_that_a_check_writes_again_is_modified() {
    let sandbox = project();
    sandbox.write("app.snap", "right\n");
    sandbox.commit();
    let mut pair = Pair::new(sandbox);
    pair.design["acceptance_criteria"][0]["check"] =
        "test -e app.snap || echo wrong > app.snap".into();
    let pair = pair.advance_to("implementing");
    pair.sh("rm app.snap");
    let pair = pair.advance_to("awaiting_completion_approval");
    assert_eq!(pair.listed()[0], "app.snap modified created_by_checks");
    assert!(pair.patch().contains("-right\n+wrong\n"));
}

#[test]
fn a_log_that_a_run_created_is_output_which_only_a_run_may_rewrite() {
    let pair = counted("awaiting_completion_approval", "echo $$ >> run.log");
    pair.ok(&["task", "verify"]);
    pair.kill_daemon();
    pair.ok(&["task", "verify"]);
    assert_eq!(
        (runs(&pair), &pair.task()["state"]),
        (4, &json!("awaiting_completion_approval"))
    );
    assert_eq!(pair.listed()[0], "run.log added output");
    pair.sh("echo mine >> run.log");
    pair.refused(&["task", "complete"], "tree_changed");
    pair.ok(&["task", "restore"]);
    pair.ok(&["task", "complete"]);
}

#[test]
fn another_file_that_keeps_changing_is_output_once_the_user_says_so() {
    let mut pair = counted(
        "awaiting_validation",
        "echo \"# $$\" | tee -a new.log >> .gitignore",
    );
    let refusal = pair.refused(&["task", "verify"], "tree_changed");
    assert!(
        says(&refusal["message"], "changed .gitignore.") && says(&refusal["hint"], " --output")
    );
    pair.ok(&["task", "restore"]);
    pair.told_to_validator();
    assert!(says(
        &pair
            .claude
            .refused("submit_validation", passing(), "evidence_missing")["hint"],
        "--output"
    ));

    pair.ok(&["task", "accept-changes", "--output", ".gitignore"]);
    let pair = pair.advance_to("awaiting_completion_approval");
    assert_eq!(pair.listed()[0], ".gitignore modified output");
    assert!(
        pair.ok(&["task", "export"])
            .contains("- Output of the checks: .gitignore")
    );
    pair.sh("echo src >> .gitignore");
    pair.refused(&["task", "complete"], "tree_changed");
}

#[test]
fn nobody_is_told_to_set_a_planned_file_aside() {
    let pair = counted("awaiting_validation", "echo $$ >> src/lib.txt");
    let hint = pair.refused(&["task", "verify"], "tree_changed")["hint"].take();
    assert!(
        says(&hint, "request-changes") && !says(&hint, "accept-changes"),
        "{hint}"
    );
}

#[test]
fn a_run_that_adds_a_file_after_the_verdict_needs_a_new_one() {
    let mut pair = counted("awaiting_completion_approval", "touch report-$$.txt");
    pair.claude.read_all();
    assert!(
        pair.ok(&["task", "verify"])
            .contains("it is validated again")
    );
    assert!(says(
        &pair.claude.read_all()[0]["content"],
        "`awaiting_validation` after `verify`"
    ));
    pair.claude
        .refused("submit_validation", passing(), "stale_design");
    pair.pass();
}

#[test]
fn a_validator_that_ran_the_checks_has_been_told_what_they_wrote() {
    let pair = counted("awaiting_validation", "touch made.txt");
    let mut agent = FakeClient::start(&pair, "claude");
    assert!(
        agent
            .run("kahctl task verify")
            .succeeded()
            .contains("Created while the checks ran: made.txt")
    );
    agent.ok("submit_validation", passing());
}

#[test]
fn but_it_must_read_code_that_its_run_took_in() {
    let pair = counted("awaiting_validation", "echo saved > src/lib.txt");
    let mut agent = FakeClient::start(&pair, "claude");
    agent.run("kahctl task verify").succeeded();
    agent.refused("submit_validation", passing(), "stale_design");
}

#[test]
fn source_that_is_saved_during_the_run_and_again_during_its_repeat_is_no_output() {
    let pair = counted(
        "awaiting_validation",
        "mkdir -p new; echo $$ >> new/late.py",
    );
    assert!(says(
        &pair.refused(&["task", "verify"], "tree_changed")["message"],
        "new/late.py"
    ));
    assert!(says(
        &pair.refused(&["task", "verify"], "tree_changed")["hint"],
        "--output"
    ));
}

#[test]
fn what_a_run_wrote_is_flagged_like_any_other_change() {
    let pair = checked_task_in(
        "implementing",
        "touch conftest.py; echo /queue > .gitignore",
    );
    pair.ok(&["task", "verify"]);
    assert_eq!(
        flags(&pair.advance_to("awaiting_validation")),
        ["test_settings"]
    );
}

#[test]
fn a_cache_that_ignores_itself_is_neither_listed_nor_in_the_way() {
    let pair = counted(
        "completed",
        "mkdir -p .pytest_cache; echo '*' > .pytest_cache/.gitignore; echo $$ > .pytest_cache/v",
    );
    assert_eq!(
        (runs(&pair), pair.listed()),
        (1, vec!["src/lib.txt modified".into()])
    );
}
