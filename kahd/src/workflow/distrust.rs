//! What is left of a task whose seal fails: its artifacts and its history, and nothing that a gate rests on.

use kah_proto::{ArtifactKind, EventKind, Party, State};

use super::next_task::{Decision, NextTask};
use super::{Design, Facts, Stage, Task, design, documents};
use crate::globs::Globs;

/// For an active task. `section` gives the text of the newest artifact of a kind, if its file has the hash that the
/// task names.
pub fn distrust(
    mut task: Task,
    section: impl Fn(ArtifactKind) -> Option<String>,
    facts: &Facts,
) -> Decision {
    if task.design.is_some() {
        task.design = design_in_files(&task, section);
    }
    // An agent may have given itself a role, or a milder policy.
    task.policy = facts.policy.clone();
    task.cast = facts.policy.roles;
    task.implementation = None;
    task.ignore.clear();
    task.outputs.clear();
    task.before = None;
    task.reread_after = None;
    // A record's id becomes a part of a path.
    task.baseline.take_if(|id| !is_record_id(id));
    if !is_record_id(&task.record) {
        task.record.clear();
    }

    let to = match task.design {
        Some(_) => State::AwaitingApproval,
        None => State::DesignDraft,
    };
    let kind = EventKind::SealFailed { roles: task.cast };
    let mut next = NextTask::begin(task, Party::Harness, kind, facts);
    next.reset_rounds();
    next.note(
        "task.json was edited, or comes from another machine. Its approval and evidence do not count, the roles are \
         the project's again, and the history above is unproven.",
    );
    next.enter(to)
}

fn is_record_id(id: &str) -> bool {
    id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A task that is not among the active ones is finished, whatever its file has been made to say.
pub fn finished(mut task: Task, is_sealed: bool) -> Task {
    if task.state().is_active() {
        let mut states = task.events.iter().map(|event| event.to);
        let ending = states.rfind(|state| !state.is_active());
        task.stage = Stage::new(ending.unwrap_or(State::Cancelled), task.stage.data());
        task.paused = false;
    }
    if !is_sealed {
        task.before = None;
    }
    task.unverified = !is_sealed;
    task
}

/// The user approves what the files say, so the checks that will run come from them and not from `task.json`.
fn design_in_files(
    task: &Task,
    section: impl Fn(ArtifactKind) -> Option<String>,
) -> Option<Design> {
    for &kind in ArtifactKind::ALL {
        let is_left_out = kind == ArtifactKind::RepositoryFacts && task.newest(kind).is_none();
        if kind.is_design() && !is_left_out {
            section(kind)?;
        }
    }
    let criteria_text = section(ArtifactKind::AcceptanceCriteria)?;
    let (criteria, planned_files) = documents::parse_criteria(&criteria_text).ok()?;
    let facts_text = section(ArtifactKind::RepositoryFacts).unwrap_or_default();
    let facts = documents::parse_facts(&facts_text).ok()?;
    Globs::new(&planned_files).ok()?;
    if !design::criteria_faults(&criteria).ok()?.is_empty() {
        return None;
    }

    let sections = task.artifacts().filter(|found| found.kind.is_design());
    let versions = sections.map(|section| section.version);
    Some(Design {
        version: versions.fold(task.design_version(), u32::max),
        hash: design::hash(task, &criteria, &planned_files),
        criteria,
        facts,
        planned_files,
    })
}
