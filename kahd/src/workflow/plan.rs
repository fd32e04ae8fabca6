//! The first half of a step: all that does not depend on the working tree.
//!
//! A step that is refused here has scanned no tree, taken no record and undone nothing.

use kah_proto::limits::{self, TITLE_CHARS};
use kah_proto::text::some_of;
use kah_proto::{
    Action, Agent, ArtifactKind, EventKind, NewTask, Party, Refusal, Result, ReviewVerdict, Role,
    SomePaths, State, ValidationVerdict,
};

use super::next_task::{Decision, NextTask};
use super::{
    Approval, Facts, Observation, Stage, Task, TreeUse, Work, design, evidence, gates, notes,
    observation, table,
};
use crate::globs::Globs;

/// A step that is allowed, unless the tree says otherwise.
#[derive(Debug)]
pub struct Plan<'a> {
    pub observation: Observation,
    /// The task before the step.
    pub(super) task: &'a Task,
    pub(super) actor: Party,
    pub(super) action: &'a Action,
    pub(super) facts: &'a Facts,
    pub(super) next: NextTask,
    pub(super) to: State,
}

impl Plan<'_> {
    /// What the caller must keep other slots' steps from doing, from the observation until the commit.
    pub fn tree_use(&self) -> TreeUse {
        let is_confirmed = self.facts.seen.changes.is_some();
        let starts_implementer = self.to == State::Implementing && self.to != self.task.state();
        match (&self.observation, self.action) {
            (Observation::UndoRun, _) => TreeUse::Alone,
            (_, action) if action.restores() && is_confirmed => TreeUse::Alone,
            // The run will be undone to this step's record, which must not miss what another slot is finishing.
            (_, Action::Approve { check_before, .. }) if *check_before => TreeUse::Alone,
            (Observation::Nothing, _) if !starts_implementer => TreeUse::Unused,
            _ => TreeUse::Shared,
        }
    }
}

pub fn plan<'a>(
    task: &'a Task,
    actor: Party,
    action: &'a Action,
    facts: &'a Facts,
) -> Result<Plan<'a>> {
    gates::design_is_current(task, action, &facts.seen)?;
    let to = table::admit(task, actor, action)?;
    gates::model_is_allowed(task, action, facts)?;
    gates::design_is_intact(task, actor, action, &facts.edited)?;
    gates::run_is_the_callers(task, action, facts)?;
    gates::question_is_current(task, &facts.seen)?;

    gates::notes_were_given(action, facts)?;

    let mut next = begin(task, actor, action, facts)?;
    apply_input(&mut next, task, action, facts)?;
    if gates::required_model(task, action).is_some() && facts.model.is_none() {
        next.note("The model was not verified: no hook has reported it.");
    }
    Ok(Plan {
        observation: observation::needed(task, actor, action, &next.task, to, facts),
        task,
        actor,
        action,
        facts,
        next,
        to,
    })
}

/// A note that comes with an approval is an event of its own, before the approval's.
fn begin(task: &Task, actor: Party, action: &Action, facts: &Facts) -> Result<NextTask> {
    let kind = event_kind(task, action);
    let Action::Approve {
        note: Some(note), ..
    } = action
    else {
        return Ok(NextTask::begin(task.clone(), actor, kind, facts));
    };
    let mut next = NextTask::begin(task.clone(), actor, EventKind::Note, facts);
    notes::add(&mut next, required("note", note)?);
    next.add_event(actor, kind, facts);
    Ok(next)
}

