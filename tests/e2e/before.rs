//! The run of the checks between the approval and the work.

use std::process::{Child, Stdio};

use crate::prelude::*;

const WAITS: &str =
    "echo changed > src/lib.txt; echo $$ > ../pid; until test -e ../go; do sleep 0.01; done";

/// Returns while the check is running.
fn approving(pair: &mut Pair) -> Child {
    pair.codex.read_all();
    let child = pair
        .kahctl(&["task", "approve", "--before"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the check runs", || pair.root.join("pid").exists());
    child
}

fn is_woken(pair: &mut Pair) -> bool {
    pair.codex
        .read_all()
        .iter()
        .any(|message| says(&message["content"], "came to you in `approved`"))
}

#[test]
fn each_check_is_shown_before_and_after_and_one_that_proves_nothing_is_flagged() {
    let mut pair = Pair::new(project());
    pair.design["acceptance_criteria"] = json!([
        {"id": "AC1", "text": "New.", "check": "grep three src/lib.txt"},
        {"id": "IDLE", "text": "Proves nothing.", "check": "test -e src"},
        {"id": "OLD", "text": "Still.", "check": "echo $(grep -c . src/lib.txt) passed", "guard": true},
    ]);
    let pair = pair.advance_to("awaiting_approval");
    let said = pair.ok(&["task", "approve", "--before"]);
    assert!(
        said.contains("AC1 failed, as it should") && said.contains("do not prove it: IDLE."),
        "{said}"
    );

    let mut pair = pair.advance_to("awaiting_validation");
    assert!(
        pair.ok(&["task", "verify"])
            .contains("3 passed  (before the work it passed: 2 passed)")
    );
    let told = pair.told_to_validator();
    assert!(
        told.contains("2 passed → now passed") && told.contains("do not prove it: IDLE."),
        "{told}"
    );
    let findings = ["AC1", "IDLE", "OLD"].map(|id| json!({"id": id, "met": true, "evidence": "e"}));
    pair.claude.ok(
        "submit_validation",
        json!({"verdict": "pass", "report": "r", "criteria": findings}),
    );
    let review = pair.ok(&["task", "review"]);
    for part in [
        "s: 2 passed\n",
        "s: 3 passed ",
        "do not prove it: IDLE.",
        "(guard)",
    ] {
        assert!(review.contains(part), "{part} is not in {review}");
    }
    assert!(
        pair.ok(&["task", "export"])
            .contains("Before the work it failed.")
    );
}

#[test]
fn what_the_run_changed_is_undone_with_a_safety_copy() {
    let check =
        "echo $$ | tee -a run.log > src/lib.txt; mkdir -p .venv; echo '*' > .venv/.gitignore";
    let pair = checked_task_in("awaiting_approval", check);
    let notice = pair.json(&["task", "approve", "--before"])["notice"].take();
    assert!(says(&notice, "2 paths: run.log, src/lib.txt"), "{notice}");
    assert_eq!(
        pair.sh("cat src/lib.txt; ls -A .venv; test ! -e run.log"),
        "one\ntwo\n.gitignore\n"
    );
    assert!(
        pair.sh("cat ../home/.local/state/kah/restored/*/src/lib.txt")
            .trim()
            .parse::<u32>()
            .is_ok()
    );
    assert_eq!(
        pair.advance_to("awaiting_validation").listed(),
        ["src/lib.txt modified"]
    );
}

#[test]
fn a_log_that_it_made_is_output_although_the_implementer_makes_it_next() {
    let pair = checked_task_in("awaiting_approval", "echo $$ >> run.log");
    pair.ok(&["task", "approve", "--before"]);
    let pair = pair.advance_to("implementing");
    pair.sh("bash .bridge/tasks/*/checks.sh");
    assert_eq!(
        pair.advance_to("completed").listed()[0],
        "run.log added output"
    );
}

#[test]
fn the_implementer_is_woken_when_the_run_ends_however_it_ends() {
    for ending in ["finishes", "daemon dies", "interrupted", "killed"] {
        let mut pair = checked_task_in("awaiting_approval", WAITS);
        let child = approving(&mut pair);
        assert!(pair.task()["approved"] == true && !is_woken(&mut pair));
        assert_eq!(pair.json(&["status"])["needs_user"], false);
        pair.codex
            .refused("start_implementation", Null, "wrong_state");
        match ending {
            "interrupted" => signal(child.id(), libc::SIGINT),
            "killed" => signal(child.id(), libc::SIGKILL),
            "daemon dies" => pair.kill_daemon(),
            _ => {}
        }
        if ["finishes", "daemon dies"].contains(&ending) {
            pair.write("../go", "");
        }
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.success(), ending != "killed");
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).contains("The approval stands"),
            ending == "interrupted"
        );
        eventually("the implementer is woken", || is_woken(&mut pair));
        assert_eq!(pair.read("src/lib.txt"), "one\ntwo\n", "{ending}");
        pair.codex.ok("start_implementation", Null);
        assert!(pair.ok(&["task", "status"]).contains(&format!(
            "What was there is in {}/restored/",
            pair.kah_home().display()
        )));
    }
}

