//! The parts of an assignment that say what has happened so far.

use kah_proto::text::{count, quoted};
use kah_proto::{ArtifactKind, EventKind, Party, Role, State};

use super::work;
use crate::workflow::task::role_in;
use crate::workflow::{Event, Task};

const NAMED_FILES: usize = 20;

/// An agent that takes a role over also reads the last report, which it did not write.
pub fn reading_list(task: &Task, is_takeover: bool) -> String {
    let is_validating = task.state() == State::AwaitingValidation;
    let mut lines = Vec::new();
    for artifact in task.current_artifacts() {
        let is_wanted = match artifact.kind {
            ArtifactKind::Brief | ArtifactKind::DesignReview => true,
            ArtifactKind::ImplementationReport => is_validating || is_takeover,
            ArtifactKind::Verification => is_validating,
            kind => kind.is_design(),
        };
        if !is_wanted {
            continue;
        }
        let mut line = format!("- {}", artifact.path(&task.id));
        let is_of_this_version = artifact.version == task.design_version();
        if artifact.kind.is_design() && is_of_this_version && artifact.version > 1 {
            line += " (changed in this version)";
        }
        lines.push(line);
    }
    lines.join("\n")
}

/// The newest objection, unless an approval has settled it since.
pub fn objection(task: &Task) -> Option<String> {
    let is_approval = |event: &Event| matches!(event.kind, EventKind::Approve { .. });
    let newest_first = task.events.iter().rev();
    let mut since_approval = newest_first.take_while(|event| !is_approval(event));
    let event = since_approval.find(|event| event.kind.is_objection())?;

    let who = match event.actor {
        Party::User => "The user".into(),
        other => format!("`{other}`"),
    };
    let what_to_do = match task.state() {
        State::DesignDraft | State::Implementing => "Answer every point.",
        _ => "Check that every point has been answered.",
    };
    Some(format!(
        "{who} objected (`{}`). {what_to_do} The whole text is in {}. It begins:\n{}",
        event.kind.name(),
        event.artifacts.first()?.path(&task.id),
        quoted(event.note.as_deref()?).trim_end(),
    ))
}

/// For an agent that was given `role` after another had begun in it, until it has ended a turn of its own.
pub fn takeover(task: &Task, role: Role) -> Option<String> {
    let assigns_the_role = |event: &Event| match event.kind {
        EventKind::Assign { role: assigned, .. } => assigned == role,
        _ => false,
    };
    let index = task.events.iter().rposition(assigns_the_role)?;
    let (earlier, since) = task.events.split_at(index);
    let is_step_in_role = |event: &Event| match role {
        Role::Implementer => event.to == State::Implementing,
        _ => event.actor != Party::User && event.from.and_then(role_in) == Some(role),
    };
    let had_begun = earlier.iter().any(is_step_in_role);
    let ends_a_turn = |event: &Event| {
        let was_its_turn = event.from.and_then(role_in) == Some(role);
        was_its_turn && role_in(event.to) != Some(role) && event.actor != Party::User
    };
    if !had_begun || since.iter().any(ends_a_turn) {
        return None;
    }
    let EventKind::Assign { previous, work, .. } = &since[0].kind else {
        return None;
    };

    let mut text = format!(
        "The user gave you this role in place of {}. You have not seen its conversation; all that has been \
         submitted is in the files below.",
        previous.title()
    );
    if role != Role::Implementer {
        return Some(text);
    }
    let so_far = match work.as_ref().map(|work| &work.changed) {
        Some(files) if files.count == 0 => return Some(text + " It had changed no file yet."),
        Some(files) => format!(
            "By then {} had changed: {}.",
            count(files.count, "file"),
            files.in_words(NAMED_FILES)
        ),
        None => work::changed_files(task),
    };
    text += &format!(
        " {so_far} That work is in the tree, and may stop in the middle of an edit. Read it, check it against the \
         design, and go on from there. Your report covers all of it."
    );
    Some(text)
}
