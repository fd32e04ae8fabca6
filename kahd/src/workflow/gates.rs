//! Conditions that a step must meet, besides being its actor's in this stage. Each refusal names a way on.

use kah_proto::text::{count, is_model, some_of};
use kah_proto::{
    Action, ArtifactKind, Change, ChangeKind, Code, Party, Refusal, RequiredModel, Result, Role,
    Run, Seen, State,
};

use super::table::{Owner, admit, owner, where_it_stands};
use super::{Facts, Task, TreeFacts, design, evidence};

/// A review or a decision is about the design and the work that its author saw.
pub fn design_is_current(task: &Task, action: &Action, seen: &Seen) -> Result<()> {
    let Some(design) = &task.design else {
        return Ok(());
    };
    let version = design.version;
    let stale = |message: String, hint: &str| Err(Refusal::new(Code::StaleDesign, message, hint));

    if let Action::SubmitDesignReview(review) = action
        && task.state() == State::AwaitingReview
        && review.design_version != version
    {
        let reviewed = review.design_version;
        return stale(
            format!("The review is of version {reviewed}; the design is at version {version}."),
            "Call `get_active_task`, read the present design and review that.",
        );
    }
    if let Some(tree_hash) = &seen.tree_hash
        && *tree_hash != task.tree_hash
    {
        let now = where_it_stands(task);
        return stale(
            format!("The implementation has changed since it was shown. {now}"),
            "Look at the present one, then decide again.",
        );
    }
    if let Some(prefix) = &seen.hash
        && (prefix.is_empty() || !design.hash.starts_with(&prefix.to_ascii_lowercase()))
    {
        let hash = &design.hash;
        let now = where_it_stands(task);
        return stale(
            format!("The design is now version {version}, with hash {hash}. {now}"),
            "Read the present design, then decide again.",
        );
    }
    Ok(())
}

/// An answer is to the question that its author saw.
pub fn question_is_current(task: &Task, seen: &Seen) -> Result<()> {
    let open = task.open_question().map(|open| &open.question);
    if seen.question.is_some() && seen.question.as_ref() != open {
        return Err(Refusal::new(
            Code::WrongState,
            "That question has been answered, and another is open now.",
            "Read it with `kahctl task status`.",
        ));
    }
    Ok(())
}

/// No agent hands on work that it did without knowing what the user has added.
pub fn notes_were_given(action: &Action, facts: &Facts) -> Result<()> {
    let is_agents_step = matches!(owner(action), Owner::Role(_) | Owner::Worker);
    match &facts.unread_notes {
        Some(notes) if is_agents_step => Err(Refusal::new(
            Code::UnreadNote,
            notes,
            "The step was not taken. Repeat the call once you have taken this into account.",
        )),
        _ => Ok(()),
    }
}

/// The model that this step must come from, if any.
pub fn required_model<'a>(task: &'a Task, action: &Action) -> Option<RequiredModel<'a>> {
    match owner(action) {
        Owner::Role(role) => task.policy.model_of_role(role, &task.cast),
        Owner::User | Owner::Worker | Owner::Anyone => None,
    }
}

/// A step whose model is not known passes, and its event says so.
pub fn model_is_allowed(task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    match (owner(action), &facts.model) {
        (Owner::Role(role), Some(reported)) => model_may_act(task, role, reported),
        _ => Ok(()),
    }
}

pub fn model_may_act(task: &Task, role: Role, reported: &str) -> Result<()> {
    let Some(required) = task.policy.model_of_role(role, &task.cast) else {
        return Ok(());
    };
    let RequiredModel { name, key } = required;
    if is_model(reported, name) {
        return Ok(());
    }
    Err(Refusal::new(
        Code::WrongModel,
        format!("This task's {role} must be {name}, and this session runs {reported}."),
        format!(
            "Stop, and ask the user to switch this session with `/model {name}`. To allow another model, the user \
             edits `{key}_model` in workflow.json, then runs `kahctl task pause` and `kahctl task resume`."
        ),
    ))
}

