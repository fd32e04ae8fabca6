//! A task as others see it.

use kah_proto::{
    Agent, ArtifactView, Choice, EventView, EvidenceView, State, TaskDetail, TaskView,
};

use super::next_action::next_action;
use super::{Artifact, Role, Task, admit, evidence, flags};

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

/// `root` is the project's folder, which paths are relative to.
pub fn view(task: &Task, reader: Role, root: &str) -> TaskView {
    let time = |event: Option<&super::task::Event>| {
        event
            .map(|event| format!("{:.3}", event.time))
            .unwrap_or_default()
    };
    TaskView {
        id: task.id.clone(),
        title: task.title.clone(),
        kind: task.kind,
        slot: task.slot.clone(),
        state: task.state,
        paused: task.paused,
        design_version: task.design_version(),
        design_hash: task.design.as_ref().map(|design| design.hash.clone()),
        approved: task.is_approved(),
        unverified: task.unverified,
        waiting_on: task.turn().map(Role::party),
        next_action: next_action(task, reader, root),
        artifacts: task
            .current_artifacts()
            .map(|artifact| artifact.view(&task.id))
            .collect(),
        created_at: time(task.events.first()),
        updated_at: time(task.events.last()),
    }
}

pub fn detail(task: &Task, root: &str) -> TaskDetail {
    let events = task.events.iter().map(|event| EventView {
        time: format!("{:.3}", event.time),
        actor: event.actor,
        action: event.action.clone(),
        from: event.from,
        to: event.to,
        design_version: event.design_version,
        artifacts: event
            .artifacts
            .iter()
            .map(|artifact| artifact.view(&task.id))
            .collect(),
        model: event.model.clone(),
        note: event.note.clone(),
    });
    TaskDetail {
        task: view(task, Role::User, root),
        policy: task.policy.clone(),
        criteria: task.criteria().to_vec(),
        planned_files: task.planned_files().to_vec(),
        judgements: task.judgements.clone(),
        verdict_is_stale: task.verdict_is_stale,
        evidence: task.evidence.as_ref().map(|evidence| EvidenceView {
            caller: evidence.caller,
            tree_hash: evidence.tree_hash.clone(),
            counts: evidence.counts_for(task),
            changed: evidence.changed.clone(),
            hint: evidence::unsettled(task).map(|refusal| refusal.hint),
            run: evidence.run.clone(),
        }),
        tree_hash: task.tree_hash.clone(),
        choices: Choice::ALL
            .iter()
            .copied()
            .filter(|choice| {
                admit(
                    task,
                    Role::User,
                    &choice.action(String::new(), false, false),
                )
                .is_ok()
            })
            .collect(),
        can_check_before: evidence::can_check_before(task),
        is_checking_before: task.checking_before().is_some(),
        before: task.run_before().cloned(),
        flags: flags::flags(task),
        ignore: task.ignore_globs(),
        outputs: task.outputs.clone(),
        events: events.collect(),
    }
}

/// The message that tells an agent that its turn has come.
pub struct Handover {
    pub to: Agent,
    /// The same for as long as the agent owes the same turn, so that the message is issued once.
    pub key: String,
    pub time: jiff::Timestamp,
    pub text: String,
}

pub fn handover(task: &Task) -> Option<Handover> {
    let role = task.turn()?;
    let to = role.agent()?;
    // A run of the checks is news only to a validator, who may have asked the user for it.
    let is_news = |event: &super::task::Event| {
        let is_for_validator =
            event.actor == Role::User.party() && event.to == State::AwaitingValidation;
        event.action != "verify" || is_for_validator || event.from != Some(event.to)
    };
    let cause = task
        .events
        .iter()
        .rposition(|event| event.actor != role.party() && is_news(event))?;
    let event = &task.events[cause];
    let text = format!(
        "Task {} came to you in `{}` after `{}` by {}. Call `get_active_task` and follow `next_action`.",
        task.id, event.to, event.action, event.actor,
    );
    Some(Handover {
        to,
        key: format!("{}/{cause}", task.id),
        time: event.time,
        text,
    })
}

/// The message for an implementer whose turn the user has just ended.
pub fn call_off(task: &Task) -> Option<Handover> {
    let event = task.events.last().filter(|event| {
        event.actor == Role::User.party() && task.turn() != Some(Role::Implementer)
    })?;
    let text = format!(
        "Stop editing. The user ran `{}` on task {}, which is now in `{}`.",
        event.action, task.id, event.to
    );
    Some(Handover {
        to: Role::Implementer.agent()?,
        key: format!("{}/stop-{}", task.id, task.events.len()),
        time: event.time,
        text,
    })
}
