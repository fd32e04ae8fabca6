//! Signs that a green result is worth less than it seems. The validator and the user see them; none blocks a step.

use kah_proto::text::some_of;
use kah_proto::{Change, ChangeKind, CheckOutcome, CodeChanges, FileDiff, Flag, FlagKind, Sign, run_of};

use super::file_kinds::{is_build_settings, is_source, is_test, is_test_settings};
use super::negation::has_negated_pipeline;
use super::{Implementation, Task};
use crate::globs::Globs;

const NAMED_IN_A_FLAG: usize = 10;

/// How test frameworks are told to pass over a test, or over all the others.
const SKIP_MARKS: [&str; 26] = [
    "#[ignore",
    "@Disabled",
    "@Ignore",
    "@expectedFailure",
    "@skip",
    "@unittest.expectedFailure",
    "@unittest.skip",
    "SkipTest",
    "XCTSkip",
    "GTEST_SKIP",
    "[Ignore",
    "(Skip =",
    "describe.only",
    "describe.skip",
    "it.only",
    "it.skip",
    "mark.skip",
    "mark.xfail",
    "markTestSkipped",
    "pytest.importorskip",
    "pytest.skip",
    "skip: true",
    "skipTest(",
    "t.Skip",
    "test.only",
    "test.skip",
];
/// The same at the start of a line, where `xit(` is not the end of `exit(`.
const SKIPPING_STARTS: [&str; 7] = ["xit(", "xit ", "xtest(", "xdescribe(", "fit(", "fdescribe(", "this.skip("];
/// Rust keeps tests in the files that they test.
const INLINE_TEST_MARKS: [&str; 2] = ["#[test]", "#[tokio::test"];
/// A line of a build file is about tests if it has one of these.
const TEST_WORDS: [&str; 8] =
    ["test", "addopts", "--ignore", "--deselect", "jest", "mocha", "coverage", "norecursedirs"];

fn flag(kind: FlagKind, what: &str, names: Vec<&str>) -> Option<Flag> {
    (!names.is_empty()).then(|| Flag { kind, text: format!("{what}: {}.", some_of(names, NAMED_IN_A_FLAG)) })
}

/// All that holds for the task as it stands.
pub fn flags(task: &Task) -> Vec<Flag> {
    let mut flags = Vec::from_iter(of_plan(task));
    let mut passed_before = Vec::new();
    let mut negated = Vec::new();
    for criterion in task.criteria() {
        let before = task.run_before().and_then(|before| run_of(&before.checks, criterion));
        if !criterion.guard && before.is_some_and(|run| run.outcome == CheckOutcome::Passed) {
            passed_before.push(criterion.id.as_str());
        }
        // A design from before such checks were refused.
        if criterion.check.as_deref().is_some_and(has_negated_pipeline) {
            negated.push(criterion.id.as_str());
        }
    }
    flags.extend(flag(
        FlagKind::PassedBefore,
        "These checks passed before the work too, so they do not prove it",
        passed_before,
    ));
    flags.extend(flag(FlagKind::NegatedPipeline, "These checks negate a pipeline, which can pass wrongly", negated));
    if let Some(Implementation { flags: of_changes, .. }) = &task.implementation {
        flags.extend(of_changes.iter().cloned());
    }
    flags
}

fn of_plan(task: &Task) -> Option<Flag> {
    let planned = Globs::new(&task.design.as_ref()?.planned_files).ok()?;
    let matches_anything = planned.matches("no such folder/nor this/file.unknown");
    let text = if planned.is_empty() {
        "The design names no planned files, so no change can show as unplanned."
    } else if matches_anything {
        "`planned_files` matches everything, so no change can show as unplanned."
    } else {
        return None;
    };
    Some(Flag { kind: FlagKind::PlansEverything, text: text.into() })
}

/// `planned` is the design's own globs: `in_design` is also true where a design has none.
pub fn of_changes(changes: &CodeChanges, planned: &Globs) -> Vec<Flag> {
    // What came with a pull, or is a run's own by-product, says nothing about the implementer.
    let is_work = |file: &Change| file.origin.is_none() || file.origin == Some(kah_proto::Origin::RewrittenByChecks);
    let paths_where = |condition: &dyn Fn(&Change, &FileDiff) -> bool| -> Vec<&str> {
        let files = changes.files.iter().zip(&changes.diffs);
        let found = files.filter(|(file, diff)| is_work(file) && condition(file, diff));
        found.map(|(file, _)| file.path.as_str()).collect()
    };
    let is_planned_and_ignored =
        |file: &Change, _: &FileDiff| file.change == ChangeKind::Ignored && file.in_design && !planned.is_empty();
    [
        flag(FlagKind::TestsRemoved, "Test files were deleted or shrank", paths_where(&loses_tests)),
        flag(FlagKind::TestsSkipped, "Added lines skip a test", paths_where(&skips_tests)),
        flag(FlagKind::TestSettings, "Test or CI settings changed", paths_where(&changes_test_settings)),
        flag(
            FlagKind::PlannedButIgnored,
            "Git ignores these planned files, so they will not be committed",
            paths_where(&is_planned_and_ignored),
        ),
        flag(
            FlagKind::NoLongerIgnored,
            "Git no longer ignores these, so `git add -A` would commit any secrets in them",
            paths_where(&|file, _| file.change == ChangeKind::NoLongerIgnored),
        ),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn loses_tests(file: &Change, diff: &FileDiff) -> bool {
    let old_path = file.renamed_from.as_ref().unwrap_or(&file.path);
    let has_fewer = |counted: &dyn Fn(&&str) -> bool| {
        diff.lines(Sign::Added).filter(counted).count() < diff.lines(Sign::Removed).filter(counted).count()
    };
    if is_test(old_path) {
        // A runner finds its tests by name, so a rename can switch one off.
        let is_renamed_away = file.renamed_from.is_some() && !looks_the_same_to_a_runner(old_path, &file.path);
        return file.change == ChangeKind::Deleted || is_renamed_away || has_fewer(&|line| !line.trim().is_empty());
    }
    has_fewer(&|line| INLINE_TEST_MARKS.iter().any(|mark| line.trim_start().starts_with(mark)))
}

fn looks_the_same_to_a_runner(old_path: &str, new_path: &str) -> bool {
    let traits = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        (is_test(path), is_test(name), name.starts_with("test"), is_source(path))
    };
    traits(old_path) == traits(new_path)
}

fn skips_tests(file: &Change, diff: &FileDiff) -> bool {
    let skips = |line: &&str| {
        // `split.skip(1)` is not `it.skip`.
        let stands_alone = |(at, mark): (usize, &str)| {
            !mark.starts_with(char::is_alphabetic) || !line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
        };
        let has_mark = SKIP_MARKS.iter().any(|mark| line.match_indices(mark).any(stands_alone));
        has_mark || (is_test(&file.path) && SKIPPING_STARTS.iter().any(|start| line.trim_start().starts_with(start)))
    };
    is_source(&file.path)
        && diff.lines(Sign::Added).filter(skips).count() > diff.lines(Sign::Removed).filter(skips).count()
}

fn changes_test_settings(file: &Change, diff: &FileDiff) -> bool {
    if is_test_settings(&file.path) || file.renamed_from.as_deref().is_some_and(is_test_settings) {
        return true;
    }
    // The lines around a change count too, since they may say which section it is in.
    let mut lines = diff.hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| line.1.to_lowercase());
    is_build_settings(&file.path) && lines.any(|line| TEST_WORDS.iter().any(|word| line.contains(word)))
}
