//! Whether an agent judges what it made itself.
//!
//! The present cast is not enough to tell, because a role can change hands after the work was done.

use kah_proto::{Agent, EventKind, OwnWork, Role, State};

use super::{Stage, Task};

/// For the review and for the validation: the one that counts now, or else the one to come.
pub fn own_work(task: &Task) -> Vec<OwnWork> {
    let mut found = Vec::new();
    if let Some(agent) = reviewer(task)
        && designers(task).contains(&agent)
    {
        let name = agent.title();
        found.push(OwnWork {
            role: Role::Reviewer,
            agent,
            text: format!("{name} reviews its own design, so the review is not a second opinion."),
        });
    }
    if let Some(agent) = validator(task)
        && implementers(task).contains(&agent)
    {
        let name = agent.title();
        found.push(OwnWork {
            role: Role::Validator,
            agent,
            text: format!(
                "{name} validates its own implementation, so the verdict is not a second opinion."
            ),
        });
    }
    found
}

fn is_designing(task: &Task) -> bool {
    matches!(task.stage, Stage::Discovery | Stage::DesignDraft)
}

/// All who wrote a version, because sections carry over.
fn designers(task: &Task) -> Vec<Agent> {
    let mut agents = Vec::new();
    for event in &task.events {
        if event.kind == EventKind::SubmitDesign {
            agents.extend(event.actor.agent());
        }
    }
    if is_designing(task) {
        agents.push(task.cast.designer);
    }
    agents
}

/// `None` if the present design has no review, and will get none.
fn reviewer(task: &Task) -> Option<Agent> {
    if is_designing(task) || task.stage == Stage::AwaitingReview {
        return Some(task.cast.reviewer);
    }
    let review = task.events.iter().rfind(|event| {
        let is_review = matches!(event.kind, EventKind::SubmitDesignReview { .. });
        is_review && event.design_version == task.design_version()
    });
    review?.actor.agent()
}

/// All who may have changed the tree, or will.
fn implementers(task: &Task) -> Vec<Agent> {
    let mut agents = Vec::new();
    let mut implementer = task.cast.implementer;
    // The tree's hash when the implementer took over, if that was in the present round.
    let mut taken_over_at = None;
    for event in &task.events {
        let was_implementing = event.from == Some(State::Implementing);
        if was_implementing && event.to != State::Implementing {
            agents.push(implementer);
            taken_over_at = None;
        }
        match &event.kind {
            EventKind::Create { roles } | EventKind::SealFailed { roles } => {
                implementer = roles.implementer;
            }
            EventKind::Assign {
                role: Role::Implementer,
                agent,
                work,
                ..
            } => {
                let did_nothing = work.as_ref().is_some_and(|work| {
                    work.changed.count == 0 || taken_over_at == Some(&work.tree_hash)
                });
                if was_implementing && !did_nothing {
                    agents.push(implementer);
                }
                implementer = *agent;
                taken_over_at = work.as_ref().map(|work| &work.tree_hash);
            }
            _ => {}
        }
    }
    if task.state().is_active() && !task.is_being_judged() {
        agents.push(task.cast.implementer);
    }
    agents
}

/// `None` if the task has ended without a verdict.
fn validator(task: &Task) -> Option<Agent> {
    if task.stage.findings().is_none() {
        return task.state().is_active().then_some(task.cast.validator);
    }
    let mut events = task.events.iter();
    let validation = events.rfind(|event| matches!(event.kind, EventKind::SubmitValidation { .. }));
    validation?.actor.agent()
}
