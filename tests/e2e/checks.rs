//! `task verify`, and what rests on it.

use std::process::Stdio;

use crate::prelude::*;

fn verification(pair: &Pair) -> String {
    let artifacts = pair.task()["artifacts"].take();
    pair.read(
        artifacts
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["kind"] == "verification")
            .unwrap()["path"]
            .as_str()
            .unwrap(),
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
    assert!(says(
        &pair.claude.ok("get_active_task", Null)["task"]["next_action"],
        "kahctl task verify"
    ));
    assert!(says(
        &pair
            .claude
            .refused("submit_validation", passing(), "evidence_missing")["message"],
        "not been run"
    ));
    pair.refused(&["task", "verify"], "check_failed");
    assert!(says(
        &pair
            .claude
            .refused("submit_validation", passing(), "evidence_missing")["message"],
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
    pair.ok(&[
        "task",
        "complete",
        "--override",
        "--reason",
        "The service is down.",
    ]);
}

#[test]
fn an_edit_after_validation_needs_new_evidence() {
    let mut pair = checked_task_in("awaiting_completion_approval", "grep three src/lib.txt");
    pair.write("src/lib.txt", "three, and more\n");
    for command in [
        &["task", "complete"][..],
        &["task", "complete", "--override", "--reason", "r"],
        &["task", "verify"],
    ] {
        pair.refused(command, "tree_changed");
    }
    pair.ok(&["task", "accept-changes"]);
    pair.told_to_validator();
    assert!(says(
        &pair
            .claude
            .refused("submit_validation", passing(), "evidence_missing")["message"],
        "another tree"
    ));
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
        let mut pair = checked_task_in(
            "implementing",
            "mkdir -p cache && date > cache/$$ && test \"$MINE\" = yes",
        );
        pair.write("src/lib.txt", "three\n");
        Ran::of(pair.kahctl(&["task", "verify"]).env("MINE", "yes")).succeeded();
        edited_after.then(|| pair.write("unplanned.txt", ""));
        pair.codex
            .ok("report_implementation", json!({"report": "Done."}));
        let told = pair.claude.ok("get_active_task", Null)["task"]["next_action"].take();
        assert_eq!(
            says(&told, "explained in your report (2): unplanned.txt"),
            edited_after
        );
        assert!(says(&told, "while the checks ran: cache/"), "{told}");
        assert_eq!(
            pair.claude
                .call("submit_validation", passing())
                .err()
                .unwrap_or_default()["code"],
            outcome
        );
    }
}

#[test]
fn a_check_that_floods_or_hangs_ends_at_the_limit() {
    for check in [
        "yes 넘침",
        "trap '' TERM; sleep 600 & echo $! > ../pids; wait",
    ] {
        let pair = checked_task_in("awaiting_validation", check);
        pair.set_policy("check_timeout_s", 1);
        pair.sh("kahctl task pause; kahctl task resume");
        let ran = pair.run(&["task", "verify"]);
        assert!(
            ran.code == Some(1)
                && ran.stderr.contains("AC1 (timed out)")
                && ran.stdout.len() < 10_000,
            "{ran:?}"
        );
        assert_eq!(verification(&pair).len() > 65_000, check.starts_with("yes"));
        assert!(verification(&pair).len() < 67_000 && !started(&pair).into_iter().any(is_running));
    }
}

#[test]
fn a_check_gets_no_input_and_leaves_no_process() {
    let escape = if cfg!(target_os = "linux") {
        "setsid"
    } else {
        ""
    };
    let check = format!(
        "cat; sleep 600 & echo $! >> ../pids; {escape} sleep 600 & echo $! >> ../pids; printf '\\033[2Jend'"
    );
    let pair = checked_task_in("awaiting_validation", &check);
    let mut verify = pair
        .kahctl(&["task", "verify"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let _input_stays_open = verify.stdin.take();
    assert!(verify.wait().unwrap().success());
    assert_eq!(
        started(&pair)
            .into_iter()
            .map(is_running)
            .collect::<Vec<_>>(),
        [false, false]
    );
    assert!(verification(&pair).contains("text\nend\n"));
}

#[test]
fn ctrl_c_ends_the_check_and_stores_the_run() {
    for interruption in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let mut pair = checked_task_in(
            "awaiting_validation",
            "touch made; sleep 600 & echo $! > ../pids; wait",
        );
        let mut verify = pair
            .kahctl(&["task", "verify"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("the check runs", || !started(&pair).is_empty());
        signal(verify.id(), interruption);
        assert_eq!(verify.wait().unwrap().code(), Some(1));
        assert!(!is_running(started(&pair)[0]));
        pair.told_to_validator();
        assert!(says(
            &pair
                .claude
                .refused("submit_validation", passing(), "evidence_missing")["message"],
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
    pair.codex
        .ok("report_implementation", json!({"report": "Done."}));
    let told = pair.claude.ok("get_active_task", Null)["task"]["next_action"].take();
    assert!(
        says(
            &told,
            "4 files change: conf.py, conftest.py, lib/.gitignore, src/planned."
        ),
        "{told}"
    );
    let pair = pair.advance_to("awaiting_completion_approval");
    pair.write("conf.py", "broken");
    pair.refused(&["task", "complete"], "tree_changed");
}

#[test]
fn work_done_by_hand_is_listed() {
    let mut pair = task_in("approved");
    pair.sh("kahctl task pause; echo mine > src/mine; kahctl task resume; kahctl task skip --reason 'By hand.'");
    assert!(says(
        &pair.claude.ok("get_active_task", Null)["task"]["next_action"],
        "1 file change: src/mine."
    ));
}

#[test]
fn a_closed_pipe_hides_no_failure() {
    let pair = checked_task_in("awaiting_validation", "false");
    for command in [
        &["task", "verify"][..],
        &["task", "verify", "--json"],
        &["doctor"],
    ] {
        let closed = std::io::pipe().unwrap().1;
        assert_eq!(
            pair.kahctl(command)
                .env("PATH", "")
                .stdout(closed)
                .stderr(Stdio::null())
                .status()
                .unwrap()
                .code(),
            Some(1)
        );
    }
}

#[test]
fn checks_written_for_bash_mean_what_they_say() {
    let outcomes = [
        ("test -f audit.txt &>/dev/null", false),
        ("if [[ ! -f audit.txt ]]; then exit 1; fi", false),
        ("false | cat", false),
        ("false\ntrue", false),
        ("cd src\ntest -f audit.txt", false),
        ("cd src\ntest -f lib.txt", true),
        ("source <(echo A=1); [[ $A == 1 ]]", true),
    ];
    let mut pair = Pair::new(project());
    let criterion = |(number, (check, _)): (usize, &(&str, bool))| json!({"id": format!("C{number}"), "text": "t", "check": check});
    pair.design["acceptance_criteria"] = outcomes.iter().enumerate().map(criterion).collect();
    let pair = pair.advance_to("awaiting_validation");
    let expected: Vec<_> = outcomes.iter().map(|(_, passes)| *passes).collect();

    let printed = pair.run(&["task", "verify"]).stdout;
    let results = printed.lines().filter(|line| line.starts_with(['✓', '✗']));
    assert_eq!(
        Vec::from_iter(results.map(|line| line.starts_with('✓'))),
        expected,
        "{printed}"
    );
    assert!(printed.contains("2 of 7 checks passed."));
    let path = pair.env["PATH"].to_str().unwrap();
    assert!(verification(&pair).contains(&format!("bash -e -o pipefail\nPATH: {path}\n")));

    let script = format!("../.bridge/tasks/{}/checks.sh", pair.id);
    let ran = Ran::of(
        pair.command("bash")
            .arg(script)
            .current_dir(pair.project.join("src")),
    );
    assert_eq!(
        Vec::from_iter(ran.stdout.lines().map(|line| line.ends_with(": passed"))),
        expected,
        "{ran:?}"
    );
    assert_eq!(ran.code, Some(1));
}

#[test]
fn the_script_runs_in_the_copy_that_it_is_started_in() {
    let mut pair = checked_task_in("awaiting_review", "echo \"it's\" > 'made here'");
    let script = format!(".bridge/tasks/{}/checks.sh", pair.id);
    let told = pair.codex.ok("get_active_task", Null)["task"]["next_action"].take();
    for part in [
        &script,
        "scratch copy",
        "bash -e -o pipefail",
        "1800 s",
        "only as the last line",
    ] {
        assert!(says(&told, part), "{part} is not in {told}");
    }
    pair.sh(&format!(
        "mkdir ../copy; cd ../copy; bash ../project/{script}"
    ));
    assert_eq!(pair.read("../copy/made here"), "it's\n");
    pair.review("approve");
}

#[test]
fn without_bash_verify_says_what_to_install() {
    let pair = checked_task_in("awaiting_validation", "true");
    let refusal =
        Ran::of(pair.kahctl(&["task", "verify", "--json"]).env("PATH", "")).refusal("io_error");
    assert!(says(&refusal["hint"], "Install the package `bash`"));
}

#[test]
fn a_negated_pipeline_is_refused_with_a_way_that_works() {
    let mut pair = checked_task_in("design_draft", "! cat src/lib.txt | grep -q draft");
    let message = pair
        .claude
        .refused("submit_design", pair.design.clone(), "invalid_input")["message"]
        .take();
    let better: Vec<_> = message
        .as_str()
        .unwrap()
        .split('`')
        .filter(|part| part.contains("out"))
        .skip(1)
        .collect();
    pair.design["acceptance_criteria"][0]["check"] =
        better.join("\n").replace("cmd", "cat src/lib.txt").into();
    let pair = pair.advance_to("implementing");
    pair.ok(&["task", "verify"]);
    for trouble in ["echo X > src/lib.txt", "rm src/lib.txt"] {
        pair.sh(trouble);
        pair.refused(&["task", "verify"], "check_failed");
    }
}

#[test]
fn no_process_of_a_check_outlives_a_killed_kahctl() {
    let escape = if cfg!(target_os = "linux") {
        "setsid"
    } else {
        ""
    };
    let check = format!(
        "trap '' TERM; sleep 600 & echo $! >> ../pids; {escape} sleep 600 & echo $! >> ../pids; wait"
    );
    let pair = checked_task_in("awaiting_validation", &check);
    let mut verify = pair
        .kahctl(&["task", "verify"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the check runs", || started(&pair).len() == 2);
    verify.kill().and_then(|()| verify.wait()).unwrap();
    eventually("its processes have ended", || {
        !started(&pair).into_iter().any(is_running)
    });
}