#[test]
fn nothing_is_undone_that_may_be_the_users_work() {
    for work in [
        "kahctl task pause",
        "$GIT commit -qam mine",
        "$GIT stash -q; git stash apply -q",
    ] {
        let mut pair = checked_task_in("awaiting_approval", WAITS);
        let child = approving(&mut pair);
        pair.sh(&format!(
            "GIT='git -c user.name=t -c user.email=t@example.com'; echo mine > src/lib.txt; {work}; touch ../go"
        ));
        assert!(child.wait_with_output().unwrap().status.success());
        assert_eq!(pair.read("src/lib.txt"), "mine\n");
        assert_eq!(pair.json(&["task", "review"])["is_checking_before"], false);
    }
}

#[test]
fn it_runs_only_if_asked_and_allowed_and_before_any_work() {
    let runs = |pair: &Pair, options: &[&str]| {
        let said = pair.ok(&[&["task", "approve"], options].concat());
        (
            pair.root.join("ran").exists(),
            said.contains("The approval stands"),
        )
    };
    let waiting = || checked_task_in("awaiting_approval", "touch ../ran");
    assert_eq!(runs(&waiting(), &["--before"]), (true, false));
    assert_eq!(runs(&waiting(), &[]), (false, true));
    assert_eq!(runs(&waiting(), &["--no-before"]), (false, true));

    let pair = waiting();
    pair.set_policy("check_before", false);
    pair.sh("kahctl task pause; kahctl task resume");
    assert_eq!(runs(&pair, &["--before"]), (false, true));

    let mut pair = waiting().advance_to("implementing");
    pair.codex.ok(
        "request_design_change",
        json!({"reason": "It cannot work."}),
    );
    assert_eq!(
        runs(&pair.advance_to("awaiting_approval"), &["--before"]),
        (false, false)
    );
}

#[test]
fn what_another_slot_implements_meanwhile_stays() {
    let mut pair = checked_task_in(
        "awaiting_approval",
        "echo $$ > ../pid; until test -e ../go; do sleep 0.01; done",
    );
    let child = approving(&mut pair);
    pair.ok(&[
        "task",
        "create",
        "--slot",
        "b",
        "--type",
        "greenfield",
        "--title",
        "t",
        "--goal",
        "g",
    ]);
    let mut designer = Shim::start(
        pair.kahctl(&["mcp", "--agent", "claude", "--slot", "b"]),
        "test",
    );
    designer.ok("begin_design", Null);
    designer.ok("submit_design", design());
    pair.sh("export BRIDGE_SLOT=b; kahctl task skip --reason r; kahctl task approve; echo theirs > src/b; kahctl task skip --reason r");
    pair.write("../go", "");
    assert!(
        String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout)
            .contains("Another slot has worked")
    );
    assert_eq!(pair.read("src/b"), "theirs\n");
}

#[test]
fn a_checkout_that_the_run_made_stays_whole_and_a_moved_secret_is_left_and_named() {
    let pair = checked_task_in(
        "awaiting_approval",
        "test -d deps || git clone -q . deps; test -e deps/src/lib.txt",
    );
    pair.ok(&["task", "approve", "--before"]);
    assert_eq!(
        pair.advance_to("completed").listed(),
        ["src/lib.txt modified"]
    );

    let pair = checked_task_in(
        "awaiting_approval",
        "mv .env env.bak\nfalse\nmv env.bak .env",
    );
    pair.write(".env", "secret");
    assert!(
        pair.ok(&["task", "approve", "--before"])
            .contains("env.bak (it is the ignored .env under a new name")
    );
    assert_eq!(pair.read("env.bak"), "secret");
}
