//! A stage counts as passed only if its own verdict, in the round that counts, says so.

use super::fixtures::*;
use crate::workflow::not_passed::not_passed;

#[test]
fn each_way_past_a_stage_is_told_from_a_pass() {
    let rejected = "begin design review-no design review-no";
    let failed = format!("{TO_VALIDATION} fail report verify fail");
    let skipped = "begin design skip approve skip";
    let cases = [
        (TO_VALIDATION, "pass complete", ""),
        ("begin design review-no", "design review-ok", ""),
        (TO_VALIDATION, "fail report verify pass complete", ""),
        ("begin design", "skip", "review skipped"),
        ("begin design", "skip pause resume", "review skipped"),
        ("begin design", "skip edit", ""),
        ("begin design", "skip edit review-ok", ""),
        (TO_APPROVAL, "edit skip", "review skipped"),
        (rejected, "", "review failed"),
        (rejected, "approve start", "review overruled"),
        (rejected, "send-back", ""),
        (TO_WORK, "skip", "implementation skipped"),
        (TO_WORK, "skip rework report", ""),
        (TO_VALIDATION, "rework skip", "implementation skipped"),
        (&failed, "", "validation failed"),
        (&failed, "accept", "validation failed"),
        (&failed, "rework", ""),
        (
            &failed,
            "override",
            "validation failed, completion overridden",
        ),
        (TO_VALIDATION, "pass override", "completion overridden"),
        (
            TO_VALIDATION,
            "pass accept override",
            "validation skipped, completion overridden",
        ),
        (skipped, "", "review skipped, implementation skipped"),
        (skipped, "cancel", ""),
    ];
    for (start, steps, wanted) in cases {
        let task = after(after(new_task(), start), steps);
        let found: Vec<_> = not_passed(&task).iter().map(ToString::to_string).collect();
        assert_eq!(found.join(", "), wanted, "{start} {steps}");
    }
}