/// A new task, which has no record of the tree yet. See [`with_first_record`](super::with_first_record).
pub fn create(id: String, slot: String, new: NewTask, facts: &Facts) -> Result<Decision> {
    let title = required("title", &new.title)?.trim();
    if title.chars().count() > TITLE_CHARS || title.contains(char::is_control) {
        return Err(Refusal::invalid(
            format!("The title must be one line of at most {TITLE_CHARS} characters."),
            "Put the details in the goal or brief.",
        ));
    }
    required("brief", &new.brief)?;
    let cast = facts.policy.roles.with(&new.roles);
    let task = Task {
        id,
        title: title.into(),
        kind: new.kind,
        slot,
        stage: Stage::Discovery,
        paused: false,
        cast,
        policy: facts.policy.clone(),
        design: None,
        review_rounds: 0,
        validation_rounds: 0,
        record: String::new(),
        tree_hash: String::new(),
        baseline: None,
        ignore: Vec::new(),
        outputs: Vec::new(),
        implementation: None,
        before: None,
        reread_after: None,
        events: Vec::new(),
        unverified: false,
    };
    let kind = EventKind::Create { roles: cast };
    let mut next = NextTask::begin(task, Party::User, kind, facts);
    notes::write_brief(&mut next, &new.brief)?;
    Ok(next.enter(State::Discovery))
}

/// The fields that only the tree can fill are left empty.
fn event_kind(task: &Task, action: &Action) -> EventKind {
    match action {
        Action::BeginDesign => EventKind::BeginDesign,
        Action::SubmitDesign(_) => EventKind::SubmitDesign,
        Action::SubmitDesignReview(review) => EventKind::SubmitDesignReview {
            verdict: review.verdict,
        },
        Action::StartImplementation => EventKind::StartImplementation,
        Action::RequestDesignChange { .. } => EventKind::RequestDesignChange,
        Action::ReportImplementation { .. } => EventKind::ReportImplementation,
        Action::SubmitValidation(validation) => EventKind::SubmitValidation {
            verdict: validation.verdict,
        },
        Action::AskUser(question) => EventKind::AskUser(question.clone()),
        Action::Answer { in_window, .. } => EventKind::Answer {
            in_window: *in_window,
        },
        Action::Note { .. } => EventKind::Note,
        Action::Approve { .. } => EventKind::Approve {
            overruled_review: task.stage == Stage::DesignRejected,
            accepted: SomePaths::default(),
        },
        Action::CheckBefore(run) => EventKind::CheckBefore {
            checks: run.tally(),
            undone: None,
        },
        Action::RequestChanges { implementation, .. } => EventKind::RequestChanges {
            implementation: *implementation,
        },
        Action::Complete { override_reason } => EventKind::Complete {
            overridden: override_reason.is_some(),
        },
        Action::Edit { kind, .. } => EventKind::Edit { section: *kind },
        Action::Skip { .. } => EventKind::Skip,
        Action::AcceptChanges { ignore, outputs } => EventKind::AcceptChanges {
            accepted: SomePaths::default(),
            ignore: ignore.clone(),
            outputs: outputs.clone(),
        },
        Action::Verify { run, .. } => EventKind::Verify {
            checks: run.tally(),
            kept_changing: SomePaths::default(),
        },
        Action::Restore { .. } => EventKind::Restore { undone: None },
        Action::Pause => EventKind::Pause,
        Action::Resume => EventKind::Resume {
            accepted: SomePaths::default(),
        },
        Action::Cancel { .. } => EventKind::Cancel { undone: None },
        Action::Assign { role, agent } => EventKind::Assign {
            role: *role,
            previous: task.cast.agent(*role),
            agent: *agent,
            work: None,
        },
    }
}

