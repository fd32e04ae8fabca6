//! The parts of an assignment that others wrote: the brief, what the user has said since, and objections.

use kah_proto::text::{excerpt, quoted};
use kah_proto::{ArtifactKind, BRIDGE_DIR, EventKind, Party, Question, State, ValidationVerdict};

use super::reader::{Telling, key_of};
use crate::workflow::{Event, Task, task_folder};

/// Of the user's notes and reasons, the older ones are only in their files.
const NAMED_WORDS: usize = 30;
const REPEATED_QUESTION_BYTES: usize = 300;

/// A short brief, for a reader that lacks it.
pub fn brief(telling: &mut Telling) -> Option<String> {
    // A rewritten one stands among the user's words, so that it is plain which of those it holds over.
    let event = event_of_brief(telling.task).filter(|event| !is_new_brief(event))?;
    let key = key_of(event.artifacts.first()?);
    if telling.knew(&key) && !telling.reader.has_asked {
        return None;
    }
    let quotation = telling.quotation(event)?;
    telling.give(key);
    Some(format!("The brief:\n{quotation}"))
}

fn is_new_brief(event: &Event) -> bool {
    let section = ArtifactKind::Brief;
    event.kind == EventKind::Edit { section }
}

fn event_of_brief(task: &Task) -> Option<&Event> {
    let is_brief = |event: &&Event| {
        let mut artifacts = event.artifacts.iter();
        artifacts.any(|artifact| artifact.kind == ArtifactKind::Brief)
    };
    task.events.iter().rfind(is_brief)
}

/// Every note, answer and reason of the user's.
pub fn users_words(telling: &mut Telling) -> Option<String> {
    if has_just_begun(telling) {
        return unread_notes(telling);
    }
    let newest_brief = event_of_brief(telling.task);
    let is_wanted = |event: &Event| {
        let is_reason = matches!(
            event.kind,
            EventKind::RequestChanges { .. } | EventKind::Skip
        );
        event.kind.is_note() || is_reason || (is_new_brief(event) && Some(event) == newest_brief)
    };
    let list = list_of(telling, is_wanted)?;
    Some(format!(
        "What the user has said along the way, oldest first. It counts as part of the brief, also against the \
         design, and the later holds over the earlier.\n{list}"
    ))
}

/// Whether this is the result of the step with which the reader took up the assignment that it has just had.
fn has_just_begun(telling: &Telling) -> bool {
    let instructions = match telling.task.events.last().map(|event| &event.kind) {
        Some(EventKind::BeginDesign) => "design",
        Some(EventKind::StartImplementation) => "implement",
        _ => return false,
    };
    telling.knew(instructions) && !telling.reader.has_asked
}

/// For a reader in the middle of its work.
pub fn unread_notes(telling: &mut Telling) -> Option<String> {
    let task = telling.task;
    let known = telling.reader.known;
    let newest_brief = event_of_brief(task);
    let is_unread = |event: &Event| {
        let is_present_brief = is_new_brief(event) && Some(event) == newest_brief;
        let mut artifacts = event.artifacts.iter();
        (event.kind.is_note() || is_present_brief)
            && artifacts.any(|it| !known.contains(&key_of(it)))
    };
    let list = list_of(telling, is_unread)?;
    Some(format!(
        "The user has added to the brief of task {}. It holds from now on, also against the design.\n{list}",
        task.id
    ))
}

/// The newest are quoted first, in case that room runs out.
fn list_of(telling: &mut Telling, is_wanted: impl Fn(&Event) -> bool) -> Option<String> {
    let task = telling.task;
    let mut items = Vec::new();
    let mut has_more = false;
    for (index, event) in task.events.iter().enumerate().rev() {
        if !is_wanted(event) {
            continue;
        }
        if let Some(artifact) = event.artifacts.first() {
            telling.give(key_of(artifact));
        }
        if items.len() == NAMED_WORDS {
            has_more = true;
        } else {
            items.push(item(telling, label(task, index), event));
        }
    }
    if has_more {
        let folder = task_folder(&task.id);
        items.push(format!(
            "First read the earlier `note-*` and `design-change-request-*` in {BRIDGE_DIR}/{folder}/artifacts."
        ));
    }
    items.reverse();
    (!items.is_empty()).then(|| items.join("\n"))
}

