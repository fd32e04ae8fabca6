//! Runs of the checks: what is kept of one, and when it supports `pass` and `complete`.

use kah_proto::limits::CHECK_OUTPUT_BYTES;
use kah_proto::text::{excerpt, fenced, some_of, tail};
use kah_proto::{ArtifactKind, CheckOutcome, Code, Party, Refusal, Result, Run, run_of};

use super::next_task::NextTask;
use super::{Event, Evidence, RunEffects, Task, TreeFacts};
use crate::globs::Globs;

/// `task.json` keeps this much of each check's output, and names this many changed files.
const KEPT_OUTPUT_BYTES: usize = 1000;
const NAMED_PATHS: usize = 20;
/// How much of the `PATH` variable is kept.
const KEPT_PATH_BYTES: usize = 16 << 10;

/// Each criterion that has a check, as its id and command.
fn checks(task: &Task) -> impl Iterator<Item = (&str, &str)> {
    let criteria = task.criteria().iter();
    criteria.filter_map(|criterion| Some((criterion.id.as_str(), criterion.check.as_deref()?)))
}

pub fn has_checks(task: &Task) -> bool {
    checks(task).next().is_some()
}

/// Whether an approval now can be followed by a run of the checks.
pub fn can_check_before(task: &Task) -> bool {
    task.policy.check_before && has_checks(task) && !task.has_begun_work()
}

/// Whether each check of the run came to its end.
pub fn is_finished(run: &Run) -> bool {
    let mut outcomes = run.checks.iter().map(|check| check.outcome);
    outcomes.all(|outcome| matches!(outcome, CheckOutcome::Passed | CheckOutcome::Failed))
}

pub fn require_all_the_checks(task: &Task, run: &Run) -> Result<()> {
    require_checks(checks(task), run)
}

/// For the run before the work, which is stored as far as it came.
pub fn require_start_of_the_checks(task: &Task, run: &Run) -> Result<()> {
    require_checks(checks(task).take(run.checks.len()), run)
}

fn require_checks<'a>(
    wanted: impl Iterator<Item = (&'a str, &'a str)>,
    run: &'a Run,
) -> Result<()> {
    let ran = run.checks.iter();
    if wanted.eq(ran.map(|check| (check.id.as_str(), check.command.as_str()))) {
        return Ok(());
    }
    Err(Refusal::new(
        Code::StaleDesign,
        "These are not the checks of the approved design.",
        "Run `kahctl task verify` again.",
    ))
}

/// The run as `task.json` keeps it.
fn shortened(run: &Run) -> Run {
    let mut run = run.clone();
    for check in &mut run.checks {
        check.output = tail(check.output.trim_end(), KEPT_OUTPUT_BYTES).into();
    }
    run.path = excerpt(&run.path, KEPT_PATH_BYTES).into();
    run
}

/// Stores the run from before the work.
pub fn take_before(next: &mut NextTask, run: &Run) {
    if !run.checks.is_empty() {
        next.note(&format!("Before the work, {}.", run.tally()));
        next.task.before = Some(shortened(run));
    }
    if run.checks.len() < checks(&next.task).count() {
        next.note("The run before the work did not finish.");
    }
}

/// Stores a run. It is a run of the tree that it left behind, unless files kept changing.
pub fn take(next: &mut NextTask, run: &Run, tree: &TreeFacts) {
    let mut summary = format!("{}.", run.tally());
    if !tree.changes.is_empty() {
        let paths = some_of(tree.changed_paths(), NAMED_PATHS);
        summary += &format!(" The run does not count, because it changed {paths}.");
    }
    let event = next.event().clone();
    let document = document(&next.task, &event, run, &summary, &tree.run);
    next.note(&summary);
    next.write(ArtifactKind::Verification, document);
    if let Some(work) = &mut next.data.work {
        work.evidence = Some(Evidence {
            caller: event.actor,
            tree_hash: next.task.tree_hash.clone(),
            changed: tree.changed_paths().take(NAMED_PATHS).cloned().collect(),
            run: shortened(run),
        });
    }
}

