//! The one function that changes a task.

use kah_proto::limits::{self, TITLE_CHARS};
use kah_proto::text::{count, excerpt, some_of};
use kah_proto::{
    Action, ArtifactKind, Change, Code, NewTask, Party, Refusal, Result, ReviewVerdict, State,
    ValidationVerdict, sha256_hex,
};

use super::file_kinds::is_source;
use super::task::{Approval, Before, Event};
use super::{
    Artifact, Facts, Implementation, Role, Task, TreeFacts, admit, design, evidence, gates,
    validation,
};
use crate::globs::Globs;

/// An event's note is an excerpt; the artifact has the whole text.
const NOTE_BYTES: usize = 2000;
/// In a note, before the folder that has what was undone.
pub const SAFETY_COPY: &str = "Safety copy: KAH_HOME/";

/// A task's next value, and the texts of the artifacts that its last event added.
#[derive(Debug)]
pub struct Decision {
    pub task: Task,
    pub texts: Vec<(Artifact, String)>,
}

impl Decision {
    pub(super) fn begin(mut task: Task, actor: Party, action: &str, facts: &Facts) -> Self {
        let from = (!task.events.is_empty()).then_some(task.state);
        task.events.push(Event {
            time: facts.now,
            actor,
            action: action.into(),
            from,
            to: task.state,
            design_version: task.design_version(),
            artifacts: Vec::new(),
            model: facts.model.clone(),
            note: None,
            objection: false,
            request: facts.request.clone(),
        });
        Self {
            task,
            texts: Vec::new(),
        }
    }

    fn event(&mut self) -> &mut Event {
        self.task
            .events
            .last_mut()
            .expect("a decision begins with its event")
    }

    /// A design section takes the version of the design that changed it. Other kinds count up on their own.
    pub(super) fn write(&mut self, kind: ArtifactKind, text: String) {
        let last = self
            .task
            .newest(kind)
            .map_or(0, |artifact| artifact.version);
        let version = if kind.is_design() {
            self.task.next_design_version()
        } else {
            last + 1
        };
        let artifact = Artifact {
            kind,
            version,
            sha256: sha256_hex(&text),
        };
        self.event().artifacts.push(artifact.clone());
        self.texts.push((artifact, text));
    }

    pub(super) fn note(&mut self, text: &str) {
        let text = excerpt(text.trim(), NOTE_BYTES);
        let note = &mut self.event().note;
        *note = Some(
            note.take()
                .map_or_else(|| text.to_string(), |earlier| format!("{earlier}\n{text}")),
        );
    }

    fn object(&mut self, reasons: &str) {
        self.event().objection = true;
        self.note(reasons);
    }

    fn note_accepted(&mut self, changes: &[Change]) {
        if !changes.is_empty() {
            let paths = some_of(changes.iter().map(|change| &change.path), 10);
            self.note(&format!(
                "Accepted {}: {paths}",
                count(changes.len(), "changed path")
            ));
        }
    }

    pub(super) fn note_restored(&mut self, tree: &TreeFacts) {
        if let Some(folder) = &tree.safety_copy {
            let paths = some_of(tree.changes.iter().map(|change| &change.path), 10);
            self.note(&format!(
                "Restored {}: {paths}",
                count(tree.changes.len(), "path")
            ));
            self.note(&format!("{SAFETY_COPY}{folder}"));
        }
    }

    /// Takes up any new record. Returns whether that has other work in it than a validator has been shown.
    fn take_record(&mut self, tree: &TreeFacts) -> bool {
        let Some(record) = &tree.new_record else {
            return false;
        };
        let task = &mut self.task;
        let paths =
            |seen: &Option<Implementation>| seen.as_ref().map(|seen| seen.paths_sha256.clone());
        let has_other_paths = paths(&record.implementation) != paths(&task.implementation);
        // A run may rewrite its own output at any time.
        let is_only_output = !tree.run.outputs.is_empty()
            && tree.run.created.is_empty()
            && tree.run.rewritten.is_empty();
        let has_other_content = record.tree_hash != task.tree_hash && !is_only_output;
        task.record = record.id.clone();
        task.tree_hash = record.tree_hash.clone();
        task.implementation = record.implementation.clone();
        has_other_paths || has_other_content || tree.record_lost
    }

