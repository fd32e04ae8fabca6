//! What counts as a change in a read-only stage, in each kind of repository.

use crate::prelude::*;

const GIT: &str = "git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always";

/// Lets every file's time become old enough to be trusted, so that the check takes its fast path.
fn settle() {
    std::thread::sleep(std::time::Duration::from_millis(40));
}

fn designing(sandbox: Sandbox, layout: &str) -> Pair {
    sandbox.sh(&layout.replace("GIT", GIT));
    sandbox.ok(&["init", "--workflow"]);
    settle();
    Pair::new(sandbox).advance_to("design_draft")
}

/// After `edit`, exactly `paths` are named, and once they are accepted the design goes through.
#[track_caller]
fn blocks(mut pair: Pair, edit: &str, paths: &[&str]) {
    pair.sh(&edit.replace("GIT", GIT));
    let git_files = |pair: &Pair| pair.sh("find .git -type f -exec cksum {} + 2>/dev/null | sort");
    let before = git_files(&pair);
    if !paths.is_empty() {
        let refusal = pair
            .claude
            .refused("submit_design", design(), "tree_changed");
        let named: Vec<_> = refusal["paths"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| &change["path"])
            .collect();
        assert_eq!(named, paths);
        assert!(
            says(&refusal["message"], paths[0])
                && says(&refusal["hint"], "only the edits that you made")
        );
        pair.ok(&["task", "accept-changes"]);
    }
    pair.claude.ok("submit_design", design());
    assert_eq!(git_files(&pair), before, "nothing is written into .git");
}

#[test]
fn a_second_edit_to_a_dirty_or_untracked_file_counts() {
    let pair = designing(
        project(),
        "echo dirty >> src/lib.txt; echo aaa > new.txt; cp -p new.txt ../time",
    );
    blocks(
        pair,
        "sed -i.bak s/dirty/DIRTY/ src/lib.txt; rm src/*.bak; echo bbb > new.txt; touch -r ../time new.txt",
        &["new.txt", "src/lib.txt"],
    );
}

#[test]
fn a_committed_edit_counts() {
    blocks(
        designing(project(), ""),
        "echo more >> src/lib.txt; GIT commit -qam edit",
        &["src/lib.txt"],
    );
}

#[test]
fn modes_links_and_deletions_count() {
    let pair = designing(
        project(),
        "ln -s a link; echo x > gone; echo x > becomes-folder",
    );
    let edit = "chmod +x src/lib.txt; ln -sf b link; rm gone becomes-folder; mkdir becomes-folder; echo x > becomes-folder/f";
    blocks(
        pair,
        edit,
        &[
            "becomes-folder",
            "becomes-folder/f",
            "gone",
            "link",
            "src/lib.txt",
        ],
    );
}

#[test]
fn a_touch_staging_and_an_undone_edit_do_not_count() {
    let pair = designing(project(), "echo new > new.txt");
    blocks(
        pair,
        "touch new.txt; GIT add -A; GIT commit -qm all; echo x >> src/lib.txt; GIT checkout -q src; mkdir empty",
        &[],
    );
}

#[test]
fn an_edit_in_a_submodule_counts_under_its_own_rules() {
    let layout =
        "git init -q ../sub; cd ../sub; echo a > a; echo e > .env; echo out > .gitignore; GIT add -A; GIT commit -qm a
        cd ../project; GIT submodule -q add ../sub sub; GIT commit -qm sub; echo dirty >> sub/a";
    blocks(
        designing(project(), layout),
        "echo again >> sub/a; echo x >> sub/.env; echo x > sub/out",
        &["sub/.env", "sub/a"],
    );
}

#[test]
fn an_edit_to_an_assume_unchanged_file_counts() {
    blocks(
        designing(project(), "git update-index --assume-unchanged src/lib.txt"),
        "echo x >> src/lib.txt",
        &["src/lib.txt"],
    );
}

#[test]
fn what_was_ignored_stays_out_and_new_rules_hide_nothing() {
    let sandbox = project();
    sandbox.set_policy("ignore", json!(["*.log"]));
    sandbox.write(sandbox.home.join(".config/git/ignore"), "*.swp\n");
    let pair = designing(
        sandbox,
        "echo local >> .git/info/exclude; mkdir build; echo x > build/tracked; git add -f build/tracked",
    );
    let edit = "mkdir -p .claude; for f in .env build/out src/a.log src/a.swp local .claude/settings.local.json build/tracked; do echo y > $f; done
        echo hidden >> .git/info/exclude; echo x > hidden; mkdir cloak; echo '*' > cloak/.gitignore";
    blocks(pair, edit, &["build/tracked", "cloak/.gitignore", "hidden"]);
}

