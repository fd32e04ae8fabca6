//! Making a whole draft from what a designer sends, so that no text must be sent twice.
//!
//! What a call leaves out comes from the draft that was kept at the last refusal, and then from the present design.

use kah_proto::limits::EDITS;
use kah_proto::text::excerpt;
use kah_proto::{
    Agent, ArtifactKind, Code, Criterion, Draft, EventKind, Refusal, Result, SectionEdit,
};

use super::{Artifact, Event, Task};

/// How much of an edit's `old` a refusal quotes.
const QUOTED_BYTES: usize = 60;

/// The free-text sections, each with its name as an argument of `submit_design`.
pub const PROSE: [(ArtifactKind, &str); 5] = [
    (ArtifactKind::Requirements, "requirements"),
    (ArtifactKind::Architecture, "architecture"),
    (ArtifactKind::ImplementationPlan, "implementation_plan"),
    (ArtifactKind::TestPlan, "test_plan"),
    (ArtifactKind::Risks, "risks"),
];

/// A refused design. It is its author's alone, and holds until the task leaves its state.
#[derive(Clone, Debug)]
pub struct KeptDraft {
    pub author: Agent,
    /// The number of the event that brought the task to its state.
    pub since: usize,
    /// Its edits are not applied yet, so that a repeated call does not apply one twice.
    pub draft: Draft,
}

/// What one call of `submit_design` comes to.
pub struct Submission {
    /// It has no edits left, and its criteria are whole. What could not be resolved is among its `faults`.
    pub draft: Draft,
    /// For the case that the draft is refused.
    pub to_keep: KeptDraft,
}

/// `kept` is an error if it cannot be read. `read` gives a section's text only if that is intact.
pub fn submission(
    task: &Task,
    author: Agent,
    given: Draft,
    kept: Result<Option<KeptDraft>>,
    read: impl Fn(&Artifact) -> Option<String>,
) -> Submission {
    let since = entered_state_at(task);
    let mut faults = given.faults.clone();
    let earlier = match kept {
        Ok(Some(kept)) if kept.author == author && kept.since == since => kept.draft,
        Ok(_) => Draft::default(),
        Err(_) => {
            let fault = "what was kept of your earlier calls is damaged, so give that again";
            faults.push(fault.into());
            Draft::default()
        }
    };

    let mut to_keep = on_top_of(earlier.clone(), without_blanks(given.clone()));
    let mut draft = on_top_of(earlier, given);
    for edit in std::mem::take(&mut draft.edits).unwrap_or_default() {
        if let Err(cause) = apply(&edit, &mut draft, task, &read) {
            let old = excerpt(&edit.old, QUOTED_BYTES);
            faults.push(format!("the edit of {old:?} is dropped: {cause}"));
            if let Some(edits) = &mut to_keep.edits
                && let Some(place) = edits.iter().rposition(|kept| *kept == edit)
            {
                edits.remove(place);
            }
        }
    }
    carry_over(&mut draft, task.criteria());
    draft.faults = faults;
    Submission {
        draft,
        to_keep: KeptDraft {
            author,
            since,
            draft: to_keep,
        },
    }
}

/// Refuses more edits than one call may have.
pub fn check_number_of_edits(draft: &Draft) -> Result<()> {
    if draft.edits.as_ref().map_or(0, Vec::len) <= EDITS {
        return Ok(());
    }
    Err(Refusal::new(
        Code::TooLarge,
        format!("`edits` is over the limit of {EDITS} edits."),
        "Give the sections that change most as a whole.",
    ))
}

/// What to add to the hint of such a refusal once the design is kept. `None` if it is not one that keeps the design.
pub fn hint_for_kept_draft(refusal: &Refusal) -> Option<&'static str> {
    match refusal.code {
        Code::InvalidInput => Some(
            "The design is kept, so give `submit_design` only the arguments that were wrong; `edits` can fix a kept \
             section. A list replaces the kept list: give each criterion that stays as only its `id`.",
        ),
        Code::TreeChanged | Code::UnreadNote => Some(
            "The design is kept, so the next `submit_design` needs no arguments, or only what you want to change.",
        ),
        _ => None,
    }
}

/// A new brief counts too, because what was kept is a design for the old one.
fn entered_state_at(task: &Task) -> usize {
    let begins_anew = |event: &Event| {
        event.from != Some(event.to) || matches!(event.kind, EventKind::Edit { .. })
    };
    let index = task.events.iter().rposition(begins_anew);
    index.map_or(0, |index| index + 1)
}

