//! What makes a design complete, and how a revision builds on the last version.

use std::collections::HashSet;
use std::path::{MAIN_SEPARATOR, Path, is_separator};

use kah_proto::limits::{self, CRITERIA};
use kah_proto::text::{excerpt, some_of};
use kah_proto::{
    Action, ArtifactKind, Code, Criterion, Draft, Refusal, RepositoryFact, Result, TaskType,
    sha256_hex,
};

use super::drafts::{PROSE, is_only_an_id};
use super::next_task::NextTask;
use super::{Design, Facts, Task, documents, negation};
use crate::globs::Globs;

const CRITERION_ID_CHARS: usize = 40;

/// A section that is free text.
struct Prose<'a> {
    kind: ArtifactKind,
    /// Its name as an argument of `submit_design`.
    field: &'static str,
    text: Option<&'a str>,
}

fn prose(draft: &Draft) -> impl Iterator<Item = Prose<'_>> {
    let texts = [
        &draft.requirements,
        &draft.architecture,
        &draft.implementation_plan,
        &draft.test_plan,
        &draft.risks,
    ];
    let sections = PROSE.into_iter().zip(texts);
    sections.map(|((kind, field), text)| Prose {
        kind,
        field,
        text: text.as_deref(),
    })
}

/// The artifacts that `draft` writes anew.
pub fn sections_in(draft: &Draft) -> Vec<ArtifactKind> {
    let mut kinds = Vec::new();
    for section in prose(draft) {
        if section.text.is_some() {
            kinds.push(section.kind);
        }
    }
    if draft.acceptance_criteria.is_some() || draft.planned_files.is_some() {
        kinds.push(ArtifactKind::AcceptanceCriteria);
    }
    if draft.repository_facts.is_some() {
        kinds.push(ArtifactKind::RepositoryFacts);
    }
    kinds
}

