//! Files that Git ignores, or has stopped ignoring.

use crate::prelude::*;

const SECRET: &str = "KEY=hunter2\n";

fn assert_secret_is_nowhere(pair: &mut Pair, file: &str) {
    pair.claude.refused(
        "send_message",
        json!({"text": "t", "attachments": [file]}),
        "invalid_input",
    );
    assert_eq!(
        pair.sh("grep -rl hunter2 .bridge ../home/.local/state/kah || true"),
        ""
    );
    assert!(!pair.patch().contains("hunter2"));
}

#[test]
fn a_planned_file_that_git_ignores_is_flagged_and_shown_once_it_is_not() {
    for planned in ["lib/audit.py", "lib/**", "*.py"] {
        let sandbox = project();
        sandbox.sh("printf 'lib/\\n__pycache__/\\n' >> .gitignore; mkdir lib; touch lib/old.txt");
        let mut pair = Pair::new(sandbox);
        pair.design["planned_files"] = json!([planned, "src/**"]);
        let mut pair = pair.advance_to("implementing");
        pair.sh("echo audit > lib/audit.py; mkdir src/__pycache__; touch src/__pycache__/a.pyc");
        pair.report();
        assert_eq!(pair.listed(), ["lib/audit.py ignored"]);
        assert!(
            pair.told_to_validator()
                .contains("will not be committed: lib/audit.py.")
        );
        pair.pass();
        assert!(
            pair.ok(&["task", "review"])
                .contains("will not be committed: lib/audit.py.")
        );

        pair.sh("kahctl task request-changes --implementation --reason r; echo __pycache__/ > .gitignore");
        pair.report();
        assert!(
            pair.patch().contains("+audit\n")
                && pair
                    .listed()
                    .contains(&"lib/old.txt no longer ignored".into())
        );
    }
}

#[test]
fn a_file_that_is_no_longer_ignored_is_named_and_never_copied() {
    for state in ["design_draft", "implementing", "awaiting_validation"] {
        let sandbox = project();
        sandbox.write(".env", SECRET);
        sandbox.write("build/deep/key", SECRET);
        let mut pair = Pair::new(sandbox);
        pair.design["planned_files"] = json!(["**"]);
        let mut pair = pair.advance_to(state);
        pair.write(".gitignore", "/queue\n");
        assert_secret_is_nowhere(&mut pair, ".env");
        pair.sh("kahctl task pause; kahctl task resume; kahctl daemon restart");
        let mut pair = pair.advance_to("awaiting_completion_approval");
        for file in [".env", "build/deep/key"] {
            assert!(
                pair.listed().contains(&format!("{file} no longer ignored")),
                "{state}: {:?}",
                pair.listed()
            );
            assert_secret_is_nowhere(&mut pair, file);
        }
        assert!(flags(&pair).contains(&"no_longer_ignored".into()));
    }
}

#[test]
fn a_rule_or_a_forced_add_after_the_verdict_changes_what_would_be_committed() {
    for (change, path, kind) in [
        ("git add -f .env", ".env", "no longer ignored"),
        (
            "echo .bridge/ > .git/info/exclude; rm -r .claude",
            "local",
            "no longer ignored",
        ),
        ("echo new >> .git/info/exclude", "src/new", "ignored"),
    ] {
        let pair = task_in("implementing");
        pair.sh("echo x | tee .env local > src/new; echo local >> .git/info/exclude");
        let pair = pair.advance_to("awaiting_completion_approval");
        pair.sh(change);
        let refusal = pair.refused(&["task", "complete"], "tree_changed");
        assert_eq!(
            [&refusal["paths"][0]["path"], &refusal["paths"][0]["change"]],
            [path, kind]
        );
        pair.ok(&["task", "accept-changes"]);
        pair.advance_to("completed");
    }
}

