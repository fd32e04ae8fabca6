//! A task as others see it.

use kah_proto::{
    ArtifactView, EventView, EvidenceView, Party, Situation, State, TaskDetail, TaskView,
    naming_task,
};

use super::not_passed::not_passed;
use super::own_work::own_work;
use super::{Artifact, Event, FilesSeen, Findings, Task, Turn, evidence, flags};

impl Artifact {
    pub fn view(&self, task: &str) -> ArtifactView {
        ArtifactView {
            kind: self.kind,
            version: self.version,
            path: self.path(task),
            sha256: self.sha256.clone(),
        }
    }
}

pub fn user_view(task: &Task, situation: Situation) -> TaskView {
    let mut view = view(task, situation.text.clone());
    view.situation = Some(Box::new(situation));
    view
}

pub fn view(task: &Task, next_action: String) -> TaskView {
    let waiting_on_role = match task.turn() {
        Some(Turn::Agent(_, role)) => Some(role),
        _ => None,
    };
    let artifacts = task.current_artifacts();
    TaskView {
        id: task.id.clone(),
        title: task.title.clone(),
        kind: task.kind,
        slot: task.slot.clone(),
        state: task.state(),
        paused: task.paused,
        design_version: task.design_version(),
        design_hash: task.design_hash().map(String::from),
        approved: task.stage.work().is_some(),
        unverified: task.unverified,
        roles: task.cast,
        own_work: own_work(task),
        not_passed: not_passed(task),
        waiting_on: task.turn().map(Turn::party),
        waiting_on_role,
        next_action,
        situation: None,
        artifacts: artifacts.map(|found| found.view(&task.id)).collect(),
        created_at: task.events.first().map(time_of).unwrap_or_default(),
        updated_at: task.events.last().map(time_of).unwrap_or_default(),
    }
}

pub fn detail(task: &Task, situation: Situation, look: &FilesSeen) -> TaskDetail {
    let events = task.events.iter();
    let mut detail = TaskDetail {
        task: user_view(task, situation),
        policy: task.policy.clone(),
        criteria: task.criteria().to_vec(),
        planned_files: task.planned_files().to_vec(),
        judgements: task.stage.judgements().to_vec(),
        verdict_is_stale: task.stage.findings() == Some(&Findings::Stale),
        evidence: evidence_view(task),
        tree_hash: task.tree_hash.clone(),
        can_check_before: evidence::can_check_before(task),
        is_checking_before: task.checking_before().is_some(),
        before: task.before.clone(),
        flags: flags::flags(task),
        ignore: task.ignore_globs(),
        outputs: task.outputs.clone(),
        events: events.map(|event| event_view(event, &task.id)).collect(),
    };
    if task.state() == State::Implementing || !look.tree_is_as_recorded() {
        mark_as_stale(&mut detail);
    }
    detail
}

/// The verdict and the run are about a tree that is gone.
fn mark_as_stale(detail: &mut TaskDetail) {
    if !detail.judgements.is_empty() {
        detail.verdict_is_stale = true;
        detail.judgements.clear();
    }
    if let Some(evidence) = &mut detail.evidence {
        evidence.counts = false;
    }
}

fn evidence_view(task: &Task) -> Option<EvidenceView> {
    let evidence = task.evidence()?;
    Some(EvidenceView {
        caller: evidence.caller,
        tree_hash: evidence.tree_hash.clone(),
        counts: task.evidence_that_counts().is_some(),
        changed: evidence.changed.clone(),
        hint: evidence::unsettled(task)
            .map(|refusal| naming_task(&refusal.hint, &task.id, Party::Harness)),
        run: evidence.run.clone(),
    })
}

fn event_view(event: &Event, task: &str) -> EventView {
    let artifacts = event.artifacts.iter();
    EventView {
        time: time_of(event),
        actor: event.actor,
        kind: event.kind.clone(),
        from: event.from,
        to: event.to,
        design_version: event.design_version,
        artifacts: artifacts.map(|artifact| artifact.view(task)).collect(),
        model: event.model.clone(),
        note: event.note.clone(),
    }
}

fn time_of(event: &Event) -> String {
    format!("{:.3}", event.time)
}