/// The citations that the caller must look up before `action` can be planned.
pub fn cited_by(action: &Action) -> Vec<RepositoryFact> {
    match action {
        Action::SubmitDesign(draft) => draft.repository_facts.clone().unwrap_or_default(),
        Action::Edit { kind, text } if *kind == ArtifactKind::RepositoryFacts => {
            documents::parse_facts(text).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

/// Models often write absolute paths, and a stored one would not survive a move of the project.
pub fn make_paths_relative(action: &mut Action, root: &str) {
    let Action::SubmitDesign(draft) = action else {
        return;
    };
    let make_relative = |path: &mut String| {
        let below_root = path.strip_prefix(root);
        let inside = below_root.and_then(|rest| rest.strip_prefix(is_separator));
        *path = inside.unwrap_or(path).replace(MAIN_SEPARATOR, "/");
    };
    for fact in draft.repository_facts.iter_mut().flatten() {
        make_relative(&mut fact.path);
    }
    for path in draft.planned_files.iter_mut().flatten() {
        make_relative(path);
    }
}

/// Makes the next version of the design. What `draft` leaves out carries over. [`super::submission`] has applied its edits.
pub fn revise(next: &mut NextTask, draft: &Draft, facts: &Facts) -> Result<()> {
    let mut design = with_lists_of(draft, &next.task);

    let mut faults = draft.faults.clone();
    for Prose { kind, field, text } in prose(draft) {
        match text {
            Some(text) if !text.trim().is_empty() => {
                limits::check_text(field, text)?;
                next.write(kind, text.into());
            }
            None if next.task.design.is_some() => {}
            _ => faults.push(format!("`{field}` is missing")),
        }
    }
    faults.extend(criteria_faults(&design.criteria)?);
    faults.extend(negated_pipelines(&design.criteria));
    faults.extend(path_faults(&design, next.task.kind));
    faults.extend_from_slice(&facts.false_citations);
    if !faults.is_empty() {
        return Err(Refusal::invalid(
            format!("The design is incomplete: {}.", some_of(&faults, 40)),
            "Fix all of these, then submit it again.",
        ));
    }

    for kind in sections_in(draft) {
        let text = match kind {
            ArtifactKind::AcceptanceCriteria => {
                documents::render_criteria(&design.criteria, &design.planned_files)
            }
            ArtifactKind::RepositoryFacts => documents::render_facts(&design.facts),
            _ => continue,
        };
        limits::check_text(kind.name(), &text)?;
        next.write(kind, text);
    }
    design.hash = hash(&next.task, &design.criteria, &design.planned_files);
    next.task.design = Some(design);
    Ok(())
}

/// The task's design with the lists that `draft` gives, and with no hash yet.
fn with_lists_of(draft: &Draft, task: &Task) -> Design {
    let mut design = task.design.clone().unwrap_or_default();
    design.version = task.next_design_version();
    if let Some(criteria) = &draft.acceptance_criteria {
        design.criteria = criteria.iter().map(trimmed).collect();
    }
    if let Some(facts) = &draft.repository_facts {
        design.facts = facts.clone();
    }
    if let Some(planned_files) = &draft.planned_files {
        design.planned_files = planned_files.clone();
    }
    design
}

fn trimmed(criterion: &Criterion) -> Criterion {
    let check = criterion.check.as_deref().unwrap_or_default().trim();
    Criterion {
        id: criterion.id.trim().into(),
        text: criterion.text.trim().into(),
        check: (!check.is_empty()).then(|| check.into()),
        guard: criterion.guard,
    }
}

/// The user's edit is a revision of one section.
pub fn edit(next: &mut NextTask, kind: ArtifactKind, text: &str, facts: &Facts) -> Result<()> {
    let is_unchanged = match next.task.newest(kind) {
        Some(artifact) => artifact.sha256 == sha256_hex(text),
        None => text.trim().is_empty(),
    };
    if is_unchanged && !facts.edited.contains(&kind) {
        return Err(Refusal::invalid(
            format!("`{kind}` is unchanged."),
            "Nothing was saved, and nothing needs to be.",
        ));
    }
    revise(next, &draft_of_section(kind, text)?, facts)
}

fn draft_of_section(kind: ArtifactKind, text: &str) -> Result<Draft> {
    let mut draft = Draft::default();
    match kind {
        ArtifactKind::Requirements => draft.requirements = Some(text.into()),
        ArtifactKind::Architecture => draft.architecture = Some(text.into()),
        ArtifactKind::ImplementationPlan => draft.implementation_plan = Some(text.into()),
        ArtifactKind::TestPlan => draft.test_plan = Some(text.into()),
        ArtifactKind::Risks => draft.risks = Some(text.into()),
        ArtifactKind::RepositoryFacts => {
            require_line_feeds(text)?;
            draft.repository_facts = Some(documents::parse_facts(text)?);
        }
        ArtifactKind::AcceptanceCriteria => {
            require_line_feeds(text)?;
            let (criteria, planned_files) = documents::parse_criteria(text)?;
            draft.acceptance_criteria = Some(criteria);
            draft.planned_files = Some(planned_files);
        }
        _ => {
            let sections = ArtifactKind::ALL.iter().filter(|kind| kind.is_design());
            let names = some_of(sections.map(|kind| kind.name()), 7);
            return Err(Refusal::invalid(
                format!("`{kind}` is not a section of the design."),
                format!("The sections are {names}."),
            ));
        }
    }
    Ok(draft)
}

/// A text whose lines end in CR alone would be read as one long heading.
fn require_line_feeds(text: &str) -> Result<()> {
    let text = text.trim_end();
    if text.contains('\r') && !text.contains('\n') {
        return Err(Refusal::invalid(
            "The text's lines end in CR alone.",
            "Save it with LF or CRLF line ends, then try again.",
        ));
    }
    Ok(())
}

/// What the user approves. Format 1 computed it in the same way, and its approvals depend on that.
pub fn hash(task: &Task, criteria: &[Criterion], planned_files: &[String]) -> String {
    let mut sections = Vec::new();
    for artifact in task.design_artifacts() {
        sections.push((artifact.kind, &artifact.sha256));
    }
    sha256_hex(serde_json::json!([sections, criteria, planned_files]).to_string())
}

/// A phrase for each fault. Too many criteria are refused at once.
pub fn criteria_faults(criteria: &[Criterion]) -> Result<Vec<String>> {
    if criteria.len() > CRITERIA {
        return Err(Refusal::new(
            Code::TooLarge,
            format!("`acceptance_criteria` is over the limit of {CRITERIA} criteria."),
            "Merge related criteria, or split the task.",
        ));
    }
    let mut faults = Vec::new();
    if criteria.is_empty() {
        faults.push("`acceptance_criteria` is missing".to_owned());
    }
    let mut used_ids = HashSet::new();
    for (number, criterion) in (1..).zip(criteria) {
        let id = &criterion.id;
        let has_right_length = (1..=CRITERION_ID_CHARS).contains(&id.chars().count());
        if !has_right_length || id.contains(char::is_control) {
            faults.push(format!(
                "criterion {number} needs an `id` of 1 to {CRITERION_ID_CHARS} characters"
            ));
        } else if !used_ids.insert(id) {
            faults.push(format!("the criterion id `{id}` is used twice"));
        }
        if is_only_an_id(criterion) {
            faults.push(format!(
                "criterion {number} has no `text`, and no earlier one has its `id`"
            ));
        } else if criterion.text.is_empty() {
            faults.push(format!("criterion {number} has no `text`"));
        }
        // The user approves a check by reading it, so it must show as it runs.
        let is_invisible = |c: char| c.is_control() && c != '\n' && c != '\t';
        let check = criterion.check.as_deref().unwrap_or_default();
        if check.contains(is_invisible) {
            faults.push(format!(
                "the `check` of criterion {number} has control characters"
            ));
        }
    }
    Ok(faults)
}

fn negated_pipelines(criteria: &[Criterion]) -> Vec<String> {
    let mut faults = Vec::new();
    for criterion in criteria {
        if let Some(check) = &criterion.check
            && negation::has_negated_pipeline(check)
        {
            let id = excerpt(&criterion.id, CRITERION_ID_CHARS);
            let better = negation::BETTER_WAY;
            faults.push(format!("the `check` of {id} negates a pipeline, {better}"));
        }
    }
    faults
}

/// The faults of the citations and the planned files.
fn path_faults(design: &Design, kind: TaskType) -> Vec<String> {
    let mut faults = Vec::new();
    if design.facts.is_empty() && kind == TaskType::ExistingChange {
        faults.push("`repository_facts` is missing, which a change to existing code needs".into());
    }
    let is_malformed =
        |fact: &RepositoryFact| fact.fact.trim().is_empty() || fact.path.contains(['\n', '`']);
    if design.facts.iter().any(is_malformed) {
        faults.push("each of `repository_facts` needs a `path` and a `fact`".into());
    }
    let cited = design.facts.iter().map(|fact| &fact.path);
    for path in cited.chain(&design.planned_files) {
        if Path::new(path).has_root() || path.split('/').any(|part| part == "..") {
            let path = excerpt(path, 200);
            faults.push(format!(
                "`{path}` must be relative to the project, without `..`"
            ));
        }
    }
    if let Err(refusal) = Globs::new(&design.planned_files) {
        faults.push(format!("`planned_files`: {refusal}"));
    }
    faults
}
