//! Who took a step. Only the events can tell, because a role can change hands.

use kah_proto::{ArtifactKind, ArtifactView, EventKind, EventView, Party, Role, State};

use super::title_of;

/// The role whose work `event` handed in or skipped.
fn role_of(event: &EventView) -> Option<Role> {
    match event.kind {
        EventKind::SubmitDesign => Some(Role::Designer),
        EventKind::SubmitDesignReview { .. } => Some(Role::Reviewer),
        EventKind::Skip if event.from == Some(State::AwaitingReview) => Some(Role::Reviewer),
        EventKind::ReportImplementation | EventKind::Skip => Some(Role::Implementer),
        EventKind::SubmitValidation { .. } => Some(Role::Validator),
        _ => None,
    }
}

/// Who last ended the stage of `role`. That is the user if the stage was skipped.
pub fn last_to_act_as(role: Role, events: &[EventView]) -> Option<Party> {
    let event = events.iter().rfind(|event| role_of(event) == Some(role))?;
    Some(event.actor)
}

/// An artifact's heading. That of a review or a report says who wrote it: "Design review by Gemini (reviewer)".
pub fn title_with_author(artifact: &ArtifactView, events: &[EventView]) -> String {
    let title = title_of(artifact.kind);
    let role = match artifact.kind {
        ArtifactKind::DesignReview => Role::Reviewer,
        ArtifactKind::ImplementationReport => Role::Implementer,
        ArtifactKind::ValidationReport => Role::Validator,
        _ => return title,
    };
    let mut events = events.iter();
    let written = events.find(|event| event.artifacts.contains(artifact));
    match written.and_then(|event| event.actor.agent()) {
        Some(agent) => format!("{title} by {} ({role})", agent.title()),
        None => title,
    }
}