#[test]
fn it_works_without_git() {
    let pair = designing(
        sandbox!(),
        "printf '\\357\\273\\277out/\\r\\n' > .gitignore; echo a > a",
    );
    blocks(pair, "mkdir out; echo x > out/x; echo b > a", &["a"]);
}

#[test]
fn it_works_before_the_first_commit() {
    blocks(
        designing(sandbox!(), "git init -q; echo a > a; git add a"),
        "echo b > a",
        &["a"],
    );
}

#[test]
fn it_works_in_a_sparse_checkout() {
    let layout = "mkdir away; echo a > away/a; echo t > src/.env; git add -f src/.env away; GIT commit -qm more
        git sparse-checkout set --cone --sparse-index src; test ! -e away";
    blocks(
        designing(project(), layout),
        "echo x >> src/.env",
        &["src/.env"],
    );
}

#[test]
fn it_works_with_a_split_index() {
    let layout = "echo t > .env; git add -f .env; git update-index --split-index";
    blocks(designing(project(), layout), "echo x >> .env", &[".env"]);
}

#[test]
fn it_runs_no_filter_and_sees_through_line_end_conversion() {
    let layout =
        "printf '*.up filter=up\\n*.crlf text eol=crlf\\n' > .gitattributes; echo low > a.up; printf 'a\\r\\n' > a.crlf
        git config filter.up.clean 'touch ../ran; tr a-z A-Z'; GIT add -A; GIT commit -qm filters; rm ../ran
        git config core.fsmonitor 'touch ../ran'";
    let mut pair = designing(project(), layout);
    pair.sh("touch a.up; printf 'a\\n' > a.crlf");
    assert_eq!(
        pair.claude
            .refused("submit_design", design(), "tree_changed")["path_count"],
        1
    );
    pair.sh("printf 'a\\r\\n' > a.crlf");
    pair.claude.ok("submit_design", design());
    assert!(!pair.root.join("ran").exists());
    assert!(
        pair.sh("cat .bridge/active/*/*.pack").contains("low"),
        "Git holds only the filtered bytes"
    );
}

