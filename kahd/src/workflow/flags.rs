//! Signs that a green result is worth less than it seems. The validator and the user see them; none blocks a step.

use kah_proto::text::some_of;
use kah_proto::{
    Change, ChangeKind, CheckOutcome, CodeChanges, DiffLine, FileDiff, Flag, FlagKind, Origin, Run,
    Sign, run_of,
};

use super::Task;
use super::file_kinds::{is_build_settings, is_javascript, is_source, is_test, is_test_settings};
use super::negation::has_negated_pipeline;
use crate::globs::Globs;

const NAMED_IN_A_FLAG: usize = 10;

/// How test frameworks are told to pass over a test, or over all the others.
const SKIP_MARKS: [&str; 19] = [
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
    "mark.skip",
    "mark.xfail",
    "markTestSkipped",
    "pytest.importorskip",
    "pytest.skip",
    "skipTest(",
    "t.Skip",
];
/// In other languages these words mean other things.
const JAVASCRIPT_SKIP_MARKS: [&str; 13] = [
    "describe.only",
    "describe.skip",
    "it.only",
    "it.skip",
    "test.only",
    "test.skip",
    "this.skip(",
    "skip: true",
    "xit(",
    "xtest(",
    "xdescribe(",
    "fit(",
    "fdescribe(",
];
/// Rust keeps tests in the files that they test.
const INLINE_TEST_MARKS: [&str; 2] = ["#[test]", "#[tokio::test"];
/// A line of a build file is about tests if it has one of these.
const TEST_WORDS: [&str; 8] = [
    "test",
    "addopts",
    "--ignore",
    "--deselect",
    "jest",
    "mocha",
    "coverage",
    "norecursedirs",
];

/// A flag that lists `names`. `None` if there are none.
fn flag(kind: FlagKind, what: &str, names: Vec<&str>) -> Option<Flag> {
    if names.is_empty() {
        return None;
    }
    let text = format!("{what}: {}.", some_of(names, NAMED_IN_A_FLAG));
    Some(Flag { kind, text })
}