/// The texts of `draft`, in the order of [`PROSE`].
fn prose_of(draft: &mut Draft) -> [&mut Option<String>; 5] {
    [
        &mut draft.requirements,
        &mut draft.architecture,
        &mut draft.implementation_plan,
        &mut draft.test_plan,
        &mut draft.risks,
    ]
}

/// The place in [`PROSE`] of the section that `edit` names. Files have the names with hyphens, so those do too.
fn section_of(edit: &SectionEdit) -> Option<usize> {
    let name = edit.section.replace('-', "_");
    PROSE.iter().position(|(_, field)| *field == name)
}

/// An empty argument is a fault, and must not wipe out the text that is kept.
fn without_blanks(mut draft: Draft) -> Draft {
    for text in prose_of(&mut draft) {
        text.take_if(|text| text.trim().is_empty());
    }
    draft.acceptance_criteria.take_if(|list| list.is_empty());
    draft
}

fn on_top_of(mut earlier: Draft, mut given: Draft) -> Draft {
    let mut edits = earlier.edits.take().unwrap_or_default();
    let sections = prose_of(&mut given).into_iter().zip(prose_of(&mut earlier));
    for (section, (text, earlier_text)) in sections.enumerate() {
        match text {
            Some(_) => edits.retain(|edit| section_of(edit) != Some(section)),
            None => *text = earlier_text.take(),
        }
    }
    let new_edits = given.edits.take().unwrap_or_default();
    for new in &new_edits {
        // Two edits that each add to the same words can both be meant.
        let is_replaced = |kept: &SectionEdit| {
            let is_of_same_words = section_of(kept) == section_of(new) && kept.old == new.old;
            is_of_same_words && (kept.new == new.new || !kept.new.contains(&kept.old))
        };
        edits.retain(|kept| !is_replaced(kept));
    }
    edits.extend(new_edits);

    let earlier_criteria = earlier.acceptance_criteria.as_deref();
    carry_over(&mut given, earlier_criteria.unwrap_or_default());
    Draft {
        acceptance_criteria: given.acceptance_criteria.or(earlier.acceptance_criteria),
        repository_facts: given.repository_facts.or(earlier.repository_facts),
        planned_files: given.planned_files.or(earlier.planned_files),
        edits: Some(edits),
        faults: Vec::new(),
        ..given
    }
}

/// Fills in what a criterion leaves out, where `known` has its id. A check is dropped only by an empty one, because
/// a model that rewords a criterion expects its check to stay.
fn carry_over(draft: &mut Draft, known: &[Criterion]) {
    // A longer list is refused in any case, and searching it for each id would take long.
    let known = &known[..known.len().min(kah_proto::limits::CRITERIA)];
    for criterion in draft.acceptance_criteria.iter_mut().flatten() {
        let has_same_id = |other: &&Criterion| other.id.trim() == criterion.id.trim();
        let Some(whole) = known.iter().find(has_same_id) else {
            continue;
        };
        if is_only_an_id(criterion) {
            *criterion = whole.clone();
        } else if criterion.text.trim().is_empty() {
            criterion.text = whole.text.clone();
        }
        if criterion.check.is_none() {
            criterion.check = whole.check.clone();
            criterion.guard |= whole.guard;
        }
    }
}

/// Some models fill in every argument, so an empty one counts as none.
pub fn is_only_an_id(criterion: &Criterion) -> bool {
    let check = criterion.check.as_deref().unwrap_or_default();
    criterion.text.trim().is_empty() && check.trim().is_empty() && !criterion.guard
}

/// Fails with the cause, and then leaves `draft` as it was.
fn apply(
    edit: &SectionEdit,
    draft: &mut Draft,
    task: &Task,
    read: impl Fn(&Artifact) -> Option<String>,
) -> Result<(), String> {
    let Some(section) = section_of(edit) else {
        let names = PROSE.map(|(_, field)| field).join(", ");
        return Err(format!("its `section` must be one of {names}"));
    };
    let (kind, field) = PROSE[section];
    let texts = prose_of(draft);
    let submitted = || {
        task.design.as_ref()?;
        read(task.newest(kind)?)
    };
    let Some(text) = texts[section].clone().or_else(submitted) else {
        return Err(format!("`{field}` has no text yet"));
    };
    if edit.old.is_empty() {
        return Err("its `old` is empty".into());
    }
    let Some(first) = text.find(&edit.old) else {
        return Err(format!("`{field}` does not have that exact text"));
    };
    if text.rfind(&edit.old) != Some(first) {
        return Err(format!(
            "`{field}` has that text more than once; put more of what surrounds it in `old`"
        ));
    }
    *texts[section] = Some(text.replacen(&edit.old, &edit.new, 1));
    Ok(())
}
