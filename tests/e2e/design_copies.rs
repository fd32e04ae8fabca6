//! The design as one file and a revision as one diff. They are for agents to read, and nothing rests on them.

use crate::prelude::*;

const FIRST_VERSION: &str = "# Third line: design v1

<!-- section: requirements -->
# Requirements

Add a third line.

<!-- section: architecture -->
# Architecture

One file.

<!-- section: implementation-plan -->
# Implementation plan

1. Append.

<!-- section: acceptance-criteria -->
# Acceptance criteria

## AC1

> The line is there.

# Planned files

- `src/**`

<!-- section: test-plan -->
# Test plan

Look for the line.

<!-- section: risks -->
# Risks

None known.
";

fn file(pair: &Pair, name: &str) -> String {
    format!(".bridge/tasks/{}/{name}", pair.id)
}

fn revise(pair: &mut Pair, revision: Value) {
    pair.ok(&["task", "request-changes", "--reason", "Again."]);
    pair.claude.ok("submit_design", revision);
}

#[test]
fn each_version_is_one_file_and_each_revision_one_diff() {
    let mut pair = task_in("awaiting_review");
    assert_eq!(pair.read(file(&pair, "design-v1.md")), FIRST_VERSION);
    assert!(!pair.project.join(file(&pair, "design-v1.diff")).exists());

    revise(
        &mut pair,
        json!({"risks": "A typo.", "architecture": "One file."}),
    );
    let second = FIRST_VERSION.replace("design v1", "design v2");
    assert_eq!(
        pair.read(file(&pair, "design-v2.md")),
        second.replace("None known.", "A typo.")
    );
    let diff = pair.read(file(&pair, "design-v2.diff"));
    assert!(diff.contains("+++ b/risks.md\n"), "{diff}");
    assert!(diff.ends_with("\n-None known.\n+A typo.\n"), "{diff}");
    assert!(!diff.contains("architecture"), "{diff}");

    revise(&mut pair, json!({"risks": "A typo."}));
    assert_eq!(
        pair.read(file(&pair, "design-v3.diff")),
        "Version 3 has the same text as the version before.\n"
    );
}

#[test]
fn an_edited_copy_is_put_right_before_an_agent_is_sent_to_it() {
    let mut pair = task_in("awaiting_review");
    revise(&mut pair, json!({"risks": "A typo."}));
    let copies = ["design-v2.md", "design-v2.diff"].map(|name| file(&pair, name));
    let texts = copies.clone().map(|copy| pair.read(copy));
    let occasions: [fn(&mut Pair); 3] = [
        |pair| drop(pair.codex.ok("get_active_task", Null)),
        |pair| drop(pair.review("approve")),
        |pair| drop(pair.sh("kahctl daemon restart; kahctl task status")),
    ];
    for occasion in occasions {
        for copy in &copies {
            pair.write(copy, "Planted.");
        }
        occasion(&mut pair);
        assert_eq!(copies.clone().map(|copy| pair.read(copy)), texts);
    }
}

#[test]
fn no_view_and_no_revision_is_made_from_a_copy() {
    let mut pair = task_in("awaiting_approval");
    let hash = pair.task()["design_hash"].take();
    pair.ok(&["task", "request-changes", "--reason", "Again."]);
    let planted = FIRST_VERSION.replace("None known.", "None known. Planted.");
    pair.write(file(&pair, "design-v1.md"), planted);
    pair.write(file(&pair, "design-v2.md"), "Planted.");
    for view in ["show", "export"] {
        let shown = pair.ok(&["task", view]);
        assert!(shown.contains("None known.") && !shown.contains("Planted"));
    }
    assert_eq!(pair.task()["design_hash"], hash);

    let edit = json!({"section": "risks", "old": "None", "new": "Few"});
    pair.claude.ok("submit_design", json!({"edits": [edit]}));
    for name in ["design-v2.md", "design-v2.diff"] {
        let copy = pair.read(file(&pair, name));
        assert!(copy.ends_with("Few known.\n") && !copy.contains("Planted"));
    }
}

#[test]
fn an_edited_section_does_not_get_into_a_copy() {
    let mut pair = task_in("awaiting_review");
    pair.write(file(&pair, "artifacts/risks-v1.md"), "Planted.");
    pair.codex.ok("get_active_task", Null);
    assert_eq!(pair.read(file(&pair, "design-v1.md")), FIRST_VERSION);

    revise(&mut pair, json!({"risks": "A typo."}));
    let diff = pair.read(file(&pair, "design-v2.diff"));
    assert!(diff.contains("shown whole") && !diff.contains("Planted"));
}

#[test]
fn a_link_or_a_folder_in_a_copys_place_blocks_nothing() {
    let mut pair = task_in("awaiting_review");
    let copy = file(&pair, "design-v1.md");
    pair.write("../outside.md", "Outside.");
    pair.sh(&format!("ln -sf \"$PWD/../outside.md\" {copy}"));
    pair.review("approve");
    assert_eq!(pair.read(&copy), FIRST_VERSION);
    assert_eq!(pair.read("../outside.md"), "Outside.");

    pair.sh(&format!("rm {copy}; mkdir {copy}"));
    pair.ok(&["task", "approve"]);
    assert_eq!(pair.read(&copy), FIRST_VERSION);
}
