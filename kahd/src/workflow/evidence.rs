//! Runs of the checks: what is kept of one, and when it supports `pass` and `complete`.

use kah_proto::limits::CHECK_OUTPUT_BYTES;
use kah_proto::text::{fenced, some_of, tail};
use kah_proto::{ArtifactKind, CheckOutcome, CheckRun, Code, Refusal, Result};

use super::task::Evidence;
use super::{Decision, Facts, Role, Task};

/// `task.json` keeps this much of each check's output, and names this many changed files.
const KEPT_OUTPUT_BYTES: usize = 1000;
const NAMED_PATHS: usize = 20;

/// Each criterion that has a check, as its id and command.
fn checks(task: &Task) -> impl Iterator<Item = (&str, &str)> {
    task.criteria().iter().filter_map(|criterion| Some((criterion.id.as_str(), criterion.check.as_deref()?)))
}

pub fn has_checks(task: &Task) -> bool {
    checks(task).next().is_some()
}

impl Evidence {
    pub fn counts_for(&self, task: &Task) -> bool {
        self.changed.is_empty() && self.tree_hash == task.tree_hash
    }
}

/// Stores a run. `facts.tree` says what it created and changed.
pub fn take(next: &mut Decision, role: Role, tree_hash: String, mut runs: Vec<CheckRun>, facts: &Facts) -> Result<()> {
    if !checks(&next.task).eq(runs.iter().map(|run| (run.id.as_str(), run.command.as_str()))) {
        let hint = "Run `kahctl task verify` again.";
        return Err(Refusal::new(Code::StaleDesign, "These are not the checks of the approved design.", hint));
    }
    let passed = runs.iter().filter(|run| run.outcome == CheckOutcome::Passed).count();
    let changed: Vec<_> = facts.tree.changes.iter().map(|change| change.path.clone()).collect();
    let mut summary = format!("{passed} of {} checks passed.", runs.len());
    if !changed.is_empty() {
        summary += &format!(" The run is void, because it changed {}.", some_of(&changed, NAMED_PATHS));
    }
    let mut document = format!(
        "# Verification\n\n{summary}\n\n- Run by: {}\n- Ended: {:.0}\n- Design version: {}\n- Tree hash: `{tree_hash}`\n",
        role.party(),
        facts.now,
        next.task.design_version(),
    );
    if !facts.tree.created.is_empty() {
        document += &format!("- Created, and left out of tree checks: {}\n", some_of(&facts.tree.created, 200));
    }
    for run in &mut runs {
        document += &format!("\n## {}: {}\n\n{}", run.id, run.summary(), fenced("sh", &run.command));
        if !run.output.trim().is_empty() {
            document += &format!("\n{}", fenced("text", tail(&run.output, CHECK_OUTPUT_BYTES)));
        }
        run.output = tail(&run.output, KEPT_OUTPUT_BYTES).into();
    }
    for criterion in next.task.criteria().iter().filter(|criterion| criterion.check.is_none()) {
        document += &format!("\n## {}: no check, judged by the model only\n", criterion.id);
    }
    next.note(&summary);
    next.write(ArtifactKind::Verification, document);
    next.task.left_out.extend(facts.tree.created.iter().cloned());
    let changed = changed.into_iter().take(NAMED_PATHS).collect();
    next.task.evidence = Some(Evidence { caller: role.party(), tree_hash, changed, checks: runs });
    Ok(())
}

/// Every check must have passed on the recorded tree, which the tree check has shown to be the present one.
pub fn require_passed(task: &Task, role: Role) -> Result<()> {
    let again = "Run `kahctl task verify`, then try again.";
    let (message, hint) = match &task.evidence {
        _ if !has_checks(task) => return Ok(()),
        None => ("The design's checks have not been run.".to_owned(), again),
        Some(evidence) if !evidence.changed.is_empty() => (
            format!("The newest run of the checks is void: it changed {}.", some_of(&evidence.changed, 5)),
            "The user leaves such files out with `kahctl task accept-changes --ignore GLOB`. Then run `kahctl task verify`.",
        ),
        Some(evidence) if !evidence.counts_for(task) => ("The checks were last run on another tree.".into(), again),
        Some(evidence) => {
            let failed = evidence.checks.iter().filter(|run| run.outcome != CheckOutcome::Passed);
            let failed: Vec<_> = failed.map(|run| format!("{} ({})", run.id, run.summary())).collect();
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
            (format!("In the newest run these checks did not pass: {}.", some_of(failed, 20)), hint)
        }
    };
    Err(Refusal::new(Code::EvidenceMissing, message, hint))
}
