//! Runs of the checks: what is kept of one, and when it supports `pass` and `complete`.

use kah_proto::limits::CHECK_OUTPUT_BYTES;
use kah_proto::text::{count, excerpt, fenced, some_of, tail};
use kah_proto::{ArtifactKind, CheckOutcome, CheckRun, Code, Refusal, Result, Run, run_of};

use super::task::{Before, Evidence};
use super::{Decision, Facts, Role, Task};
use crate::globs::Globs;

/// `task.json` keeps this much of each check's output, and names this many changed files.
const KEPT_OUTPUT_BYTES: usize = 1000;
const NAMED_PATHS: usize = 20;
const KEPT_PATH_BYTES: usize = 16 << 10;

/// Each criterion that has a check, as its id and command.
fn checks(task: &Task) -> impl Iterator<Item = (&str, &str)> {
    task.criteria()
        .iter()
        .filter_map(|criterion| Some((criterion.id.as_str(), criterion.check.as_deref()?)))
}

pub fn has_checks(task: &Task) -> bool {
    checks(task).next().is_some()
}

/// Whether an approval now can be followed by a run of the checks.
pub fn can_check_before(task: &Task) -> bool {
    task.policy.check_before && has_checks(task) && !task.has_begun_work()
}

impl Evidence {
    pub fn counts_for(&self, task: &Task) -> bool {
        self.changed.is_empty() && self.tree_hash == task.tree_hash
    }
}

fn id_and_command(run: &CheckRun) -> (&str, &str) {
    (&run.id, &run.command)
}

fn other_checks() -> Refusal {
    Refusal::new(
        Code::StaleDesign,
        "These are not the checks of the approved design.",
        "Run `kahctl task verify` again.",
    )
}

fn total(run: &Run) -> String {
    let passed = run
        .checks
        .iter()
        .filter(|check| check.outcome == CheckOutcome::Passed)
        .count();
    format!("{passed} of {} passed", count(run.checks.len(), "check"))
}

fn shortened(mut run: Run) -> Run {
    for check in &mut run.checks {
        check.output = tail(check.output.trim_end(), KEPT_OUTPUT_BYTES).into();
    }
    run.path = excerpt(&run.path, KEPT_PATH_BYTES).into();
    run
}

/// Stores the run from before the work, as far as it came. `facts.tree` says what was undone after it.
pub fn take_before(next: &mut Decision, run: Run, facts: &Facts) -> Result<()> {
    if !checks(&next.task)
        .take(run.checks.len())
        .eq(run.checks.iter().map(id_and_command))
    {
        return Err(other_checks());
    }
    if !run.checks.is_empty() {
        next.note(&format!("Before the work, {}.", total(&run)));
    }
    if run.checks.len() < checks(&next.task).count() {
        next.note("The run before the work did not finish.");
    }
    next.note_restored(&facts.tree);
    next.task.before = (!run.checks.is_empty()).then(|| Before::Done(shortened(run)));
    Ok(())
}

/// Stores a run. It is a run of the tree that it left behind, unless files kept changing.
pub fn take(next: &mut Decision, role: Role, run: Run, facts: &Facts) -> Result<()> {
    if !checks(&next.task).eq(run.checks.iter().map(id_and_command)) {
        return Err(other_checks());
    }
    let changed: Vec<_> = facts
        .tree
        .changes
        .iter()
        .map(|change| change.path.clone())
        .collect();
    let mut summary = format!("{}.", total(&run));
    if !changed.is_empty() {
        summary += &format!(
            " The run does not count, because it changed {}.",
            some_of(&changed, NAMED_PATHS)
        );
    }
    let document = document(&next.task, role, &run, &summary, facts);
    next.note(&summary);
    next.write(ArtifactKind::Verification, document);
    next.task.evidence = Some(Evidence {
        caller: role.party(),
        tree_hash: next.task.tree_hash.clone(),
        changed: changed.into_iter().take(NAMED_PATHS).collect(),
        run: shortened(run),
    });
    Ok(())
}