    /// Enters `state`, dropping whatever cannot exist in it.
    pub(super) fn enter(mut self, state: State) -> Self {
        use State::*;
        let task = &mut self.task;
        task.state = state;
        task.paused &= state.is_active();
        if matches!(state, DesignDraft | AwaitingReview | AwaitingApproval) {
            (task.approval, task.evidence) = (None, None);
        }
        if !matches!(
            state,
            AwaitingCompletionApproval | AwaitingUserDecision | Completed | Cancelled
        ) {
            task.judgements.clear();
            task.verdict_is_stale = false;
        }
        let design_version = task.design_version();
        let event = self.event();
        (event.to, event.design_version) = (state, design_version);
        self
    }
}

/// `facts.tree.new_record` is the task's first record.
pub fn create(id: String, slot: String, new: NewTask, facts: &Facts) -> Result<Decision> {
    let title = required("title", &new.title)?.trim();
    if title.chars().count() > TITLE_CHARS || title.contains(char::is_control) {
        let message = format!("The title must be one line of at most {TITLE_CHARS} characters.");
        return Err(Refusal::invalid(
            message,
            "Put the details in the goal or brief.",
        ));
    }
    required("brief", &new.brief)?;
    let record = facts.tree.new_record.clone().unwrap_or_default();
    let task = Task {
        id,
        title: title.into(),
        kind: new.kind,
        slot,
        state: State::Discovery,
        paused: false,
        policy: facts.policy.clone(),
        design: None,
        approval: None,
        review_rounds: 0,
        validation_rounds: 0,
        record: record.id,
        tree_hash: record.tree_hash,
        baseline: None,
        ignore: Vec::new(),
        outputs: Vec::new(),
        implementation: None,
        before: None,
        evidence: None,
        judgements: Vec::new(),
        verdict_is_stale: false,
        reread_after: None,
        events: Vec::new(),
        unverified: false,
    };
    let mut next = Decision::begin(task, Party::User, "create", facts);
    next.write(ArtifactKind::Brief, new.brief);
    Ok(next)
}

