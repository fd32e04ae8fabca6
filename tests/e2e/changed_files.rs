//! The list and the diff of an implementation.

use crate::prelude::*;

fn implementing(files: &[(&str, &[u8])]) -> Pair {
    let sandbox = project();
    files
        .iter()
        .for_each(|(path, content)| sandbox.write(path, content));
    sandbox.commit();
    Pair::new(sandbox).advance_to("implementing")
}

#[test]
fn text_in_another_encoding_shows_its_changed_line() {
    let utf16 = |text: &str| {
        Vec::from_iter(
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        )
    };
    // 성공, then 실패, in CP949.
    let mut pair = implementing(&[
        ("cp949.txt", b"a\nr = \xbc\xba\xb0\xf8\n"),
        ("utf16.txt", &utf16("성공\r\n")),
    ]);
    pair.write("cp949.txt", b"a\nr = \xbd\xc7\xc6\xd0\n");
    pair.write("utf16.txt", utf16("실패\r\n"));
    pair.report();
    let patch = pair.patch();
    assert!(
        patch.contains(" a\n-r = \\xbc\\xba\\xb0\\xf8\n+r = \\xbd\\xc7\\xc6\\xd0\n"),
        "{patch}"
    );
    assert!(
        patch.contains("-성공\r\n+실패\r\n") && patch.contains("is not UTF-8"),
        "{patch}"
    );
}

#[test]
fn a_file_that_cannot_be_shown_says_why() {
    let mut pair = implementing(&[]);
    pair.write("image.png", b"\0\x01");
    pair.write("large.txt", "line\n".repeat(500_000));
    pair.report();
    let patch = pair.patch();
    assert!(
        patch.contains("Not shown: it is binary") && patch.contains("Not shown: it is over 2 MiB"),
        "{patch}"
    );
}

#[test]
fn renames_are_found_with_and_without_an_edit() {
    let long: String = (1..40).map(|number| format!("line {number}\n")).collect();
    let mut pair = implementing(&[
        ("src/long.txt", long.as_bytes()),
        ("outside.txt", b"same\n"),
    ]);
    pair.sh(
        "mv src/long.txt src/moved.txt; echo more >> src/moved.txt; mv outside.txt src/inside.txt",
    );
    pair.report();
    assert_eq!(
        pair.listed(),
        ["src/inside.txt renamed", "src/moved.txt renamed"]
    );
    let changes = pair.json(&["task", "diff", "--implementation"]);
    assert_eq!(
        [
            &changes["files"][0]["in_design"],
            &changes["files"][1]["in_design"]
        ],
        [false, true]
    );
    assert_eq!(
        changes["diffs"][1]["hunks"][0]["lines"][3],
        json!(["+", "more\n"])
    );
    assert_eq!(
        pair.sh("kahctl task diff --implementation | git apply --reverse; git status --porcelain"),
        ""
    );
}

#[test]
fn what_came_with_a_pull_is_marked_and_the_implementers_commit_is_not() {
    for (own_commit, pull) in [
        (false, "--rebase --autostash"),
        (true, "--rebase --autostash"),
        (true, "--no-rebase"),
    ] {
        let mut pair = implementing(&[("old.txt", b"old\n")]);
        pair.sh("git clone -q . ../colleague; cd ../colleague; echo theirs > theirs.txt; rm old.txt; git add -A");
        pair.git("-C ../colleague commit -qm theirs");
        pair.write("mine.txt", "mine\n");
        if own_commit {
            pair.commit();
        }
        pair.write("src/lib.txt", "three\n");
        pair.git(&format!("pull -q {pull} ../colleague"));
        pair.report();
        assert_eq!(
            pair.listed(),
            [
                "mine.txt added",
                "old.txt deleted pulled",
                "src/lib.txt modified",
                "theirs.txt added pulled"
            ]
        );
        assert!(
            pair.told_to_validator()
                .contains("explained in your report (1): mine.txt.")
        );
    }
}

#[test]
fn the_planned_change_is_shown_beside_any_amount_of_other_files() {
    let mut pair = implementing(&[]);
    (0..30).for_each(|number| {
        pair.write(
            format!("dependencies/{number}"),
            format!("{number:999}\n").repeat(1000),
        )
    });
    pair.write("src/lib.txt", "one\ntwo\nthree\n");
    pair.report();
    let patch = pair.patch();
    assert!(
        patch.contains(" two\n+three\n")
            && patch.contains("Not shown: the diff is too large already")
    );
    assert!(
        patch.len() < 6 << 20
            && pair
                .told_to_validator()
                .contains("31 files change: src/lib.txt, ")
    );
}

#[test]
fn a_finished_task_keeps_one_diff_for_each_round() {
    let mut pair = task_in("awaiting_validation");
    pair.sh("echo 1 > src/a; kahctl task accept-changes; kahctl task request-changes --implementation --reason r");
    pair.report();
    pair.sh(
        "echo 2 > src/a; kahctl task accept-changes; echo 3 > src/a; kahctl task accept-changes",
    );
    let pair = pair.advance_to("completed");
    assert_eq!(
        pair.sh("cat .bridge/tasks/*/*.diff | grep '^+[0-9]' | sort"),
        "+1\n+3\n"
    );
    assert!(pair.patch().contains("+3\n"));
}

