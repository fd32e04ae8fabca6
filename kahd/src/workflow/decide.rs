//! The one function that changes a task.

use jiff::Timestamp;
use kah_proto::limits::{self, TITLE_CHARS};
use kah_proto::text::{count, excerpt, some_of};
use kah_proto::{
    Action, ArtifactKind, Change, Code, NewTask, Party, Policy, Refusal, Result, ReviewVerdict, Seen, State,
    ValidationVerdict, sha256_hex,
};

use super::task::{Approval, Event};
use super::{Artifact, Implementation, Role, Task, admit, design, evidence, gates, validation};

/// An event's note is an excerpt; the artifact has the whole text.
const NOTE_BYTES: usize = 2000;

/// What the caller observed for the step.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Timestamp,
    pub request: String,
    pub model: Option<String>,
    pub seen: Seen,
    /// The project's present policy, for `create` and `resume`.
    pub policy: Policy,
    pub tree: TreeFacts,
    /// Design sections whose files no longer have their recorded hash.
    pub edited: Vec<ArtifactKind>,
    /// Citations in a new design that name no file or line of the project.
    pub false_citations: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct TreeFacts {
    /// How the tree differs from the task's record.
    pub changes: Vec<Change>,
    /// The record is gone, so anything may have changed.
    pub record_lost: bool,
    /// The id of a record of the present tree, where the step needs one.
    pub new_record: Option<String>,
    /// The hash of that record's content.
    pub tree_hash: String,
    /// What a run of the checks created. `changes` then has only what else it changed.
    pub created: Vec<String>,
    /// What earlier runs created and the implementer has written to since, so that it counts again.
    pub taken_over: Vec<String>,
    /// Another commit is checked out than at the time of the record.
    pub head_moved: bool,
    /// Where `restore` kept what it replaced.
    pub safety_copy: Option<String>,
    pub implementation: Option<Implementation>,
    /// Another slot that is implementing in the same tree.
    pub implementing_slot: Option<String>,
}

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
        Self { task, texts: Vec::new() }
    }

    fn event(&mut self) -> &mut Event {
        self.task.events.last_mut().expect("a decision begins with its event")
    }

    /// A design section takes the version of the design that changed it. Other kinds count up on their own.
    pub(super) fn write(&mut self, kind: ArtifactKind, text: String) {
        let last = self.task.newest(kind).map_or(0, |artifact| artifact.version);
        let version = if kind.is_design() { self.task.next_design_version() } else { last + 1 };
        let artifact = Artifact { kind, version, sha256: sha256_hex(&text) };
        self.event().artifacts.push(artifact.clone());
        self.texts.push((artifact, text));
    }

    pub(super) fn note(&mut self, text: &str) {
        let text = excerpt(text.trim(), NOTE_BYTES);
        let note = &mut self.event().note;
        *note = Some(note.take().map_or_else(|| text.to_string(), |earlier| format!("{earlier}\n{text}")));
    }

    fn object(&mut self, reasons: &str) {
        self.event().objection = true;
        self.note(reasons);
    }

    fn note_accepted(&mut self, changes: &[Change]) {
        if !changes.is_empty() {
            let paths = some_of(changes.iter().map(|change| &change.path), 10);
            self.note(&format!("Accepted {}: {paths}", count(changes.len(), "changed path")));
        }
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
        if !matches!(state, AwaitingCompletionApproval | AwaitingUserDecision | Completed | Cancelled) {
            task.judgements.clear();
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
        return Err(Refusal::invalid(message, "Put the details in the goal or brief."));
    }
    required("brief", &new.brief)?;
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
        record: facts.tree.new_record.clone().unwrap_or_default(),
        tree_hash: facts.tree.tree_hash.clone(),
        baseline: None,
        ignore: Vec::new(),
        left_out: Default::default(),
        implementation: None,
        evidence: None,
        judgements: Vec::new(),
        events: Vec::new(),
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
    let accepts_unseen = facts.seen.changes.as_ref().is_some_and(|seen| *seen != facts.tree.changes);
    if let Action::Restore { paths } = &action {
        gates::restore_is_safe(paths, accepts_unseen, &facts.tree)?;
    } else if needs.same_tree || accepts_unseen {
        gates::tree_is_unchanged(task, role, &action, &facts.tree)?;
    }

    let mut to = needs.to;
    let mut next = Decision::begin(task.clone(), role.party(), action.name(), facts);
    if gates::wanted_model(task, role, &action).is_some() && facts.model.is_none() {
        next.note("The model was not verified: no hook has reported it.");
    }

    if let Some(record) = &facts.tree.new_record {
        (next.task.record, next.task.tree_hash) = (record.clone(), facts.tree.tree_hash.clone());
        next.task.implementation.clone_from(&facts.tree.implementation);
    }
    // It is set at the approval already, for work that the user does by hand in the implementer's place.
    if matches!(action, Action::Approve { .. } | Action::StartImplementation) && !task.has_begun_work() {
        next.task.baseline = Some(next.task.record.clone());
    }
    next.task.left_out.retain(|path| !facts.tree.taken_over.contains(path));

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
        Action::Approve { .. } => {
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
        }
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
            next.write(ArtifactKind::ValidationReport, document);
        }
        Action::Complete { override_reason: Some(reason) } => {
            next.note(&format!("Completed by override: {}", required("reason", &reason)?));
        }
        Action::Complete { override_reason: None } => evidence::require_passed(task, role)?,
        Action::Verify { tree_hash, runs } => evidence::take(&mut next, role, tree_hash, runs, facts)?,
        Action::Restore { .. } => {
            let paths = some_of(facts.tree.changes.iter().map(|change| &change.path), 10);
            next.note(&format!("Restored {}: {paths}", count(facts.tree.changes.len(), "path")));
            facts.tree.safety_copy.iter().for_each(|folder| next.note(&format!("Safety copy: KAH_HOME/{folder}")));
        }
        Action::Skip { reason } => next.note(required("reason", &reason)?),
        Action::AcceptChanges { ignore } => {
            design::glob_set(&ignore)?;
            next.note_accepted(&facts.tree.changes);
            if !ignore.is_empty() {
                next.note(&format!("Left out of tree checks: {}", some_of(&ignore, 10)));
            }
            next.task.ignore.extend(ignore);
        }
        Action::Pause => next.task.paused = true,
        Action::Resume => {
            next.task.paused = false;
            next.task.policy = facts.policy.clone();
            next.note_accepted(&facts.tree.changes);
            // The validation was of another tree.
            if to == State::AwaitingCompletionApproval && (facts.tree.record_lost || !facts.tree.changes.is_empty()) {
                to = State::AwaitingValidation;
            }
        }
        Action::Cancel { reason } => reason.iter().for_each(|reason| next.note(reason)),
    }
    Ok(next.enter(to))
}

fn required<'a>(name: &str, text: &'a str) -> Result<&'a str> {
    limits::check_text(name, text)?;
    if text.trim().is_empty() {
        return Err(Refusal::new(Code::InvalidInput, format!("`{name}` is empty."), "Give it some text."));
    }
    Ok(text)
}
