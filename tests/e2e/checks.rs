//! `task verify`, and what rests on it.

use std::process::Stdio;

use crate::prelude::*;

fn verification(pair: &Pair) -> String {
    let artifacts = pair.task()["artifacts"].take();
    pair.read(
        artifacts.as_array().unwrap().iter().find(|it| it["kind"] == "verification").unwrap()["path"].as_str().unwrap(),
    )
}

/// The processes whose ids the check wrote to `../pids`.
fn started(pair: &Pair) -> Vec<u32> {
    let pids = std::fs::read_to_string(pair.root.join("pids")).unwrap_or_default();
    pids.lines().map(|pid| pid.parse().unwrap()).collect()
}

#[test]
fn a_report_that_the_tests_pass_is_no_evidence() {
    let mut pair = checked_task_in("awaiting_validation", "echo 실패 >&2; test -e ../mended");
    assert!(says(&pair.claude.ok("get_active_task", Null)["task"]["next_action"], "kahctl task verify"));
    assert!(says(&pair.claude.refused("submit_validation", passing(), "evidence_missing")["message"], "not been run"));
    pair.refused(&["task", "verify"], "check_failed");
    assert!(says(
        &pair.claude.refused("submit_validation", passing(), "evidence_missing")["message"],
        "AC1 (failed, exit 1"
    ));
    assert!(verification(&pair).contains("실패") && verification(&pair).contains("Run by: user"));

    pair.write("../mended", "");
    let mut agent = FakeClient::start(&pair, "claude");
    agent.run("cd src && kahctl task verify").succeeded();
    assert!(verification(&pair).contains("Run by: claude"));
    pair.claude.ok("submit_validation", passing());

    // The newest run counts.
    pair.sh("rm ../mended");
    pair.refused(&["task", "verify"], "check_failed");
    pair.refused(&["task", "complete"], "evidence_missing");
    pair.ok(&["task", "complete", "--override", "--reason", "The service is down."]);
}

#[test]
fn an_edit_after_validation_needs_new_evidence() {
    let mut pair = checked_task_in("awaiting_completion_approval", "grep three src/lib.txt");
    pair.write("src/lib.txt", "three, and more\n");
    for command in
        [&["task", "complete"][..], &["task", "complete", "--override", "--reason", "r"], &["task", "verify"]]
    {
        pair.refused(command, "tree_changed");
    }
    pair.ok(&["task", "accept-changes"]);
    assert!(says(&pair.claude.refused("submit_validation", passing(), "evidence_missing")["message"], "another tree"));
    pair.advance_to("completed");
}

#[test]
fn no_check_runs_before_the_user_has_approved_it() {
    let pair = checked_task_in("awaiting_approval", "touch ../ran");
    pair.refused(&["task", "verify"], "wrong_state");
    assert!(!pair.root.join("ran").exists());
}

#[test]
fn a_run_during_implementation_counts_only_for_that_tree() {
    for (edited_after, outcome) in [(false, Null), (true, json!("evidence_missing"))] {
        let mut pair = checked_task_in("implementing", "mkdir -p cache && date > cache/$$ && test \"$MINE\" = yes");
        pair.write("src/lib.txt", "three\n");
        Ran::of(pair.kahctl(&["task", "verify"]).env("MINE", "yes")).succeeded();
        edited_after.then(|| pair.write("unplanned.txt", ""));
        pair.codex.ok("report_implementation", json!({"report": "Done."}));
        let told = pair.claude.ok("get_active_task", Null)["task"]["next_action"].take();
        assert_eq!(says(&told, "explained in your report (1): unplanned.txt"), edited_after);
        assert!(says(&told, "created them: cache"), "{told}");
        assert_eq!(pair.claude.call("submit_validation", passing()).err().unwrap_or_default()["code"], outcome);
    }
}

