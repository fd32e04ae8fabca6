//! Conditions that an admitted step must also meet. Each refusal names a way on.

use kah_proto::text::{count, is_model, some_of};
use kah_proto::{Action, Change, ChangeKind, Code, Refusal, Result, Run, State};

use super::table::situation;
use super::{Facts, Role, Task, TreeFacts, admit, design, evidence};

/// A review or a decision is about the design that its author saw.
pub fn design_is_current(task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    let Some(design) = &task.design else {
        return Ok(());
    };
    if let Action::SubmitReview(review) = action
        && task.state == State::AwaitingReview
        && review.design_version != design.version
    {
        return Err(Refusal::new(
            Code::StaleDesign,
            format!(
                "The review is of version {}; the design is at version {}.",
                review.design_version, design.version
            ),
            "Call `get_active_task`, read the present design and review that.",
        ));
    }
    if facts
        .seen
        .tree_hash
        .as_ref()
        .is_some_and(|seen| *seen != task.tree_hash)
    {
        let message = format!(
            "The implementation has changed since it was shown. {}",
            situation(task)
        );
        return Err(Refusal::new(
            Code::StaleDesign,
            message,
            "Look at the present one, then decide again.",
        ));
    }
    match &facts.seen.hash {
        Some(seen) if seen.is_empty() || !design.hash.starts_with(&seen.to_ascii_lowercase()) => {
            Err(Refusal::new(
                Code::StaleDesign,
                format!(
                    "The design is now version {}, with hash {}. {}",
                    design.version,
                    design.hash,
                    situation(task)
                ),
                "Read the present design, then decide again.",
            ))
        }
        _ => Ok(()),
    }
}

/// Only the client that began the run before the work may end it.
pub fn run_is_the_callers(task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    if matches!(action, Action::CheckBefore(_)) && task.checking_before() != facts.process {
        let message = "The design was approved again while these checks ran.";
        return Err(Refusal::new(
            Code::WrongState,
            message,
            "Run `kahctl task status` to see where it stands.",
        ));
    }
    Ok(())
}

/// A verdict is about the work that its author read.
pub fn validator_has_read_it(task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    let has_missed_a_change = task
        .reread_after
        .is_some_and(|event| facts.validator_has_read < event);
    if matches!(action, Action::SubmitValidation(_)) && has_missed_a_change {
        return Err(Refusal::new(
            Code::StaleDesign,
            "The implementation has changed since you were shown it, so this verdict is on another tree.",
            "Call `get_active_task`, read the present diff and validate that.",
        ));
    }
    Ok(())
}

/// No step builds on a section that was changed outside the workflow, unless the step replaces that section.
pub fn design_is_intact(task: &Task, role: Role, action: &Action, facts: &Facts) -> Result<()> {
    let replaced = match action {
        Action::SubmitDesign(draft) => design::sections_in(draft),
        Action::Approve { .. }
        | Action::Complete { .. }
        | Action::Skip { .. }
        | Action::Verify { .. } => Vec::new(),
        Action::RequestChanges {
            implementation: true,
            ..
        } => Vec::new(),
        // The user's other steps are the ways out.
        _ if role == Role::User => return Ok(()),
        _ => Vec::new(),
    };
    let edited: Vec<_> = task
        .design_artifacts()
        .filter(|a| facts.edited.contains(&a.kind) && !replaced.contains(&a.kind))
        .collect();
    let Some(first) = edited.first() else {
        return Ok(());
    };
    let adopt = format!("`kahctl task edit {}`", first.kind);
    let hint = match (role, action) {
        (Role::User, _) => {
            format!("Put the text back, or adopt it as a new design version with {adopt}.")
        }
        (_, Action::SubmitDesign(_)) => {
            "Submit the design again with those sections included.".into()
        }
        _ => format!(
            "If you edited it, put it back exactly. Otherwise stop: the user can adopt it with {adopt}."
        ),
    };
    let paths = some_of(edited.iter().map(|artifact| artifact.path(&task.id)), 7);
    Err(Refusal::new(
        Code::ArtifactChanged,
        format!("Edited or removed since it was submitted: {paths}."),
        hint,
    ))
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
        message += &format!(
            " Slot `{slot}` is implementing in this same tree, so the changes may be its work."
        );
    }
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
    let hint = match (role, action) {
        (Role::User, _) if task.paused => {
            "See the changes and take them up with `kahctl task resume`."
        }
        (Role::User, _) if can_only_accept => "Keep the changes with `kahctl task accept-changes`.",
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
    // Accepting such files only leads to the next run that does not count.
    let kept_changing = |path: &String| {
        task.evidence
            .iter()
            .any(|evidence| evidence.changed.contains(path))
    };
    let hint = match evidence::unsettled(task) {
        Some(run)
            if tree
                .changes
                .iter()
                .any(|change| kept_changing(&change.path)) =>
        {
            format!("{hint} {run} {}", run.hint)
        }
        _ => hint.into(),
    };
    Err(Refusal::new(Code::TreeChanged, message, hint).with_paths(tree.changes.clone()))
}

/// Before a run of the checks. In a read-only stage, what it would test must be what was recorded.
pub fn admit_verify(task: &Task, role: Role, facts: &Facts) -> Result<()> {
    let action = Action::Verify {
        tree_hash: String::new(),
        run: Run::default(),
    };
    admit(task, role, &action)?;
    design_is_intact(task, role, &action, facts)?;
    tree_is_unchanged(task, role, &action, &facts.tree)
}

pub fn restore_is_safe(paths: &[String], has_moved_on: bool, tree: &TreeFacts) -> Result<()> {
    if let Some(slot) = &tree.implementing_slot {
        return Err(Refusal::new(
            Code::WrongState,
            format!(
                "Slot `{slot}` is implementing in this same tree, and a restore would undo its work."
            ),
            "Keep the changes with `kahctl task accept-changes`. A worktree for each slot avoids this: `kahctl up --worktree`.",
        ));
    }
    let undoes_everything = paths.is_empty() && !tree.changes.is_empty();
    let (message, hint) = if let Some(activity) =
        tree.git_activity.as_ref().filter(|_| undoes_everything)
    {
        (
            format!("{activity}, so restoring everything would undo what Git has brought in."),
            "Keep the changes with `kahctl task accept-changes`, or name what to undo: `kahctl task restore -- PATH…`.",
        )
    } else if has_moved_on {
        (
            "The tree has changed again since the paths were shown.".into(),
            "Run `kahctl task restore` again.",
        )
    } else {
        return Ok(());
    };
    Err(Refusal::new(Code::TreeChanged, message, hint).with_paths(tree.changes.clone()))
}

/// The model that this step must come from, if any.
pub fn wanted_model<'a>(task: &'a Task, role: Role, action: &Action) -> Option<&'a str> {
    task.policy
        .designer_model
        .as_deref()
        .filter(|_| role == Role::Designer && !matches!(action, Action::Verify { .. }))
}

pub fn model_is_the_designers(
    task: &Task,
    role: Role,
    action: &Action,
    facts: &Facts,
) -> Result<()> {
    match wanted_model(task, role, action).zip(facts.model.as_deref()) {
        Some((wanted, reported)) if !is_model(reported, wanted) => Err(Refusal::new(
            Code::WrongModel,
            format!("This task's designer must be {wanted}, and this session runs {reported}."),
            format!(
                "Stop, and ask the user to switch this session with `/model {wanted}`. To allow another model, the user \
                 edits `designer_model` in workflow.json, then runs `kahctl task pause` and `kahctl task resume`."
            ),
        )),
        _ => Ok(()),
    }
}