#[test]
fn the_rules_are_gits_own_whatever_started_the_daemon() {
    // 비밀, as macOS may store it.
    const DECOMPOSED: &str = "\u{1107}\u{1175}\u{1106}\u{1175}\u{11af}/key";
    for (file, layout) in [
        ("key", "mkdir -p ../xdg/git; echo key > ../xdg/git/ignore"),
        (
            "key",
            "mkdir -p ../xdg/git; echo key > ../mine; git config -f ../xdg/git/config core.excludesFile \"$PWD/../mine\"",
        ),
        (
            "key",
            "echo key > .mine; git config core.excludesFile .mine",
        ),
        (
            DECOMPOSED,
            "echo 비밀/ >> .gitignore; git config core.precomposeUnicode true",
        ),
    ] {
        let sandbox = project();
        sandbox.sh(layout);
        sandbox.write(file, SECRET);
        // The daemon and these two shims start without the variable.
        let mut pair = Pair::without_task(sandbox);
        let folder = pair.root.join("xdg");
        pair.sandbox.set_env("XDG_CONFIG_HOME", folder);
        let attaching = json!({"text": "t", "attachments": [file]});
        pair.shim("claude")
            .refused("send_message", attaching.clone(), "invalid_input");
        pair.create_task();
        let mut pair = pair.advance_to("awaiting_validation");
        pair.codex
            .refused("send_message", attaching, "invalid_input");
        assert_secret_is_nowhere(&mut pair, file);
        assert_eq!(pair.listed(), ["src/lib.txt modified"]);
    }
}

#[test]
fn a_secret_stays_private_when_it_is_moved_or_lies_where_no_scan_goes() {
    let sandbox = project();
    sandbox.sh(
        "echo config/key >> .gitignore; mkdir config local; echo a > config/app; git init -q tool",
    );
    ["config/key", "local/.env", "tool/.env"]
        .iter()
        .for_each(|file| sandbox.write(file, SECRET));
    sandbox.set_policy("ignore", json!(["local"]));
    let mut pair = Pair::new(sandbox).advance_to("implementing");
    pair.sh("mv config settings; echo /queue > .gitignore");
    assert_secret_is_nowhere(&mut pair, "settings/key");
    pair.report();
    assert!(
        pair.listed()
            .contains(&"settings/key no longer ignored".into())
    );
    for file in ["settings/key", "local/.env", "tool/.env"] {
        assert_secret_is_nowhere(&mut pair, file);
    }
}

#[test]
fn a_planned_file_in_a_large_ignored_folder_is_shown_once_a_rule_lets_it_in() {
    let sandbox = project();
    sandbox.sh("printf 'lib/\ndist/\n' > .gitignore; mkdir lib; cd lib; seq 2100 | xargs touch");
    let mut pair = Pair::new(sandbox);
    pair.design["planned_files"] = json!(["lib/audit.py", ".gitignore"]);
    let mut pair = pair.advance_to("implementing");
    pair.sh("printf 'lib/*\n!lib/audit.py\ndist/\n' > .gitignore; echo audit > lib/audit.py; mkdir dist; touch dist/.gitignore");
    pair.report();
    assert_eq!(pair.listed(), [".gitignore modified", "lib/audit.py added"]);
}

#[test]
fn a_committed_file_that_leaves_the_index_is_deleted() {
    let mut pair = task_in("implementing");
    pair.sh("git rm -q --cached src/lib.txt; echo lib.txt >> .git/info/exclude");
    pair.report();
    assert_eq!(pair.listed(), ["src/lib.txt deleted"]);
}

#[test]
fn a_file_that_was_committed_or_deleted_before_the_work_is_no_secret() {
    let sandbox = project();
    sandbox.sh("mkdir build; echo old | tee build/committed > build/deleted");
    let pair = Pair::new(sandbox).advance_to("awaiting_approval");
    pair.sh("rm build/deleted; echo /queue > .gitignore");
    pair.commit();
    pair.ok(&["task", "approve", "--accept-changes"]);
    let mut pair = pair.advance_to("implementing");
    pair.sh("echo new | tee build/committed > build/deleted");
    pair.report();
    assert_eq!(
        pair.listed(),
        ["build/committed modified", "build/deleted added"]
    );
}