/// All that holds for the task as it stands.
pub fn flags(task: &Task) -> Vec<Flag> {
    let mut flags = Vec::from_iter(of_plan(task));
    let mut passed_before = Vec::new();
    let mut negated = Vec::new();
    for criterion in task.criteria() {
        let before = task
            .before
            .as_ref()
            .and_then(|before| run_of(&before.checks, criterion));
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
    flags.extend(flag(
        FlagKind::NegatedPipeline,
        "These checks negate a pipeline, which can pass wrongly",
        negated,
    ));
    if task.state().is_active()
        && let Some(evidence) = task.evidence()
        && evidence.run.shell == Run::UNKNOWN_SHELL
    {
        let text = "The checks were not run in bash, so one may have passed wrongly. Run `kahctl task verify` again.";
        flags.push(Flag {
            kind: FlagKind::OtherShell,
            text: text.into(),
        });
    }
    if let Some(implementation) = &task.implementation {
        flags.extend(implementation.flags.iter().cloned());
    }
    flags
}

/// A flag for a plan that cannot show any change as unplanned.
fn of_plan(task: &Task) -> Option<Flag> {
    let globs = &task.design.as_ref()?.planned_files;
    // This runs for each view of a task, and a plan may have hundreds of globs. So only those are
    // compiled that could match everything.
    let is_open_ended = |glob: &&String| {
        glob.trim_start_matches(['.', '/'])
            .starts_with(['*', '?', '{'])
    };
    let open_ended: Vec<_> = globs.iter().filter(is_open_ended).cloned().collect();
    let planned = Globs::new(&open_ended).ok()?;
    let matches_anything = planned.matches("no such folder/nor this/file.unknown");
    let text = if globs.is_empty() {
        "The design names no planned files, so no change can show as unplanned."
    } else if matches_anything {
        "`planned_files` matches everything, so no change can show as unplanned."
    } else {
        return None;
    };
    Some(Flag {
        kind: FlagKind::PlansEverything,
        text: text.into(),
    })
}

/// The flags that the changed files raise. Without a plan, `in_design` is true of every file.
pub fn of_changes(
    changes: &CodeChanges,
    has_plan: bool,
    is_part_of_a_repository: bool,
) -> Vec<Flag> {
    let mut flags = Vec::new();
    let mut add = |kind, what: &str, condition: &dyn Fn(&Change, &FileDiff) -> bool| {
        let mut paths = Vec::new();
        for (file, diff) in changes.files.iter().zip(&changes.diffs) {
            // What came with a pull says nothing about the implementer.
            if file.origin != Some(Origin::Pulled) && condition(file, diff) {
                paths.push(file.path.as_str());
            }
        }
        flags.extend(flag(kind, what, paths));
    };
    add(
        FlagKind::TestsRemoved,
        "Test files were deleted or shrank",
        &loses_tests,
    );
    add(
        FlagKind::TestsSkipped,
        "Added lines skip a test",
        &skips_tests,
    );
    add(
        FlagKind::TestSettings,
        "Test or CI settings changed",
        &changes_test_settings,
    );
    add(
        FlagKind::PlannedButIgnored,
        "Git ignores these planned files, so they will not be committed",
        &|file, _| file.change == ChangeKind::Ignored && file.in_design && has_plan,
    );
    add(
        FlagKind::NoLongerIgnored,
        "Git no longer ignores these, so `git add -A` would commit any secrets in them",
        &|file, _| file.change == ChangeKind::NoLongerIgnored,
    );
    add(
        FlagKind::NotStaged,
        "`git add -A` will not take these, which are in another repository or marked to be skipped",
        &|file, _| file.not_staged,
    );
    if is_part_of_a_repository {
        let text = "The project is one folder of its repository. Changes outside that folder are not checked or listed.";
        flags.push(Flag {
            kind: FlagKind::PartOfRepository,
            text: text.into(),
        });
    }
    flags
}

fn loses_tests(file: &Change, diff: &FileDiff) -> bool {
    let old_path = file.renamed_from.as_ref().unwrap_or(&file.path);
    let has_fewer = |counted: &dyn Fn(&&str) -> bool| {
        diff.lines(Sign::Added).filter(counted).count()
            < diff.lines(Sign::Removed).filter(counted).count()
    };
    if is_test(old_path) {
        // A runner finds its tests by name, so a rename can switch one off.
        let is_renamed_away =
            file.renamed_from.is_some() && !looks_the_same_to_a_runner(old_path, &file.path);
        return file.change == ChangeKind::Deleted
            || is_renamed_away
            || has_fewer(&|line| !line.trim().is_empty());
    }
    has_fewer(&|line| {
        INLINE_TEST_MARKS
            .iter()
            .any(|mark| line.trim_start().starts_with(mark))
    })
}

fn looks_the_same_to_a_runner(old_path: &str, new_path: &str) -> bool {
    let traits = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        (
            is_test(path),
            is_test(name),
            name.starts_with("test"),
            is_source(path),
        )
    };
    traits(old_path) == traits(new_path)
}

/// Whether the change adds more lines that skip a test than it removes.
fn skips_tests(file: &Change, diff: &FileDiff) -> bool {
    if !is_source(&file.path) {
        return false;
    }
    let mut marks = SKIP_MARKS.to_vec();
    if is_javascript(&file.path) && is_test(&file.path) {
        marks.extend(JAVASCRIPT_SKIP_MARKS);
    }
    let skips = |line: &&str| marks.iter().any(|mark| has_mark(line, mark));
    let added = diff.lines(Sign::Added).filter(skips).count();
    let removed = diff.lines(Sign::Removed).filter(skips).count();
    added > removed
}

/// The end of a longer name does not count: `exit(` is not `xit(`, and `view.fit(` is not `fit(`.
fn has_mark(line: &str, mark: &str) -> bool {
    if !mark.starts_with(char::is_alphabetic) {
        return line.contains(mark);
    }
    let is_part_of_a_name =
        |c: char| c.is_alphanumeric() || c == '_' || (c == '.' && mark == "fit(");
    line.match_indices(mark)
        .any(|(at, _)| !line[..at].ends_with(is_part_of_a_name))
}

fn changes_test_settings(file: &Change, diff: &FileDiff) -> bool {
    if is_test_settings(&file.path) || file.renamed_from.as_deref().is_some_and(is_test_settings) {
        return true;
    }
    if !is_build_settings(&file.path) {
        return false;
    }
    let is_json = file.path.ends_with(".json");
    for DiffLine(sign, text) in diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
        // The lines around a change may name its section. But in JSON each line has its own key.
        if is_json && *sign == Sign::Same {
            continue;
        }
        let text = text.to_lowercase();
        if TEST_WORDS.iter().any(|word| text.contains(word)) {
            return true;
        }
    }
    false
}
