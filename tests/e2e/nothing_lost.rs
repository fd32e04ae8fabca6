//! Tasks, messages and the user's own files and texts come through ordinary commands.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::prelude::*;

const CREATE: [&str; 8] = kah_testkit::CREATE_TASK;

#[test]
fn a_task_comes_through_git_clean_and_git_stash() {
    for command in ["clean -xfdq", "stash -aq"] {
        let sandbox = project();
        sandbox.commit();
        let mut pair = Pair::new(sandbox).advance_to("implementing");
        pair.claude.send("Still here.");
        let files = |pair: &Pair| pair.sh("find .bridge | sort");
        let before = files(&pair);
        pair.git(command);
        assert_eq!(files(&pair), before);
        pair.kill_daemon();
        assert!(
            pair.sh("cd .bridge/tasks; kahctl messages")
                .contains("Still here.")
        );
        pair.advance_to("completed");
    }
}

#[test]
fn so_does_one_in_a_worktree() {
    let mut sandbox = project();
    sandbox.sh("git worktree add -q ../second; rm .git/info/exclude");
    sandbox.project = sandbox.root.join("second");
    sandbox.ok(&["init", "--workflow"]);
    sandbox.ok(&CREATE);
    sandbox.sh("git add -A; git clean -xfdq");
    assert_eq!(
        sandbox.json(&["task", "status"])["task"]["state"],
        "discovery"
    );
}

#[test]
fn that_protection_never_breaks_git_add() {
    let sandbox = sandbox!();
    sandbox.ok(&["init", "--workflow"]);
    sandbox.sh("test ! -e .bridge/.git; git init -q; git add -A");
    sandbox.ok(&CREATE);
    sandbox.sh(
        "test -e .bridge/.git/HEAD; git add -A; test -z \"$(find .bridge/.git -type d -empty)\"",
    );

    sandbox.sh("rm .git/info/exclude; kahctl status; git add -A");
    sandbox.sh("kahctl deinit; kahctl daemon restart; kahctl status; test ! -e .bridge/.git; git add -A; kahctl init");
    // This takes every folder back in, and is stronger than `info/exclude`.
    sandbox.sh("printf '*\\n!*/\\n' > .gitignore; kahctl task accept-changes; git add -A");
    assert_eq!(sandbox.git("ls-files .bridge"), "");
}

#[test]
fn a_message_is_kept_although_its_log_was_replaced_or_removed() {
    for trouble in [
        "cp $log copy; mv copy $log",
        "rm $log",
        "rm -r .bridge/slots",
        "cat ../early > $log",
    ] {
        let mut pair = chat();
        pair.claude.send("first");
        pair.sh("cp .bridge/slots/*/*.jsonl ../early");
        pair.claude.send("second");
        pair.sh(&format!("log=$(ls .bridge/slots/*/*.jsonl); {trouble}"));
        pair.claude.send("third");
        pair.kill_daemon();
        let read = pair.codex.read_all();
        assert_eq!(
            read.last().map(|message| &message["content"]),
            Some(&json!("third")),
            "{trouble}"
        );
        assert!(read.len() == 3 || !trouble.starts_with("cp"));
    }
}

#[test]
fn an_export_replaces_only_an_export() {
    let pair = task_in("awaiting_approval");
    pair.write("../README.md", "Mine.\n");
    assert!(says(
        &pair.refused(&["task", "export", "--out", "../README.md"], "io_error")["hint"],
        "--force"
    ));
    assert_eq!(pair.read("../README.md"), "Mine.\n");
    pair.ok(&["task", "export", "--out", "../README.md", "--force"]);

    let pair = pair.advance_to("completed");
    pair.ok(&["task", "export", "--out", "../README.md"]);
    pair.sh("echo 'My note.' >> ../README.md");
    pair.refused(
        &["task", "export", &pair.id, "--out", "../README.md"],
        "io_error",
    );
}