/// For the caller of the run that `task` has just stored.
pub fn notice_of_run(task: &Task, facts: &Facts) -> Option<String> {
    let mut lines = describe_effects(facts, 10);
    if task.reread_after == Some(task.events.len()) {
        lines.push(
            "The diff has changed, so the validator calls `get_active_task` before its verdict."
                .into(),
        );
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// A sentence for each kind of file that the run wrote.
fn describe_effects(facts: &Facts, named: usize) -> Vec<String> {
    let effects = &facts.tree.run;
    let kinds = [
        ("Created while the checks ran", &effects.created),
        ("Rewritten while the checks ran", &effects.rewritten),
        ("Output of the checks", &effects.outputs),
    ];
    let written = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
    written
        .map(|(what, paths)| format!("{what}: {}", some_of(paths, named)))
        .collect()
}

fn document(task: &Task, role: Role, run: &Run, summary: &str, facts: &Facts) -> String {
    let mut text = format!("# Verification\n\n{summary}\n\n");
    text += &format!("- Run by: {}\n- Ended: {:.0}\n", role.party(), facts.now);
    text += &format!(
        "- Design version: {}\n- Tree hash: `{}`\n",
        task.design_version(),
        task.tree_hash
    );
    if facts.tree.run.was_repeated {
        text += "- The first run rewrote files, so these are the results of its repeat\n";
    }
    for line in describe_effects(facts, 200) {
        text += &format!("- {line}\n");
    }
    text += &format!(
        "\n{}",
        fenced(
            "text",
            &format!(
                "Shell: {}\nPATH: {}",
                run.shell,
                excerpt(&run.path, KEPT_PATH_BYTES)
            )
        )
    );
    for criterion in task.criteria() {
        let Some(check) = run_of(&run.checks, criterion) else {
            text += &format!(
                "\n## {}: no check, judged by the model only\n",
                criterion.id
            );
            continue;
        };
        text += &format!(
            "\n## {}: {}\n\n{}",
            check.id,
            check.summary(),
            fenced("sh", &check.command)
        );
        if let Some(before) = task
            .run_before()
            .and_then(|before| run_of(&before.checks, criterion))
        {
            text += &format!("\nBefore the work: {}\n", before.summary_with_last_line());
        }
        if !check.output.trim().is_empty() {
            text += &format!(
                "\n{}",
                fenced("text", tail(&check.output, CHECK_OUTPUT_BYTES))
            );
        }
    }
    text
}

/// Why the newest run does not count, if it kept changing files.
pub fn unsettled(task: &Task) -> Option<Refusal> {
    let evidence = task
        .evidence
        .as_ref()
        .filter(|evidence| !evidence.changed.is_empty())?;
    let message = format!(
        "The newest run of the checks does not count: it changed {}.",
        some_of(&evidence.changed, 5)
    );
    let planned = Globs::new(task.planned_files()).ok()?;
    let outputs = Globs::new(&task.outputs).ok()?;
    let ignore = Globs::new(&task.ignore_globs()).ok()?;
    let is_settled_since =
        |path: &String| outputs.matches(path) || (ignore.matches(path) && !planned.matches(path));
    let hint = if evidence.changed.iter().all(is_settled_since) {
        "The user has allowed that since. Run `kahctl task verify` again."
    } else if !is_finished(&evidence.run) {
        "It did not finish, so it was not repeated. Run `kahctl task verify` again."
    } else if evidence.changed.iter().any(|path| planned.matches(path)) {
        "A planned file changed in the repeat too. If something else was writing to it, stop that and run \
         `kahctl task verify` again. If a check changes it each time, the user sends the design back with \
         `kahctl task request-changes --reason …`."
    } else {
        "These changed in the repeat too. If they are the checks' output, such as a log, the user says so with \
         `kahctl task accept-changes --output PATH`. Then run `kahctl task verify` again."
    };
    Some(Refusal::new(Code::EvidenceMissing, message, hint))
}

/// Only such a run is worth repeating.
pub fn is_finished(run: &Run) -> bool {
    run.checks
        .iter()
        .all(|check| matches!(check.outcome, CheckOutcome::Passed | CheckOutcome::Failed))
}

/// Every check must have passed on the recorded tree, which the tree check has shown to be the present one.
pub fn require_passed(task: &Task, role: Role) -> Result<()> {
    if !has_checks(task) {
        return Ok(());
    }
    if let Some(refusal) = unsettled(task) {
        return Err(refusal);
    }
    let run_again = |message| {
        Refusal::new(
            Code::EvidenceMissing,
            message,
            "Run `kahctl task verify`, then try again.",
        )
    };
    let evidence = task
        .evidence
        .as_ref()
        .ok_or_else(|| run_again("The design's checks have not been run."))?;
    if !evidence.counts_for(task) {
        return Err(run_again("The checks were last run on another tree."));
    }
    let failed = evidence
        .run
        .checks
        .iter()
        .filter(|run| run.outcome != CheckOutcome::Passed);
    let failed: Vec<_> = failed
        .map(|run| format!("{} ({})", run.id, run.summary()))
        .collect();
    if failed.is_empty() {
        return Ok(());
    }
    let hint = match role {
        Role::User => {
            "Run `kahctl task verify` again, send the work back with `kahctl task request-changes \
             --implementation --reason …`, or accept it with `kahctl task complete --override --reason …`."
        }
        _ => {
            "Submit the verdict `fail`, and say what must change. If the cause has gone, run `kahctl task verify` again."
        }
    };
    let message = format!(
        "In the newest run these checks did not pass: {}.",
        some_of(failed, 20)
    );
    Err(Refusal::new(Code::EvidenceMissing, message, hint))
}