fn label(task: &Task, index: usize) -> String {
    let event = &task.events[index];
    let version = event.design_version;
    match &event.kind {
        EventKind::Answer { in_window } => {
            let mut earlier = task.events[..index].iter().rev();
            let question = earlier.find_map(|earlier| match &earlier.kind {
                EventKind::AskUser(asked) => Some(as_repeated(asked, event)),
                _ => None,
            });
            let question = question.unwrap_or_default();
            let source = if *in_window {
                ", as the asker's window reported it"
            } else {
                ""
            };
            format!("Answer to {question:?}{source}")
        }
        EventKind::RequestChanges { implementation } if *implementation => {
            "The user objected to the implementation".into()
        }
        EventKind::RequestChanges { .. } => format!("The user objected to design v{version}"),
        EventKind::Skip if event.to == State::AwaitingApproval => "Skipped the review".into(),
        EventKind::Skip => "Skipped the implementation".into(),
        EventKind::Edit { .. } => {
            "The user has rewritten the brief, which holds over all that came before".into()
        }
        _ => format!("Note, in `{}`", event.from.unwrap_or(event.to)),
    }
}

/// An answer in the user's own words, such as "the first one", may refer to the options.
fn as_repeated(asked: &Question, answer: &Event) -> String {
    let mut text = excerpt(&asked.question, REPEATED_QUESTION_BYTES).into_owned();
    let mut options = asked.options.iter();
    if !options.any(|option| Some(option.trim()) == answer.note.as_deref()) {
        for line in asked.option_lines() {
            text += &format!(" {}", excerpt(&line, REPEATED_QUESTION_BYTES));
        }
    }
    text
}

/// The text after its label, or else where to read it.
fn item(telling: &mut Telling, label: String, event: &Event) -> String {
    if let Some(quotation) = telling.quotation(event) {
        return format!("{label}:\n{quotation}");
    }
    match event.artifacts.first() {
        Some(artifact) if telling.knew(&key_of(artifact)) => {
            format!(
                "{label}: you have had this; it is {}",
                artifact.path(&telling.task.id)
            )
        }
        Some(artifact) => format!("{label}: read {}", artifact.path(&telling.task.id)),
        None => {
            let start = excerpt(event.note.as_deref().unwrap_or_default(), 200);
            format!("{label}:\n{}", quoted(&start).trim_end())
        }
    }
}

/// The newest objection of an agent to the design, until an approval, and to the work, until a pass.
pub fn objections(telling: &mut Telling) -> Vec<String> {
    let task = telling.task;
    let is_validation = |event: &Event| matches!(event.kind, EventKind::SubmitValidation { .. });
    let is_approval = |event: &Event| matches!(event.kind, EventKind::Approve { .. });
    let is_to_design = |event: &&Event| {
        event.kind.is_objection() && event.actor != Party::User && !is_validation(event)
    };
    let newest_first = task.events.iter().rev();
    let mut since_approval = newest_first.take_while(|event| !is_approval(event));
    let to_design = since_approval.find(is_to_design);

    let verdict = ValidationVerdict::Fail;
    let validation = task.events.iter().rfind(|event| is_validation(event));
    let to_work = validation.filter(|event| event.kind == EventKind::SubmitValidation { verdict });

    let events = to_design.into_iter().chain(to_work);
    events
        .filter_map(|event| objection(telling, event))
        .collect()
}

fn objection(telling: &mut Telling, event: &Event) -> Option<String> {
    let task = telling.task;
    let artifact = event.artifacts.first()?;
    let path = artifact.path(&task.id);
    let what_to_do = match task.state() {
        State::DesignDraft | State::Approved | State::Implementing => "Answer every point",
        _ => "Check that every point has been answered",
    };
    let name = event.kind.name();
    let who = if event.actor == telling.reader.agent.into() {
        "You".into()
    } else {
        format!("`{}`", event.actor)
    };
    let label = format!("{who} objected (`{name}`). {what_to_do}");
    let key = key_of(artifact);
    let was_known = telling.knew(&key);
    telling.give(key);
    if was_known && !telling.reader.has_asked {
        return Some(format!("{label}. You have the text already; it is {path}."));
    }
    let mut text = item(telling, label, event);
    if artifact.kind == ArtifactKind::ValidationReport && !text.ends_with(&path) {
        text += &format!("\nThe findings on each criterion are in {path}.");
    }
    Some(text)
}