#[test]
fn an_export_of_prompts_replaces_only_an_export() {
    let sandbox = sandbox!();
    let prompt = |text: &str, time: u64| json!({"display": text, "timestamp": time, "project": "/app", "sessionId": "s"});
    let history = format!(
        "{}\n{}\n",
        prompt("alpha", 1_800_000_000_000),
        prompt("beta", 1_800_000_001_000)
    );
    sandbox.write("../home/.claude/history.jsonl", history);
    let export = |more: &[&'static str]| [&["prompts", "export", "--out", "out"], more].concat();
    for filter in [&[][..], &["--keyword", "alpha"], &["--keyword", "beta"]] {
        sandbox.ok(&export(filter));
    }
    for (file, filter) in [
        ("2027-01-15.md", &[][..]),
        ("2027-01-15.filtered.md", &["--keyword", "alpha"]),
    ] {
        let file = format!("out/app/{file}");
        sandbox.write(&file, sandbox.read(&file) + "My note.\n");
        sandbox.refused(&export(filter), "io_error");
        assert!(sandbox.read(&file).ends_with("My note.\n"));
        sandbox.ok(&export(&[filter, &["--force"]].concat()));
        assert!(!sandbox.read(&file).contains("My note."));
    }
}

/// The file that a hint says the user's text is in. Only the user can read it.
fn kept_text(refusal: &Value) -> String {
    let path = refusal["hint"]
        .as_str()
        .unwrap()
        .split(' ')
        .find(|word| word.contains("kah-edit-"))
        .unwrap();
    let path = std::path::Path::new(path.trim_end_matches('.'));
    for place in [path, path.parent().unwrap()] {
        assert_eq!(place.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn the_copy_stays_for_an_editor_that_returns_at_once() {
    let pair = task_in("awaiting_approval");
    let refusal = Ran::of(
        pair.kahctl(&["--json", "task", "edit", "risks"])
            .env("EDITOR", "true"),
    )
    .refusal("invalid_input");
    assert!(says(&refusal["hint"], "--wait"));
    assert_eq!(kept_text(&refusal), "None known.");
}

#[test]
fn a_brief_from_standard_input_is_kept_if_it_is_refused() {
    let pair = task_in("discovery");
    let mut create = pair.kahctl(&[&["--json"], &CREATE[..6], &["--brief", "-"]].concat());
    assert_eq!(
        kept_text(&Ran::with_input(&mut create, b"Long thought.").refusal("task_active")),
        "Long thought."
    );
}

#[test]
fn a_record_copies_the_smallest_files_within_its_budget_and_names_the_rest() {
    let sandbox = project();
    sandbox.set_policy("max_record_mib", 2);
    (0..6).for_each(|number| sandbox.write(format!("data/{number}"), vec![number; 900 << 10]));
    sandbox.write("small.txt", "small");
    let notice = sandbox.json(&CREATE)["notice"].take();
    assert!(
        says(&notice, "data/ (4 MiB)") && says(&notice, "`ignore`"),
        "{notice}"
    );
    assert!(sandbox.sh("cat .bridge/active/*/*.pack").len() <= 2 << 20);
    sandbox.sh("echo x | tee data/5 > small.txt");
    assert!(says(
        &sandbox.refused(&["task", "restore"], "tree_changed")["message"],
        "data/5 (it was past `max_record_mib`"
    ));
    assert_eq!(sandbox.read("small.txt"), "small");
}

#[test]
fn content_that_differs_from_gits_only_by_line_ends_is_not_copied() {
    let sandbox = project();
    sandbox.write(".gitattributes", "*.bat text eol=crlf\n");
    sandbox.write("a.bat", "one\r\ntwo\r\n");
    sandbox.commit();
    sandbox.ok(&CREATE);
    sandbox.sh("test -z \"$(find .bridge -name '*.pack')\"; echo x > a.bat; kahctl task restore");
    assert_eq!(sandbox.read("a.bat"), "one\r\ntwo\r\n");
}

#[test]
fn ctrl_c_stops_create() {
    let sandbox = project();
    // It takes no space, and minutes to read.
    std::fs::File::create(sandbox.project.join("huge"))
        .unwrap()
        .set_len(1 << 39)
        .unwrap();
    let mut create = sandbox
        .kahctl(&CREATE)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    // The test is right if the signal comes sooner too. It only proves less.
    std::thread::sleep(std::time::Duration::from_millis(500));
    signal(create.id(), libc::SIGINT);
    create.wait().unwrap();
    sandbox.sh("rm huge");
    let mut again = sandbox
        .kahctl(&CREATE)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the next one ends", || again.try_wait().unwrap().is_some());
    assert!(again.wait().unwrap().success());
    assert_eq!(
        sandbox
            .sh("ls .bridge/active .bridge/tasks")
            .matches("task_")
            .count(),
        2
    );
}

#[test]
fn deinit_leaves_local_settings_that_stay_ignored() {
    let sandbox = project();
    let mut settings: Value =
        serde_json::from_str(&sandbox.read(".claude/settings.local.json")).unwrap();
    settings["env"] = json!({"TOKEN": "hunter2"});
    sandbox.write(".claude/settings.local.json", settings.to_string());
    sandbox.ok(&["deinit"]);
    assert_eq!(sandbox.git("status --porcelain"), "");
    assert!(
        sandbox
            .read(".claude/settings.local.json")
            .contains("hunter2")
    );
}