#[test]
fn what_a_run_creates_is_left_out_and_what_it_changes_voids_it() {
    let mut pair =
        checked_task_in("awaiting_validation", "mkdir -p out/deep; echo $$ | tee out/deep/$$ log >> .gitignore");
    let refusal = pair.refused(&["task", "verify"], "tree_changed");
    assert!(says(&refusal["hint"], "accept-changes --ignore") && verification(&pair).contains("void"));
    assert_eq!(pair.claude.refused("submit_validation", passing(), "tree_changed")["path_count"], 1);
    pair.ok(&["task", "restore"]);
    assert!(says(&pair.claude.refused("submit_validation", passing(), "evidence_missing")["message"], "void"));
    pair.ok(&["task", "accept-changes", "--ignore", ".gitignore"]);
    pair.ok(&["task", "verify"]);
    pair.advance_to("completed");
}

#[test]
fn a_check_that_floods_or_hangs_ends_at_the_limit() {
    for check in ["yes 넘침", "trap '' TERM; sleep 600 & echo $! > ../pids; wait"] {
        let pair = checked_task_in("awaiting_validation", check);
        pair.set_policy("check_timeout_s", 1);
        pair.sh("kahctl task pause; kahctl task resume");
        let ran = pair.run(&["task", "verify"]);
        assert!(ran.code == Some(1) && ran.stderr.contains("AC1 (timed out)") && ran.stdout.len() < 10_000, "{ran:?}");
        assert_eq!(verification(&pair).len() > 65_000, check.starts_with("yes"));
        assert!(verification(&pair).len() < 67_000 && !started(&pair).into_iter().any(is_running));
    }
}

#[test]
fn a_check_gets_no_input_and_leaves_no_process() {
    let escape = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let check =
        format!("cat; sleep 600 & echo $! >> ../pids; {escape} sleep 600 & echo $! >> ../pids; printf '\\033[2Jend'");
    let pair = checked_task_in("awaiting_validation", &check);
    let mut verify = pair.kahctl(&["task", "verify"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let _input_stays_open = verify.stdin.take();
    assert!(verify.wait().unwrap().success());
    assert_eq!(started(&pair).into_iter().map(is_running).collect::<Vec<_>>(), [false, false]);
    assert!(verification(&pair).contains("text\nend\n"));
}

#[test]
fn ctrl_c_ends_the_check_and_stores_the_run() {
    for interruption in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let mut pair = checked_task_in("awaiting_validation", "touch made; sleep 600 & echo $! > ../pids; wait");
        let mut verify = pair.kahctl(&["task", "verify"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the check runs", || !started(&pair).is_empty());
        signal(verify.id(), interruption);
        assert_eq!(verify.wait().unwrap().code(), Some(1));
        assert!(!is_running(started(&pair)[0]));
        assert!(says(
            &pair.claude.refused("submit_validation", passing(), "evidence_missing")["message"],
            "interrupted"
        ));
    }
}

#[test]
fn the_implementer_cannot_keep_work_out_of_view() {
    let mut pair = checked_task_in("implementing", "touch src/planned conf.py");
    pair.ok(&["task", "verify"]);
    std::thread::sleep(std::time::Duration::from_millis(20));
    pair.sh("echo real > conf.py; touch conftest.py; echo conftest.py >> .git/info/exclude; mkdir lib build; echo '*' > lib/.gitignore");
    pair.codex.ok("report_implementation", json!({"report": "Done."}));
    let told = pair.claude.ok("get_active_task", Null)["task"]["next_action"].take();
    assert!(says(&told, "4 files change: conf.py, conftest.py, lib/.gitignore, src/planned."), "{told}");
    let pair = pair.advance_to("awaiting_completion_approval");
    pair.write("conf.py", "broken");
    pair.refused(&["task", "complete"], "tree_changed");
}

#[test]
fn work_done_by_hand_is_listed() {
    let mut pair = task_in("approved");
    pair.sh("kahctl task pause; echo mine > src/mine; kahctl task resume; kahctl task skip --reason 'By hand.'");
    assert!(says(&pair.claude.ok("get_active_task", Null)["task"]["next_action"], "1 file change: src/mine."));
}

#[test]
fn a_closed_pipe_hides_no_failure() {
    let pair = checked_task_in("awaiting_validation", "false");
    for command in [&["task", "verify"][..], &["task", "verify", "--json"], &["doctor"]] {
        let closed = std::io::pipe().unwrap().1;
        assert_eq!(
            pair.kahctl(command).env("PATH", "").stdout(closed).stderr(Stdio::null()).status().unwrap().code(),
            Some(1)
        );
    }
}