/// Checks what the caller sent, and puts it into the next task.
fn apply_input(next: &mut NextTask, task: &Task, action: &Action, facts: &Facts) -> Result<()> {
    match action {
        Action::BeginDesign | Action::StartImplementation | Action::Restore { .. } => {}
        Action::SubmitDesign(draft) => design::revise(next, draft, facts)?,
        Action::AskUser(question) => {
            required("question", &question.question)?;
            notes::ask(next, question)?;
        }
        Action::Answer { text, in_window } => {
            if let Some(question) = task.open_question() {
                notes::answer(next, question, required("answer", text)?, *in_window);
            }
        }
        Action::Note { text } => notes::add(next, required("note", text)?),
        Action::Edit { kind, text } if *kind == ArtifactKind::Brief => {
            notes::write_brief(next, required("brief", text)?)?;
        }
        Action::Edit { kind, text } => design::edit(next, *kind, text, facts)?,
        Action::SubmitDesignReview(review) => {
            required("review", &review.review)?;
            if review.verdict == ReviewVerdict::RequestChanges {
                next.task.review_rounds += 1;
                next.note(&review.review);
            }
            next.write(ArtifactKind::DesignReview, review.review.clone());
        }
        Action::Approve { .. } => approve(next, facts),
        Action::CheckBefore(run) => evidence::require_start_of_the_checks(&next.task, run)?,
        Action::Verify { run, .. } => evidence::require_all_the_checks(&next.task, run)?,
        Action::RequestDesignChange { reason } => request_changes(next, reason)?,
        Action::RequestChanges { reason, .. } => {
            request_changes(next, reason)?;
            next.reset_rounds();
        }
        Action::ReportImplementation { report } => {
            required("report", report)?;
            next.write(ArtifactKind::ImplementationReport, report.clone());
        }
        Action::SubmitValidation(validation) => {
            required("report", &validation.report)?;
            if validation.verdict == ValidationVerdict::Fail {
                next.task.validation_rounds += 1;
                next.note(&validation.report);
            }
        }
        Action::Complete { override_reason } => {
            if let Some(reason) = override_reason {
                required("reason", reason)?;
                next.note(&format!("Completed by override: {reason}"));
            }
        }
        Action::Skip { reason } => next.note(required("reason", reason)?),
        Action::AcceptChanges { ignore, outputs } => {
            note_globs(next, "Set aside, unless planned", ignore)?;
            note_globs(next, "Output of the checks", outputs)?;
            next.task.ignore.extend_from_slice(ignore);
            next.task.outputs.extend_from_slice(outputs);
        }
        Action::Pause => next.task.paused = true,
        Action::Resume => {
            next.task.paused = false;
            next.task.policy = facts.policy.clone();
        }
        Action::Cancel { reason, .. } => {
            if let Some(reason) = reason {
                next.note(reason);
            }
        }
        Action::Assign { role, agent } => assign(next, *role, *agent)?,
    }
    Ok(())
}

/// The only place that makes an approval.
fn approve(next: &mut NextTask, facts: &Facts) {
    let overruled_review = next.task.stage == Stage::DesignRejected;
    if overruled_review {
        next.note("Approved, overruling the review.");
    }
    let approval = Approval {
        time: facts.now,
        overruled_review,
    };
    next.data.work = Some(Work {
        approval,
        evidence: None,
    });
    next.reset_rounds();
}

fn request_changes(next: &mut NextTask, reason: &str) -> Result<()> {
    next.note(required("reason", reason)?);
    next.write(ArtifactKind::DesignChangeRequest, reason.into());
    Ok(())
}

/// The approval and the work so far stay as they are.
fn assign(next: &mut NextTask, role: Role, agent: Agent) -> Result<()> {
    let previous = next.task.cast.agent(role);
    if previous == agent {
        return Err(Refusal::invalid(
            format!("{} is the {role} already.", agent.title()),
            "Nothing was changed. `kahctl task status` shows who holds each role.",
        ));
    }
    next.task.cast.set(role, agent);
    next.note(&format!(
        "The {role} is now {agent}, in place of {previous}."
    ));
    // What the last validator has read says nothing about this one.
    if role == Role::Validator && next.task.state() == State::AwaitingValidation {
        next.make_validator_reread();
    }
    Ok(())
}

fn note_globs(next: &mut NextTask, what: &str, globs: &[String]) -> Result<()> {
    if !Globs::new(globs)?.is_empty() {
        next.note(&format!("{what}: {}", some_of(globs, 10)));
    }
    Ok(())
}

/// Refuses a text that is empty or too long.
fn required<'a>(name: &str, text: &'a str) -> Result<&'a str> {
    limits::check_text(name, text)?;
    if text.trim().is_empty() {
        let message = format!("`{name}` is empty.");
        return Err(Refusal::invalid(message, "Give it some text."));
    }
    Ok(text)
}