#[test]
fn the_users_globs_exempt_a_file_but_hide_no_tracked_or_planned_one() {
    let sandbox = project();
    sandbox.sh("mkdir notes; echo old | tee notes/early notes/late > /dev/null");
    sandbox.commit();
    sandbox.set_policy("ignore", json!(["notes", "src"]));
    let pair = Pair::new(sandbox).advance_to("implementing");
    pair.sh("echo new | tee notes/early notes/untracked src/planned > /dev/null");
    let pair = pair.advance_to("awaiting_completion_approval");
    assert_eq!(
        pair.listed(),
        [
            "notes/early modified",
            "src/lib.txt modified",
            "src/planned added"
        ]
    );
    assert!(
        pair.ok(&["task", "review"])
            .contains("Not checked, unless planned: notes, src")
    );

    // The first is planned, and the list lacks the second.
    pair.sh("echo again | tee notes/early notes/untracked notes/late src/planned > /dev/null");
    let paths = pair.refused(&["task", "complete"], "tree_changed")["paths"].take();
    assert_eq!(
        Vec::from_iter(paths.as_array().unwrap().iter().map(|it| &it["path"])),
        ["notes/late", "src/planned"]
    );
    pair.sh("kahctl task restore; kahctl task complete");
    assert_eq!(pair.read("notes/early"), "again\n");
    assert!(
        pair.ok(&["task", "export"])
            .contains("- Not checked, unless planned: notes, src")
    );
}

#[test]
fn the_implementers_own_branch_is_no_pull_although_it_was_pushed() {
    let mut pair = implementing(&[]);
    pair.sh(
        "git init -q --bare ../origin; git remote add origin ../origin; git checkout -qb side; echo mine > mine.txt",
    );
    pair.commit();
    pair.sh("git push -q origin side; git checkout -q -");
    pair.git("merge -q --no-ff -m merge side");
    pair.report();
    assert_eq!(pair.listed(), ["mine.txt added"]);
}

fn with_submodule() -> Sandbox {
    let sandbox = project();
    sandbox.sh("git init -q ../sub; echo 1 > ../sub/a; git -C ../sub add a");
    sandbox.git("-C ../sub commit -qm 1");
    sandbox.git("submodule -q add ../sub sub");
    sandbox.commit();
    sandbox
}

#[test]
fn a_submodule_counts_when_it_is_dissolved_or_moved_without_a_checkout() {
    for (before, change, listed) in [
        (
            "true",
            "git rm -q --cached sub; rm sub/.git",
            &["sub deleted", "sub/a added"][..],
        ),
        (
            "git submodule -q deinit sub",
            "git update-index --cacheinfo 160000,$(git rev-parse HEAD),sub",
            &["sub modified"],
        ),
        ("git submodule -q deinit sub", "rmdir sub", &["sub deleted"]),
        (
            "git submodule -q deinit sub",
            "git submodule -q update --init",
            &[],
        ),
    ] {
        let sandbox = with_submodule();
        sandbox.sh(before);
        let pair = Pair::new(sandbox).advance_to("awaiting_completion_approval");
        pair.sh(change);
        pair.refused(&["task", "complete"], "tree_changed");
        pair.ok(&["task", "accept-changes"]);
        assert_eq!(pair.listed()[1..], *listed, "{change}");
    }
}

#[test]
fn a_git_folder_beside_tracked_files_hides_none_of_them() {
    let sandbox = project();
    sandbox.sh("echo tracked > src/.env; git add -f src/.env; git init -q src");
    let pair = Pair::new(sandbox).advance_to("awaiting_completion_approval");
    assert_eq!(flags(&pair), [""; 0]);
    pair.write("src/.env", "edited");
    pair.refused(&["task", "complete"], "tree_changed");
}

#[test]
fn a_submodules_commit_is_part_of_the_tree_and_what_git_would_not_take_is_flagged() {
    let sandbox = with_submodule();
    sandbox.git("update-index --skip-worktree src/lib.txt");
    let pair = Pair::new(sandbox).advance_to("implementing");
    pair.write("sub/a", "2\n");
    let pair = pair.advance_to("awaiting_completion_approval");
    assert!(
        pair.ok(&["task", "review"])
            .contains("marked to be skipped: src/lib.txt, sub/a.")
    );

    pair.git("-C sub commit -qam 2");
    assert_eq!(
        pair.refused(&["task", "complete"], "tree_changed")["paths"][0]["path"],
        "sub"
    );
    assert!(says(
        &pair.refused(&["task", "restore"], "tree_changed")["message"],
        "Not restored: sub"
    ));
    pair.ok(&["task", "accept-changes"]);
    assert_eq!(
        pair.listed(),
        ["src/lib.txt modified", "sub modified", "sub/a modified"]
    );
    assert!(
        pair.advance_to("awaiting_completion_approval")
            .ok(&["task", "review"])
            .contains("skipped: src/lib.txt.")
    );
}

#[test]
fn a_project_that_is_one_folder_of_its_repository_says_so() {
    let mut sandbox = project();
    sandbox.set_env("BRIDGE_WORKSPACE_ROOT", sandbox.project.join("src"));
    sandbox.ok(&["init", "--workflow"]);
    assert_eq!(
        flags(&Pair::new(sandbox).advance_to("awaiting_validation")),
        ["part_of_repository"]
    );
}
