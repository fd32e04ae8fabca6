//! `task show`, `diff`, `log`, `review` and `export`, into a pipe. The suite with tmux has them on a terminal.

use crate::prelude::*;

/// At version 2, which answers the user's objection to version 1.
fn revised() -> Pair {
    let mut pair = checked_task_in("awaiting_approval", "grep three src/lib.txt");
    pair.ok(&[
        "task",
        "request-changes",
        "--reason",
        "위험을 더 적어 주세요.",
    ]);
    pair.design["risks"] = "# Data\nNone known yet.\u{1b}]0;title\u{7}\n\n<!-- open".into();
    pair.advance_to("awaiting_approval")
}

#[test]
fn any_version_can_be_read_and_compared() {
    let pair = revised();
    assert_eq!(
        pair.ok(&["task", "show", "risks", "--version", "1"]),
        "None known.\n"
    );
    assert!(
        pair.ok(&["task", "show", &pair.id[..8]])
            .contains("# Test plan\n\nLook for the line.")
    );
    let diff = pair.ok(&["task", "diff"]);
    assert!(
        diff.starts_with("diff --git a/risks.md b/risks.md\n")
            && diff.contains("\n-None known.\n+# Data\n"),
        "{diff}"
    );
    pair.refused(&["task", "diff", "--from", "3"], "invalid_input");
    assert!(pair.ok(&["task", "log"]).contains(
        "request-changes → design_draft\n    wrote design-change-request v1\n    │ 위험을"
    ));
    for command in ["show", "diff", "log", "review", "export"] {
        assert!(
            !pair.ok(&["task", command]).contains(['\u{1b}', '\u{7}']),
            "{command}"
        );
        assert!(pair.json(&["task", command]).is_object());
    }
}

#[test]
fn review_has_what_changed_since_the_users_last_decision_and_status_points_to_it() {
    let pair = revised();
    let status = pair.ok(&["task", "status"]);
    assert!(
        status.contains("✓ Review ─ ● Approve ─ ○ Implement")
            && status.contains(&format!("Next: kahctl task review {}\n", pair.id)),
        "{status}"
    );
    let review = pair.ok(&["task", "review"]);
    for part in [
        "Changes since version 1",
        "+None known yet.",
        "Findings.",
        "$ grep three src/lib.txt",
        "kahctl task approve",
    ] {
        assert!(review.contains(part), "{part} is not in {review}");
    }
    assert!(!review.contains("One file.") && pair.task()["state"] == "awaiting_approval");
}

#[test]
fn the_code_diff_and_the_export_outlast_the_task() {
    let mut pair = revised().advance_to("implementing");
    pair.write("unplanned.txt", "extra\n");
    pair.claude.send("A private remark.");
    assert!(
        pair.ok(&["task", "diff", "--implementation"])
            .contains("+++ b/unplanned.txt\n@@ -0,0 +1 @@\n+extra\n")
    );
    let pair = pair.advance_to("awaiting_completion_approval");
    assert!(
        pair.ok(&["task", "review"])
            .contains("Changed, and not in the plan (1)\n  added    unplanned.txt")
    );
    let pair = pair.advance_to("completed");
    pair.sh("kahctl task diff --implementation | git apply --reverse; test ! -e unplanned.txt; kahctl task export --out ../pr.md");
    let exported = pair.read("../pr.md");
    for part in [
        "- Approved by the user at",
        "### AC1: met",
        "The check passed, exit 0",
        "unplanned.txt: added, **not in the plan**",
        "```markdown\n# Data\n",
        "<!-- open\n```",
    ] {
        assert!(exported.contains(part), "{part} is not in {exported}");
    }
    assert!(!exported.contains("private remark"));
}
