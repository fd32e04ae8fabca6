//! `task restore`.

use crate::prelude::*;

const LISTING: &str = "find . -path ./.git -prune -o -path ./.bridge -prune -o -print | sort | while read -r f; do \
    ls -ld \"$f\" | cut -c1-10; echo \"$f\"; readlink \"$f\" || test -d \"$f\" || cksum < \"$f\"; done";

#[test]
fn it_undoes_every_kind_of_change_and_keeps_a_copy() {
    let sandbox = project();
    sandbox.sh(
        "mkdir -m 750 docs; echo d > docs/한글.md; ln -s /etc/hostname link; echo dirty >> src/lib.txt; echo s > .env",
    );
    let mut pair = Pair::new(sandbox).advance_to("design_draft");
    let recorded = pair.sh(LISTING);
    pair.sh("mkdir ../outside; rm -r docs link; ln -s ../outside docs; echo mine > link; chmod +x .gitignore; mkdir -p a/b; echo new > a/b/c");
    pair.sh("echo second >> src/lib.txt; ln src/lib.txt ../hard-link");
    let done = pair.json(&["task", "restore"]);
    assert_eq!(pair.sh(LISTING), recorded);
    assert_eq!(pair.sh("ls ../outside; tail -1 ../hard-link"), "second\n");
    let copy = done["safety_copy"].as_str().unwrap();
    assert!(copy.starts_with(pair.kah_home().to_str().unwrap()));
    assert_eq!(
        pair.sh(&format!(
            "cd '{copy}'; cat link a/b/c; readlink docs; tail -1 src/lib.txt"
        )),
        "mine\nnew\n../outside\nsecond\n"
    );
    assert!(pair.ok(&["task", "restore"]).contains("Nothing to restore"));
    pair.claude.ok("submit_design", design());
}

#[test]
fn after_a_pull_only_named_paths_are_restored() {
    let pair = task_in("awaiting_approval");
    pair.write("pulled.txt", "theirs");
    pair.commit();
    pair.write("src/lib.txt", "edited");
    assert!(says(
        &pair.refused(&["task", "restore"], "tree_changed")["message"],
        "HEAD has moved"
    ));
    pair.refused(&["task", "restore", "--", "../home"], "invalid_input");
    pair.sh("cd src; kahctl task restore -- lib.txt");
    assert_eq!(pair.read("src/lib.txt"), "one\ntwo\n");
    let refusal = pair.refused(&["task", "approve"], "tree_changed");
    assert!(refusal["paths"][0]["path"] == "pulled.txt" && !says(&refusal["hint"], "restore"));
    pair.ok(&["task", "approve", "--accept-changes"]);
    assert_eq!(pair.read("pulled.txt"), "theirs");
}

#[test]
fn it_is_refused_while_any_slot_implements() {
    let pair = task_in("implementing");
    pair.refused(&["task", "restore"], "wrong_state");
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
    pair.write("src/lib.txt", "work in progress");
    assert!(says(
        &pair.refused(
            &["task", "restore", "--slot", "b", "--", "src"],
            "wrong_state"
        )["message"],
        "`default`"
    ));
    assert_eq!(pair.read("src/lib.txt"), "work in progress");
}

#[test]
fn what_cannot_be_restored_without_loss_is_left_and_named() {
    let sandbox = project();
    sandbox.write("was-a-file", "x");
    std::fs::File::create(sandbox.project.join("large"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    let pair = Pair::new(sandbox);
    pair.sh("rm was-a-file; mkdir was-a-file; echo secret > was-a-file/.env; echo small > large; echo x > src/lib.txt");
    let message = pair.refused(&["task", "restore"], "tree_changed")["message"].take();
    assert!(
        says(&message, "large (files over 64 MiB")
            && says(&message, "was-a-file/.env is in the way"),
        "{message}"
    );
    assert_eq!(
        pair.sh("cat was-a-file/.env large src/lib.txt"),
        "secret\nsmall\none\ntwo\n"
    );
}

#[test]
fn during_a_merge_or_a_pick_only_named_paths_are_restored() {
    for operation in ["merge", "cherry-pick"] {
        let sandbox = project();
        sandbox.commit();
        sandbox.git("checkout -qb theirs");
        sandbox.sh("echo theirs | tee src/lib.txt > upstream.txt");
        sandbox.commit();
        sandbox.git("checkout -q -");
        sandbox.write("src/lib.txt", "ours\n");
        sandbox.commit();
        let pair = Pair::new(sandbox);
        pair.git(&format!("{operation} theirs || true"));
        assert!(says(
            &pair.refused(&["task", "restore"], "tree_changed")["message"],
            "is in progress"
        ));
        pair.ok(&["task", "restore", "--", "src/lib.txt"]);
        assert_eq!(pair.sh("cat src/lib.txt upstream.txt"), "ours\ntheirs\n");
    }
}

#[test]
fn after_a_submodule_has_moved_only_named_paths_are_restored() {
    let sandbox = project();
    sandbox.sh("git init -q ../sub; echo 1 > ../sub/a; git -C ../sub add a");
    sandbox.git("-C ../sub commit -qm 1");
    sandbox.git("submodule -q add ../sub sub");
    let pair = Pair::new(sandbox);
    pair.write("sub/a", "2\n");
    pair.git("-C sub commit -qam 2");
    assert!(says(
        &pair.refused(&["task", "restore"], "tree_changed")["message"],
        "submodule sub has moved"
    ));
    pair.sh("kahctl task accept-changes; git clone -q ../sub second");
    assert!(says(
        &pair.refused(&["task", "restore"], "tree_changed")["message"],
        "checked out in second"
    ));
}

#[test]
fn a_renamed_file_that_was_not_copied_is_left_alone_and_named_first() {
    for (size, budget) in [((64 << 20) + 1, 256), (2 << 20, 1)] {
        let sandbox = project();
        sandbox.set_policy("max_record_mib", budget);
        std::fs::File::create(sandbox.project.join("large"))
            .unwrap()
            .set_len(size)
            .unwrap();
        let pair = Pair::new(sandbox);
        pair.sh("mv large moved; echo x > src/lib.txt");
        let said = pair.run(&["task", "restore"]).stderr;
        assert!(
            said.find("moved (it has the only copy of large)").unwrap()
                < said.find("src/lib.txt").unwrap(),
            "{said}"
        );
        assert!(pair.project.join("moved").exists() && pair.read("src/lib.txt") == "one\ntwo\n");
    }
}