pub fn decide(task: &Task, role: Role, action: Action, facts: &Facts) -> Result<Decision> {
    gates::design_is_current(task, &action, facts)?;
    let needs = admit(task, role, &action)?;
    gates::model_is_the_designers(task, role, &action, facts)?;
    gates::design_is_intact(task, role, &action, facts)?;
    let accepts_unseen = facts
        .seen
        .changes
        .as_ref()
        .is_some_and(|seen| *seen != facts.tree.changes);
    if let Action::Restore { paths } = &action {
        gates::restore_is_safe(paths, accepts_unseen, &facts.tree)?;
    } else if needs.same_tree || accepts_unseen {
        gates::tree_is_unchanged(task, role, &action, &facts.tree)?;
    }
    gates::run_is_the_callers(task, &action, facts)?;
    gates::validator_has_read_it(task, &action, facts)?;

    let mut to = needs.to;
    let mut next = Decision::begin(task.clone(), role.party(), action.name(), facts);
    if gates::wanted_model(task, role, &action).is_some() && facts.model.is_none() {
        next.note("The model was not verified: no hook has reported it.");
    }

    let is_other_work = next.take_record(&facts.tree) && task.is_being_judged();
    if is_other_work && !task.judgements.is_empty() {
        next.task.judgements.clear();
        next.task.verdict_is_stale = true;
    }
    if is_other_work && to == State::AwaitingCompletionApproval {
        to = State::AwaitingValidation;
    }
    // `verify` names the files to its caller, which is enough for by-products but not for code.
    let run = &facts.tree.run;
    let has_been_told = role == Role::Designer
        && run.rewritten.is_empty()
        && !run.created.iter().any(|path| is_source(path));
    let interrupts_validation =
        task.state == State::AwaitingValidation && to != task.state && role == Role::User;
    if (is_other_work && !has_been_told) || interrupts_validation {
        next.task.reread_after = Some(next.task.events.len());
    }
    // It is set at the approval already, for work that the user does by hand in the implementer's place.
    if matches!(action, Action::Approve { .. } | Action::StartImplementation)
        && !task.has_begun_work()
    {
        next.task.baseline = Some(next.task.record.clone());
    }
    // After any other step the tree may hold work that is not that run's, and must not be undone with it.
    if task.checking_before().is_some() {
        next.task.before = None;
    }

    match action {
        Action::BeginDesign | Action::StartImplementation => {}
        Action::SubmitDesign(draft) => design::revise(&mut next, *draft, facts)?,
        Action::Edit { kind, text } => design::edit(&mut next, kind, text, facts)?,
        Action::SubmitReview(review) => {
            required("review", &review.review)?;
            if review.verdict == ReviewVerdict::RequestChanges {
                next.task.review_rounds += 1;
                next.object(&review.review);
            }
            next.write(ArtifactKind::CodexReview, review.review);
        }
        Action::Approve { check_before, .. } => {
            let overruled_review = task.state == State::AwaitingUserDecision;
            next.task.approval = task.design.as_ref().map(|design| Approval {
                task: task.id.clone(),
                design_version: design.version,
                design_hash: design.hash.clone(),
                time: facts.now,
                overruled_review,
            });
            (next.task.review_rounds, next.task.validation_rounds) = (0, 0);
            if overruled_review {
                next.note("Approved, overruling the review.");
            }
            next.note_accepted(&facts.tree.changes);
            if !task.has_begun_work() {
                // The run would be undone, and with it what another slot wrote meanwhile.
                let runs = check_before
                    && evidence::can_check_before(task)
                    && facts.tree.implementing_slot.is_none();
                next.task.before = if runs {
                    facts.process.map(Before::Running)
                } else {
                    None
                };
            }
        }
        Action::CheckBefore(run) => evidence::take_before(&mut next, run, facts)?,
        Action::RequestDesignChange { reason } | Action::RequestChanges { reason, .. } => {
            next.object(required("reason", &reason)?);
            next.write(ArtifactKind::DesignChangeRequest, reason);
            if role == Role::User {
                (next.task.review_rounds, next.task.validation_rounds) = (0, 0);
            }
        }
        Action::ReportImplementation { report } => {
            required("report", &report)?;
            next.write(ArtifactKind::ImplementationReport, report);
        }
        Action::SubmitValidation(submitted) => {
            required("report", &submitted.report)?;
            let (judgements, document) = validation::check(task, &submitted)?;
            if submitted.verdict == ValidationVerdict::Fail {
                next.task.validation_rounds += 1;
                next.object(&submitted.report);
            } else {
                evidence::require_passed(task, role)?;
            }
            next.task.judgements = judgements;
            next.task.reread_after = None;
            next.write(ArtifactKind::ValidationReport, document);
        }
        Action::Complete {
            override_reason: Some(reason),
        } => {
            next.note(&format!(
                "Completed by override: {}",
                required("reason", &reason)?
            ));
        }
        Action::Complete {
            override_reason: None,
        } => evidence::require_passed(task, role)?,
        Action::Verify { run, .. } => evidence::take(&mut next, role, run, facts)?,
        Action::Restore { .. } => next.note_restored(&facts.tree),
        Action::Skip { reason } => next.note(required("reason", &reason)?),
        Action::AcceptChanges { ignore, outputs } => {
            next.note_accepted(&facts.tree.changes);
            for (what, globs) in [
                ("Set aside, unless planned", &ignore),
                ("Output of the checks", &outputs),
            ] {
                if !Globs::new(globs)?.is_empty() {
                    next.note(&format!("{what}: {}", some_of(globs, 10)));
                }
            }
            next.task.ignore.extend(ignore);
            next.task.outputs.extend(outputs);
        }
        Action::Pause => next.task.paused = true,
        Action::Resume => {
            next.task.paused = false;
            next.task.policy = facts.policy.clone();
            next.note_accepted(&facts.tree.changes);
        }
        Action::Cancel { reason } => reason.iter().for_each(|reason| next.note(reason)),
    }
    Ok(next.enter(to))
}

fn required<'a>(name: &str, text: &'a str) -> Result<&'a str> {
    limits::check_text(name, text)?;
    if text.trim().is_empty() {
        return Err(Refusal::new(
            Code::InvalidInput,
            format!("`{name}` is empty."),
            "Give it some text.",
        ));
    }
    Ok(text)
}