/// For the caller of the run that `task` has just stored.
pub fn notice_of_run(task: &Task, effects: &RunEffects) -> Option<String> {
    let mut lines = describe_effects(effects, 10);
    if task.reread_after == Some(task.events.len()) {
        lines.push(
            "The diff has changed, so the validator calls `get_active_task` before its verdict."
                .into(),
        );
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// A line for each kind of file that the run wrote.
fn describe_effects(effects: &RunEffects, named: usize) -> Vec<String> {
    let kinds = [
        ("Created while the checks ran", &effects.created),
        ("Rewritten while the checks ran", &effects.rewritten),
        ("Output of the checks", &effects.outputs),
    ];
    let mut lines = Vec::new();
    for (what, paths) in kinds {
        if !paths.is_empty() {
            lines.push(format!("{what}: {}", some_of(paths, named)));
        }
    }
    lines
}

/// The text of the `verification` artifact.
fn document(task: &Task, event: &Event, run: &Run, summary: &str, effects: &RunEffects) -> String {
    let mut text = format!("# Verification\n\n{summary}\n\n");
    text += &format!("- Run by: {}\n", event.actor);
    text += &format!("- Ended: {:.0}\n", event.time);
    text += &format!("- Design version: {}\n", task.design_version());
    text += &format!("- Tree hash: `{}`\n", task.tree_hash);
    if effects.was_repeated {
        text += "- The first run rewrote files, so these are the results of its repeat\n";
    }
    for line in describe_effects(effects, 200) {
        text += &format!("- {line}\n");
    }
    let path = excerpt(&run.path, KEPT_PATH_BYTES);
    let environment = format!("Shell: {}\nPATH: {path}", run.shell);
    text += &format!("\n{}", fenced("text", &environment));

    for criterion in task.criteria() {
        let id = &criterion.id;
        let Some(check) = run_of(&run.checks, criterion) else {
            text += &format!("\n## {id}: no check, judged by the model only\n");
            continue;
        };
        text += &format!("\n## {id}: {}\n\n", check.summary());
        text += &fenced("sh", &check.command);
        if let Some(run_before) = &task.before
            && let Some(before) = run_of(&run_before.checks, criterion)
        {
            text += &format!("\nBefore the work: {}\n", before.summary_with_last_line());
        }
        if !check.output.trim().is_empty() {
            let output = tail(&check.output, CHECK_OUTPUT_BYTES);
            text += &format!("\n{}", fenced("text", output));
        }
    }
    text
}

/// Why the newest run does not count, if it kept changing files.
pub fn unsettled(task: &Task) -> Option<Refusal> {
    let evidence = task.evidence()?;
    let changed = &evidence.changed;
    if changed.is_empty() {
        return None;
    }
    let planned = Globs::new(task.planned_files()).ok()?;
    let outputs = Globs::new(&task.outputs).ok()?;
    let ignore = Globs::new(&task.ignore_globs()).ok()?;
    let is_allowed_now =
        |path: &String| outputs.matches(path) || (ignore.matches(path) && !planned.matches(path));
    let hint = if changed.iter().all(is_allowed_now) {
        "The user has allowed that since. Run `kahctl task verify` again."
    } else if !is_finished(&evidence.run) {
        "It did not finish, so it was not repeated. Run `kahctl task verify` again."
    } else if changed.iter().any(|path| planned.matches(path)) {
        "A planned file changed in the repeat too. If something else was writing to it, stop that and run \
         `kahctl task verify` again. If a check changes it each time, the user sends the design back with \
         `kahctl task request-changes --reason …`."
    } else {
        "These changed in the repeat too. If they are the checks' output, such as a log, the user says so with \
         `kahctl task accept-changes --output PATH`. Then run `kahctl task verify` again."
    };
    let paths = some_of(changed, 5);
    let message = format!("The newest run of the checks does not count: it changed {paths}.");
    Some(Refusal::new(Code::EvidenceMissing, message, hint))
}

/// Every check must have passed on the recorded tree, which the tree gate has shown to be the present one.
pub fn require_passed(task: &Task, actor: Party) -> Result<()> {
    if !has_checks(task) {
        return Ok(());
    }
    if let Some(refusal) = unsettled(task) {
        return Err(refusal);
    }
    let Some(evidence) = task.evidence_that_counts() else {
        let message = match task.evidence() {
            Some(_) => "The checks were last run on another tree.",
            None => "The design's checks have not been run.",
        };
        let hint = "Run `kahctl task verify`, then try again.";
        return Err(Refusal::new(Code::EvidenceMissing, message, hint));
    };

    let mut failed = Vec::new();
    for check in &evidence.run.checks {
        if check.outcome != CheckOutcome::Passed {
            failed.push(format!("{} ({})", check.id, check.summary()));
        }
    }
    if failed.is_empty() {
        return Ok(());
    }
    let hint = if actor == Party::User {
        "Run `kahctl task verify` again, send the work back with `kahctl task request-changes \
         --implementation --reason …`, or accept it with `kahctl task complete --override --reason …`."
    } else {
        "Submit the verdict `fail`, and say what must change. If the cause has gone, run `kahctl task verify` again."
    };
    let failed = some_of(failed, 20);
    let message = format!("In the newest run these checks did not pass: {failed}.");
    Err(Refusal::new(Code::EvidenceMissing, message, hint))
}
