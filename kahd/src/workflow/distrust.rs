//! What is left of a task whose seal fails: its artifacts and its history, and nothing that a gate rests on.

use kah_proto::{ArtifactKind, Party, State};

use super::task::{Before, Design};
use super::{Decision, Facts, Task, design, documents};
use crate::globs::Globs;

/// The action of the event that records it.
pub const SEAL_FAILED: &str = "seal-failed";

/// `section` gives the text of the newest artifact of a kind, if its file has the hash that the task names.
pub fn distrust(
    mut task: Task,
    section: impl Fn(ArtifactKind) -> Option<String>,
    facts: &Facts,
) -> Decision {
    let is_record_id =
        |id: &String| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let highest = task
        .artifacts()
        .filter(|artifact| artifact.kind.is_design())
        .map(|artifact| artifact.version)
        .max();
    let version = task.design_version().max(highest.unwrap_or(0));
    task.design = task
        .design
        .is_some()
        .then(|| design_in_files(&task, version, section))
        .flatten();
    task.policy = facts.policy.clone();
    (
        task.review_rounds,
        task.validation_rounds,
        task.implementation,
    ) = (0, 0, None);
    task.baseline = task.baseline.filter(is_record_id);
    task.record = Some(task.record).filter(is_record_id).unwrap_or_default();
    task.ignore.clear();
    task.outputs.clear();
    task.before = None;
    task.reread_after = None;
    let to = if task.design.is_some() {
        State::AwaitingApproval
    } else {
        State::DesignDraft
    };
    let mut next = Decision::begin(task, Party::Harness, SEAL_FAILED, facts);
    next.note("task.json was edited, or comes from another machine. Approval and evidence are void, and the history above is unproven.");
    next.enter(to)
}

/// A task that is not among the active ones is finished, whatever its file has been made to say.
pub fn finished(mut task: Task, is_sealed: bool) -> Task {
    if task.state.is_active() {
        let ended = task
            .events
            .iter()
            .map(|event| event.to)
            .rfind(|state| !state.is_active());
        task.state = ended.unwrap_or(State::Cancelled);
        task.paused = false;
        task.before
            .take_if(|before| matches!(before, Before::Running(_)));
    }
    if !is_sealed {
        task.unverified = true;
        task.approval = None;
        task.before = None;
        task.evidence = None;
        task.judgements.clear();
    }
    task
}

/// The user approves what the files say, so the checks that will run come from them and not from `task.json`.
fn design_in_files(
    task: &Task,
    version: u32,
    section: impl Fn(ArtifactKind) -> Option<String>,
) -> Option<Design> {
    let is_optional = |kind| kind == ArtifactKind::RepositoryFacts && task.newest(kind).is_none();
    for &kind in ArtifactKind::ALL
        .iter()
        .filter(|&&kind| kind.is_design() && !is_optional(kind))
    {
        section(kind)?;
    }
    let (criteria, planned_files) =
        documents::parse_criteria(&section(ArtifactKind::AcceptanceCriteria)?).ok()?;
    let facts =
        documents::parse_facts(&section(ArtifactKind::RepositoryFacts).unwrap_or_default()).ok()?;
    let is_sound =
        design::criteria_faults(&criteria).ok()?.is_empty() && Globs::new(&planned_files).is_ok();
    let hash = design::hash(task, &criteria, &planned_files);
    is_sound.then_some(Design {
        version,
        hash,
        criteria,
        facts,
        planned_files,
    })
}
