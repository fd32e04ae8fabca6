//! Conditions that an admitted step must also meet. Each refusal names a way on.

use kah_proto::text::{count, some_of};
use kah_proto::{Action, Code, Refusal, Result, State};

use super::table::situation;
use super::{Facts, Role, Task, TreeFacts, design};

/// A review or a decision is about the design that its author saw.
pub fn design_is_current(task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    let Some(design) = &task.design else { return Ok(()) };
    if let Action::SubmitReview(review) = action
        && task.state == State::AwaitingReview
        && review.design_version != design.version
    {
        return Err(Refusal::new(
            Code::StaleDesign,
            format!("The review is of version {}; the design is at version {}.", review.design_version, design.version),
            "Call `get_active_task`, read the present design and review that.",
        ));
    }
    match &facts.seen.hash {
        Some(seen) if seen.is_empty() || !design.hash.starts_with(&seen.to_ascii_lowercase()) => Err(Refusal::new(
            Code::StaleDesign,
            format!("The design is now version {}, with hash {}. {}", design.version, design.hash, situation(task)),
            "Read the present design, then decide again.",
        )),
        _ => Ok(()),
    }
}

/// No step builds on a section that was changed outside the workflow, unless the step replaces that section.
pub fn design_is_intact(task: &Task, role: Role, action: &Action, facts: &Facts) -> Result<()> {
    let replaced = match action {
        Action::SubmitDesign(draft) => design::sections_in(draft),
        Action::Approve { .. } | Action::Complete { .. } | Action::Skip { .. } => Vec::new(),
        Action::RequestChanges { implementation: true, .. } => Vec::new(),
        // The user's other steps are the ways out.
        _ if role == Role::User => return Ok(()),
        _ => Vec::new(),
    };
    let edited: Vec<_> =
        task.design_artifacts().filter(|a| facts.edited.contains(&a.kind) && !replaced.contains(&a.kind)).collect();
    let Some(first) = edited.first() else { return Ok(()) };
    let adopt = format!("`kahctl task edit {}`", first.kind);
    let hint = match (role, action) {
        (Role::User, _) => format!("Put the text back, or adopt it as a new design version with {adopt}."),
        (_, Action::SubmitDesign(_)) => "Submit the design again with those sections included.".into(),
        _ => format!("If you edited it, put it back exactly. Otherwise stop: the user can adopt it with {adopt}."),
    };
    let paths = some_of(edited.iter().map(|artifact| artifact.path(&task.id)), 7);
    Err(Refusal::new(Code::ArtifactChanged, format!("Edited or removed since it was submitted: {paths}."), hint))
}

pub fn tree_is_unchanged(task: &Task, role: Role, action: &Action, tree: &TreeFacts) -> Result<()> {
    if tree.changes.is_empty() {
        return Ok(());
    }
    let mut message = format!(
        "`{}` is a read-only stage, and the working tree has {}: {}.",
        task.state,
        count(tree.changes.len(), "changed path"),
        some_of(tree.changes.iter().map(|change| &change.path), 5),
    );
    if let Some(slot) = &tree.implementing_slot {
        message += &format!(" Slot `{slot}` is implementing in this same tree, so the changes may be its work.");
    }
    let hint = match (role, action) {
        (Role::User, Action::Approve { .. }) => {
            "Keep the changes with `kahctl task approve --accept-changes`, or undo them with `kahctl task restore`."
        }
        (Role::User, _) => {
            "Keep the changes with `kahctl task accept-changes`, or undo them with `kahctl task restore`."
        }
        _ => {
            "Undo only the edits that you made yourself, then repeat the call. Any other change may be the user's own: \
             leave it alone and stop. The user can go on with `kahctl task accept-changes` or `kahctl task restore`."
        }
    };
    Err(Refusal::new(Code::TreeChanged, message, hint).with_paths(tree.changes.clone()))
}