/// No step builds on a section that was changed outside the workflow, unless the step replaces that section.
pub fn design_is_intact(
    task: &Task,
    actor: Party,
    action: &Action,
    edited: &[ArtifactKind],
) -> Result<()> {
    let builds_on_design = match action {
        Action::Approve { .. }
        | Action::Complete { .. }
        | Action::Skip { .. }
        | Action::Verify { .. } => true,
        Action::RequestChanges { implementation, .. } => *implementation,
        Action::AskUser(_) => false,
        // The user's other steps are the ways out.
        _ => actor != Party::User,
    };
    let replaced = match action {
        Action::SubmitDesign(draft) => design::sections_in(draft),
        _ => Vec::new(),
    };
    let mut sections: Vec<_> = task.design_artifacts().collect();
    sections.retain(|section| edited.contains(&section.kind) && !replaced.contains(&section.kind));
    if sections.is_empty() || !builds_on_design {
        return Ok(());
    }

    let adopt = format!("`kahctl task edit {}`", sections[0].kind);
    let hint = if actor == Party::User {
        format!("Put the text back, or adopt it as a new design version with {adopt}.")
    } else if matches!(action, Action::SubmitDesign(_)) {
        "Submit the design again with those sections included.".into()
    } else {
        format!(
            "If you edited it, put it back exactly. Otherwise stop: the user can adopt it with {adopt}."
        )
    };
    let paths = some_of(sections.iter().map(|section| section.path(&task.id)), 7);
    let message = format!("Edited or removed since it was submitted: {paths}.");
    Err(Refusal::new(Code::ArtifactChanged, message, hint))
}

/// Only the process that began the run before the work may end it.
pub fn run_is_the_callers(task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    if matches!(action, Action::CheckBefore(_)) && task.checking_before() != facts.process {
        return Err(Refusal::new(
            Code::WrongState,
            "The design was approved again while these checks ran.",
            "Run `kahctl task status` to see where it stands.",
        ));
    }
    Ok(())
}

/// A verdict is about the work that its author read.
pub fn validator_has_read_it(task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    let must_have_read = task.reread_after.unwrap_or(0);
    if matches!(action, Action::SubmitValidation(_)) && facts.validator_has_read < must_have_read {
        return Err(Refusal::new(
            Code::StaleDesign,
            "The implementation has changed since you were shown it, so this verdict is on another tree.",
            "Call `get_active_task`, read the present diff and validate that.",
        ));
    }
    Ok(())
}

pub fn tree_is_unchanged(
    task: &Task,
    actor: Party,
    action: &Action,
    tree: &TreeFacts,
) -> Result<()> {
    if tree.changes.is_empty() {
        return Ok(());
    }
    let mut message = format!(
        "`{}` is a read-only stage, and the working tree has {}: {}.",
        task.state(),
        count(tree.changes.len(), "changed path"),
        some_of(tree.changed_paths(), 5),
    );
    if let Some(slot) = &tree.implementing_slot {
        message += &format!(
            " Slot `{slot}` is implementing in this same tree, so the changes may be its work."
        );
    }
    let mut hint = way_on_from_changes(task, actor, action, tree).to_owned();
    // Accepting files that the checks keep changing only leads to the next run that does not count.
    if let Some(evidence) = task.evidence()
        && tree
            .changed_paths()
            .any(|path| evidence.changed.contains(path))
        && let Some(unsettled) = evidence::unsettled(task)
    {
        hint += &format!(" {} {}", unsettled.message, unsettled.hint);
    }
    Err(Refusal::new(Code::TreeChanged, message, hint).with_paths(tree.changes.clone()))
}

fn way_on_from_changes(
    task: &Task,
    actor: Party,
    action: &Action,
    tree: &TreeFacts,
) -> &'static str {
    // No restore brings back a rule outside the tree, or the state of Git's index.
    let is_by_rule = |change: &Change| {
        matches!(
            change.change,
            ChangeKind::Ignored | ChangeKind::NoLongerIgnored
        )
    };
    let can_only_accept = tree.implementing_slot.is_some()
        || tree.git_activity.is_some()
        || tree.changes.iter().all(is_by_rule);

    if actor != Party::User {
        "Undo only the edits that you made yourself, then repeat the call. Any other change may be the user's own: \
         leave it alone and stop. The user can go on with `kahctl task accept-changes` or `kahctl task restore`."
    } else if task.paused {
        "See the changes and accept them with `kahctl task resume`."
    } else if can_only_accept {
        "Keep the changes with `kahctl task accept-changes`."
    } else if matches!(action, Action::Approve { .. }) {
        "Keep the changes with `kahctl task approve --accept-changes`, or undo them with `kahctl task restore`."
    } else {
        "Keep the changes with `kahctl task accept-changes`, or undo them with `kahctl task restore`."
    }
}

/// Stands for the step that will store a run which has not begun yet.
fn future_run() -> Action {
    Action::Verify {
        tree_hash: String::new(),
        run: Run::default(),
    }
}

/// Refuses to begin a run of the checks whose results would be refused.
pub fn may_begin_run(task: &Task, actor: Party, edited: &[ArtifactKind]) -> Result<()> {
    admit(task, actor, &future_run())?;
    design_is_intact(task, actor, &future_run(), edited)
}

/// In a read-only stage, what a run of the checks tests must be what was recorded.
pub fn tree_may_be_checked(task: &Task, actor: Party, tree: &TreeFacts) -> Result<()> {
    tree_is_unchanged(task, actor, &future_run(), tree)
}
