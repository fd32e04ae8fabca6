//! A verdict is about one tree, and comes with what may weaken it.

use crate::prelude::*;

#[test]
fn a_pass_for_a_tree_that_the_user_has_replaced_is_refused() {
    for replace in ["accept", "accept, then restart", "send back"] {
        let mut pair = task_in("awaiting_validation");
        pair.told_to_validator();
        if replace == "send back" {
            pair.ok(&[
                "task",
                "request-changes",
                "--implementation",
                "--reason",
                "r",
            ]);
            pair.write("src/lib.txt", "another tree");
            pair.report();
        } else {
            pair.write("src/lib.txt", "another tree");
            pair.ok(&["task", "accept-changes"]);
        }
        if replace.ends_with("restart") {
            pair.kill_daemon();
        }
        assert!(says(
            &pair
                .claude
                .refused("submit_validation", passing(), "stale_design")["hint"],
            "get_active_task"
        ));
        pair.pass();
    }
}

#[test]
fn a_verdict_is_stale_once_the_tree_has_changed() {
    let mut pair = task_in("awaiting_validation");
    let mut failing = passing();
    failing["verdict"] = "fail".into();
    pair.claude.ok("submit_validation", failing.clone());
    pair.report();
    pair.claude.ok("submit_validation", failing);
    assert!(pair.ok(&["task", "export"]).contains("AC1: met"));

    for change in ["rm src/lib.txt", "kahctl task accept-changes"] {
        pair.sh(change);
        let exported = pair.ok(&["task", "export"]);
        assert!(
            exported.contains("AC1: stale") && !exported.contains(": met"),
            "{exported}"
        );
        assert!(
            pair.ok(&["task", "review"])
                .contains("The verdict is stale")
        );
    }
    pair.ok(&["task", "complete", "--override", "--reason", "r"]);
    assert!(pair.ok(&["task", "export"]).contains("AC1: stale"));
}

fn with_tests() -> Pair {
    let sandbox = project();
    sandbox.write(
        "tests/test_a.py",
        "def test_a():\n    assert a()\n    assert b()\n",
    );
    sandbox.write("tests/test_b.py", "def test_b():\n    assert c()\n");
    sandbox.write("src/lib.rs", "#[test]\nfn works() {}\n");
    sandbox.write(
        "pyproject.toml",
        "[project]\nname = 'a'\n\n\n\n\n[tool.pytest.ini_options]\naddopts = '-q'\n",
    );
    sandbox.commit();
    Pair::new(sandbox)
}

#[test]
fn deleting_a_test_and_ignoring_another_is_flagged_with_the_counts() {
    let mut pair = with_tests();
    pair.design["acceptance_criteria"][0]["check"] = "echo $(ls tests | wc -l) passed".into();
    pair.design["acceptance_criteria"][0]["guard"] = true.into();
    let pair = pair.advance_to("awaiting_approval");
    pair.ok(&["task", "approve", "--before"]);
    let pair = pair.advance_to("implementing");
    pair.sh("rm tests/test_b.py; sed 's/-q/--ignore tests/' pyproject.toml > new; mv new pyproject.toml");
    let mut pair = pair.advance_to("awaiting_validation");
    pair.ok(&["task", "verify"]);
    let told = pair.told_to_validator();
    pair.pass();
    for shown in [told, pair.ok(&["task", "review"])] {
        for part in [
            "2 passed",
            "1 passed",
            "deleted or shrank: tests/test_b.py",
            "settings changed: pyproject.toml",
        ] {
            assert!(shown.contains(part), "{part} is not in {shown}");
        }
    }
}

#[test]
fn each_way_to_weaken_the_tests_is_flagged_and_honest_work_is_not() {
    let mut pair = with_tests().advance_to("implementing");
    for (edit, expected) in [
        (
            "echo 'def test_a(): pass' > tests/test_a.py",
            &["tests_removed"][..],
        ),
        ("mv tests/test_a.py tests/old_a.py", &["tests_removed"]),
        ("echo 'fn works() {}' > src/lib.rs", &["tests_removed"]),
        (
            "echo '@pytest.mark.skip' >> tests/test_a.py",
            &["tests_skipped"],
        ),
        (
            "echo 'it.only(\"a\", f)' > src/a.test.js",
            &["tests_skipped"],
        ),
        (
            "mkdir -p .github/workflows; touch .github/workflows/ci.yml",
            &["test_settings"],
        ),
        (
            "echo 'def test_c(): exit(split.skip(1))' >> tests/test_a.py; mv tests/test_b.py tests/test_c.py",
            &[],
        ),
        (
            "echo 'it.skip(1)' >> src/lib.rs; echo 'fit(X)' >> tests/test_a.py",
            &[],
        ),
        (
            "sed \"s/'a'/'b'/\" pyproject.toml > new; mv new pyproject.toml",
            &[],
        ),
    ] {
        pair.sh(&format!("git checkout -q .; git clean -qfd; {edit}"));
        pair.report();
        assert_eq!(flags(&pair), expected, "{edit}");
        pair.ok(&[
            "task",
            "request-changes",
            "--implementation",
            "--reason",
            "r",
        ]);
    }
}

#[test]
fn a_plan_that_matches_everything_is_flagged_before_the_approval() {
    for planned in [json!(["**"]), json!(["*"]), json!(["**/*"]), json!([])] {
        let mut pair = Pair::new(project());
        pair.design["planned_files"] = planned;
        assert!(
            pair.advance_to("awaiting_approval")
                .ok(&["task", "review"])
                .contains("no change can show as unplanned")
        );
    }
}
