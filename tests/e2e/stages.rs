//! In no view does a stage that did not pass have the mark of one that did.

use crate::prelude::*;

fn stage_line(pair: &Pair) -> String {
    let status = pair.ok(&["task", "status", &pair.id]);
    status.lines().nth(1).unwrap().into()
}

/// The `progress` of each stage in the page's answer to `path`, where `pointer` finds them.
fn on_page(pair: &Pair, path: &str, pointer: &str) -> String {
    let page = Page::start(pair);
    let request = format!("GET /api/{path}\n{}", page.sign_in());
    let shown: Value = serde_json::from_str(&page.send(&request, "").2).unwrap();
    let stages = shown.pointer(pointer).unwrap().as_array().unwrap();
    let progress = stages.iter().map(|it| it["progress"].as_str().unwrap());
    progress.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_view_shows_a_skipped_review_and_implementation() {
    let pair = task_in("awaiting_review");
    pair.sh("kahctl task skip --reason quota; kahctl task approve; kahctl task skip --reason mine");
    assert_eq!(
        stage_line(&pair),
        "✓ Design ─ » Review (skipped) ─ ✓ Approve ─ » Implement (skipped) ─ ● Validate ─ ○ Complete"
    );
    assert_eq!(
        pair.task()["not_passed"][0],
        json!({"stage": "review", "outcome": "skipped"})
    );
    let both = "review skipped, implementation skipped";
    assert!(pair.ok(&["status"]).contains(both));
    assert!(pair.ok(&["task", "export"]).contains(both));
    eventually("the status line has them", || {
        let line = pair.sh("NO_COLOR=1 kahctl statusline render --segment");
        line.contains("review skipped · implementation skipped")
    });
    assert_eq!(
        on_page(&pair, "overview", "/slots/0/stages"),
        "done skipped done skipped current ahead"
    );
}

#[test]
fn every_view_shows_an_overruled_review_a_failed_validation_and_an_override() {
    let sandbox = project();
    sandbox.set_policy("max_review_rounds", 1);
    sandbox.set_policy("max_validation_rounds", 1);
    let mut pair = Pair::new(sandbox).advance_to("awaiting_review");
    pair.review("request_changes");
    assert!(stage_line(&pair).contains("✗ Review (failed) ─ ● Approve"));
    pair.ok(&["task", "approve"]);
    pair = pair.advance_to("awaiting_validation");
    let mut failing = passing();
    failing["verdict"] = "fail".into();
    pair.claude.ok("submit_validation", failing);
    pair.ok(&["task", "complete", "--override", "--reason", "It will do."]);

    assert_eq!(
        stage_line(&pair),
        "✓ Design ─ ! Review (overruled) ─ ✓ Approve ─ ✓ Implement ─ ✗ Validate (failed) ─ ! Complete (overridden)"
    );
    let all = "review overruled, validation failed, completion overridden";
    assert!(pair.ok(&["task", "export"]).contains(all));
    assert!(
        pair.ok(&["task", "list"])
            .contains("completed (overridden)")
    );
    let path = format!("task?project={}&id={}", pair.project.display(), pair.id);
    assert_eq!(
        on_page(&pair, &path, "/stages"),
        "done overruled done done failed overridden"
    );
}

#[test]
fn a_review_from_before_a_broken_seal_is_unproven() {
    let pair = task_in("awaiting_approval");
    assert!(stage_line(&pair).contains("✓ Review ─"));
    assert_eq!(pair.task().get("not_passed"), None);
    pair.forge(|task| task["title"] = "Edited".into());
    pair.ok(&["task", "approve"]);
    assert!(stage_line(&pair).contains("? Review (unproven) ─ ✓ Approve"));
}