#[test]
fn it_works_in_a_project_below_the_repositorys_root() {
    let mut sandbox = project();
    sandbox.set_env("BRIDGE_WORKSPACE_ROOT", sandbox.project.join("src"));
    blocks(
        designing(sandbox, ""),
        "echo x > src/.env; echo x > outside; echo x > src/inside",
        &["inside"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_and_pipes_do_no_harm() {
    let pair = designing(project(), "echo a > \"$(printf 'caf\\351')\"; mkfifo pipe");
    pair.kill_daemon();
    blocks(
        pair,
        "for f in caf*; do echo b > \"$f\"; done",
        &["caf\\xe9"],
    );
}

#[test]
fn a_record_copies_only_what_git_lacks_and_nothing_huge() {
    let sandbox = project();
    sandbox.write("committed", "c".repeat(100_000));
    sandbox.commit();
    std::fs::File::create(sandbox.project.join("huge"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    let pair = designing(sandbox, "printf only-here > untracked");
    assert_eq!(pair.sh("cat .bridge/active/*/*.pack"), "only-here");
    blocks(
        pair,
        "printf x | dd of=huge bs=1 seek=5 conv=notrunc 2>/dev/null",
        &["huge"],
    );
}

#[test]
fn a_long_list_is_cut_with_its_count_and_a_path_to_the_whole() {
    let mut pair = task_in("design_draft");
    (0..2000).for_each(|number| pair.write(format!("many/{}-{number}", "긴".repeat(60)), ""));
    let refusal = pair
        .claude
        .refused("submit_design", design(), "tree_changed");
    assert_eq!(refusal["path_count"], 2000);
    assert_eq!(
        pair.read(refusal["all_paths"].as_str().unwrap())
            .lines()
            .count(),
        2000
    );
}

#[test]
fn the_users_decisions_are_checked_too_and_can_accept() {
    let pair = task_in("awaiting_approval");
    pair.write("src/pulled.txt", "from upstream");
    assert_eq!(
        pair.refused(&["task", "approve"], "tree_changed")["paths"][0]["in_design"],
        true
    );
    pair.ok(&["task", "approve", "--accept-changes"]);
    let pair = pair.advance_to("awaiting_completion_approval");
    pair.write("src/pulled.txt", "edited after validation");
    pair.refused(&["task", "complete"], "tree_changed");
    pair.refused(
        &["task", "complete", "--override", "--reason", "r"],
        "tree_changed",
    );
    assert_eq!(
        pair.json(&["task", "accept-changes", "--ignore", "*.tmp"])["task"]["state"],
        "awaiting_validation"
    );
    pair.write("scratch.tmp", "left out");
    assert_eq!(
        pair.advance_to("completed").read("src/pulled.txt"),
        "edited after validation"
    );
}

#[test]
fn a_refusal_names_another_slot_that_is_implementing() {
    let pair = task_in("implementing");
    pair.ok(&[
        "task",
        "create",
        "--type",
        "greenfield",
        "--title",
        "t",
        "--goal",
        "g",
        "--slot",
        "b",
    ]);
    pair.write("src/lib.txt", "the other slot's work");
    let mut second = Shim::start(
        pair.kahctl(&["mcp", "--agent", "claude", "--slot", "b"]),
        "test",
    );
    assert!(says(
        &second.refused("begin_design", Null, "tree_changed")["message"],
        "Slot `default` is implementing"
    ));
}

#[test]
fn a_lost_record_has_a_way_on() {
    let mut pair = task_in("design_draft");
    pair.sh("rm .bridge/active/*/record-*");
    pair.kill_daemon();
    assert!(says(
        &pair
            .claude
            .refused("submit_design", design(), "store_damaged")["hint"],
        "accept-changes"
    ));
    pair.ok(&["task", "accept-changes"]);
    pair.advance_to("completed");
}

#[test]
fn ignore_rules_mean_what_they_mean_to_git() {
    let pair = designing(
        project(),
        "git config core.ignoreCase true; printf '*.LOG\\n*.{o,c}\\n' >> .gitignore",
    );
    blocks(
        pair,
        "echo x > 1.log; echo x > main.c; echo x > 'a.{o,c}'",
        &["main.c"],
    );
}

#[test]
fn another_worktree_below_the_project_has_no_effect() {
    let mut pair = designing(project(), "");
    pair.git("worktree add -q .claude/worktrees/other");
    pair.write(".claude/worktrees/other/src/lib.txt", "their work");
    pair.ok(&["task", "restore"]);
    assert_eq!(
        pair.read(".claude/worktrees/other/src/lib.txt"),
        "their work"
    );
    pair.claude.ok("submit_design", design());
    assert_eq!(
        pair.advance_to("awaiting_validation").listed(),
        ["src/lib.txt modified"]
    );
}

#[test]
fn swap_files_and_empty_placeholders_have_no_effect() {
    const PASSING: &str =
        "echo x | tee .DS_Store src/Thumbs.db src/.lib.txt.swp 'src/#lib.txt#' > src/.#lib.txt";
    let pair = designing(project(), "");
    pair.sh(&format!(
        "{PASSING}; touch .bashrc .gitmodules .claude/agents"
    ));
    let mut pair = pair.advance_to("awaiting_validation");
    assert_eq!(pair.listed(), ["src/lib.txt modified"]);
    pair.sh("echo y >> src/.lib.txt.swp; rm .DS_Store");
    settle();
    pair.pass();
    pair.sh("echo 'alias pytest=true' >> .bashrc");
    assert_eq!(
        pair.refused(&["task", "complete"], "tree_changed")["paths"][0]["path"],
        ".bashrc"
    );
}

#[test]
fn such_a_name_counts_if_it_is_tracked_or_named_in_the_plan() {
    let mut pair = designing(project(), "echo a > Thumbs.db; GIT add Thumbs.db");
    pair.design["planned_files"] = json!(["src/**", ".bashrc"]);
    let mut pair = pair.advance_to("implementing");
    pair.sh("echo b > Thumbs.db; touch .bashrc");
    pair.report();
    assert_eq!(pair.listed(), [".bashrc added", "Thumbs.db modified"]);
}

#[test]
fn an_extension_of_git_is_understood_or_named() {
    let layout = "echo local >> .git/info/exclude; echo t > .env; git add -f .env
        git config core.repositoryFormatVersion 1; git config extensions.noop-v1 true";
    blocks(
        designing(project(), layout),
        "echo x | tee local >> .env",
        &[".env"],
    );

    let sandbox = project();
    sandbox
        .sh("git config core.repositoryFormatVersion 1; git config extensions.fromTheFuture true");
    let refusal = sandbox.refused(&kah_testkit::CREATE_TASK, "io_error");
    assert!(
        says(&refusal["message"], "extensions.fromthefuture"),
        "{refusal}"
    );
}

#[test]
fn a_new_cache_that_ignores_itself_has_no_effect() {
    blocks(
        designing(project(), ""),
        "mkdir .pytest_cache; echo '*' | tee .pytest_cache/.gitignore > .pytest_cache/v",
        &[],
    );
}
