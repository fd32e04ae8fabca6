//! What makes a design complete, and how a revision builds on the last version.

use std::collections::HashSet;

use kah_proto::limits::{self, CRITERIA};
use kah_proto::text::{excerpt, some_of};
use kah_proto::{
    Action, ArtifactKind, Code, Criterion, Draft, Refusal, RepositoryFact, Result, TaskType,
    sha256_hex,
};

use super::task::Design;
use super::{Decision, Facts, Task, documents, negation};
use crate::globs::Globs;

const CRITERION_ID_CHARS: usize = 40;

fn prose(draft: &mut Draft) -> [(ArtifactKind, &'static str, &mut Option<String>); 5] {
    [
        (
            ArtifactKind::Requirements,
            "requirements",
            &mut draft.requirements,
        ),
        (
            ArtifactKind::Architecture,
            "architecture",
            &mut draft.architecture,
        ),
        (
            ArtifactKind::ImplementationPlan,
            "implementation_plan",
            &mut draft.implementation_plan,
        ),
        (ArtifactKind::TestPlan, "test_plan", &mut draft.test_plan),
        (ArtifactKind::Risks, "risks", &mut draft.risks),
    ]
}

/// The artifacts that `draft` writes anew.
pub fn sections_in(draft: &Draft) -> Vec<ArtifactKind> {
    let given = [
        (ArtifactKind::Requirements, draft.requirements.is_some()),
        (
            ArtifactKind::RepositoryFacts,
            draft.repository_facts.is_some(),
        ),
        (ArtifactKind::Architecture, draft.architecture.is_some()),
        (
            ArtifactKind::ImplementationPlan,
            draft.implementation_plan.is_some(),
        ),
        (
            ArtifactKind::AcceptanceCriteria,
            draft.acceptance_criteria.is_some() || draft.planned_files.is_some(),
        ),
        (ArtifactKind::TestPlan, draft.test_plan.is_some()),
        (ArtifactKind::Risks, draft.risks.is_some()),
    ];
    given
        .into_iter()
        .filter_map(|(kind, given)| given.then_some(kind))
        .collect()
}

/// The citations that the caller must look up before `action` can be decided.
pub fn cited_by(action: &Action) -> Vec<RepositoryFact> {
    match action {
        Action::SubmitDesign(draft) => draft.repository_facts.clone().unwrap_or_default(),
        Action::Edit {
            kind: ArtifactKind::RepositoryFacts,
            text,
        } => documents::parse_facts(text).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// Models often write absolute paths, and a stored one would not survive a move.
pub fn make_paths_relative(action: &mut Action, root: &str) {
    let Action::SubmitDesign(draft) = action else {
        return;
    };
    let cited = draft
        .repository_facts
        .iter_mut()
        .flatten()
        .map(|fact| &mut fact.path);
    for path in cited.chain(draft.planned_files.iter_mut().flatten()) {
        let inside = path
            .strip_prefix(root)
            .and_then(|rest| rest.strip_prefix(std::path::is_separator));
        *path = inside
            .unwrap_or(path)
            .replace(std::path::MAIN_SEPARATOR, "/");
    }
}

pub fn revise(next: &mut Decision, mut draft: Draft, facts: &Facts) -> Result<()> {
    let rewritten = sections_in(&draft);
    let last = next.task.design.clone();
    let criteria = draft
        .acceptance_criteria
        .take()
        .map(tidy)
        .or_else(|| last.as_ref().map(|d| d.criteria.clone()));
    let criteria = criteria.unwrap_or_default();
    let cited = draft
        .repository_facts
        .take()
        .or_else(|| last.as_ref().map(|d| d.facts.clone()))
        .unwrap_or_default();
    let planned_files = draft
        .planned_files
        .take()
        .or_else(|| last.map(|d| d.planned_files))
        .unwrap_or_default();

    let mut faults = Vec::new();
    for (kind, name, text) in prose(&mut draft) {
        match text.take() {
            Some(text) if !text.trim().is_empty() => {
                limits::check_text(name, &text)?;
                next.write(kind, text);
            }
            None if next.task.design.is_some() => {}
            _ => faults.push(format!("`{name}` is missing")),
        }
    }
    faults.extend(criteria_faults(&criteria)?);
    for criterion in &criteria {
        if criterion
            .check
            .as_deref()
            .is_some_and(negation::has_negated_pipeline)
        {
            let id = excerpt(&criterion.id, CRITERION_ID_CHARS);
            faults.push(format!(
                "the `check` of {id} negates a pipeline, {}",
                negation::BETTER_WAY
            ));
        }
    }
    if cited.is_empty() && next.task.kind == TaskType::ExistingChange {
        faults.push("`repository_facts` is missing, which a change to existing code needs".into());
    }
    if cited
        .iter()
        .any(|fact| fact.fact.trim().is_empty() || fact.path.contains(['\n', '`']))
    {
        faults.push("each of `repository_facts` needs a `path` and a `fact`".into());
    }
    let leaves_project = |path: &&String| {
        std::path::Path::new(path).has_root() || path.split('/').any(|part| part == "..")
    };
    let outside = cited
        .iter()
        .map(|fact| &fact.path)
        .chain(&planned_files)
        .filter(leaves_project);
    faults.extend(outside.map(|path| {
        format!(
            "`{}` must be relative to the project, without `..`",
            excerpt(path, 200)
        )
    }));
    faults.extend(facts.false_citations.iter().cloned());
    faults.extend(
        Globs::new(&planned_files)
            .err()
            .map(|refusal| format!("`planned_files`: {refusal}")),
    );
    if !faults.is_empty() {
        let message = format!("The design is incomplete: {}.", some_of(&faults, 40));
        return Err(Refusal::invalid(
            message,
            "Nothing was saved. Mend all of these and submit the design again.",
        ));
    }

    let rendered = [
        (
            ArtifactKind::AcceptanceCriteria,
            documents::render_criteria(&criteria, &planned_files),
        ),
        (
            ArtifactKind::RepositoryFacts,
            documents::render_facts(&cited),
        ),
    ];
    for (kind, text) in rendered
        .into_iter()
        .filter(|(kind, _)| rewritten.contains(kind))
    {
        limits::check_text(kind.name(), &text)?;
        next.write(kind, text);
    }
    let version = next.task.next_design_version();
    let hash = hash(&next.task, &criteria, &planned_files);
    next.task.design = Some(Design {
        version,
        hash,
        criteria,
        facts: cited,
        planned_files,
    });
    Ok(())
}

/// The user's edit is a revision of one section.
pub fn edit(next: &mut Decision, kind: ArtifactKind, text: String, facts: &Facts) -> Result<()> {
    let unchanged = next
        .task
        .newest(kind)
        .map_or(text.trim().is_empty(), |artifact| {
            artifact.sha256 == sha256_hex(&text)
        });
    if unchanged && !facts.edited.contains(&kind) {
        return Err(Refusal::invalid(
            format!("`{kind}` is unchanged."),
            "Nothing was saved, and nothing needs to be.",
        ));
    }
    let mut draft = Draft::default();
    match kind {
        ArtifactKind::RepositoryFacts => {
            draft.repository_facts = Some(documents::parse_facts(&text)?)
        }
        ArtifactKind::AcceptanceCriteria => {
            let (criteria, planned_files) = documents::parse_criteria(&text)?;
            (draft.acceptance_criteria, draft.planned_files) =
                (Some(criteria), Some(planned_files));
        }
        _ => {
            let Some((.., section)) = prose(&mut draft)
                .into_iter()
                .find(|(section, ..)| *section == kind)
            else {
                let sections = ArtifactKind::ALL
                    .iter()
                    .filter(|kind| kind.is_design())
                    .map(|kind| kind.name());
                let hint = format!("The sections are {}.", some_of(sections, 7));
                return Err(Refusal::invalid(
                    format!("`{kind}` is not a section of the design."),
                    hint,
                ));
            };
            *section = Some(text);
        }
    }
    revise(next, draft, facts)
}

pub fn hash(task: &Task, criteria: &[Criterion], planned_files: &[String]) -> String {
    let sections: Vec<_> = task
        .design_artifacts()
        .map(|artifact| (artifact.kind, &artifact.sha256))
        .collect();
    sha256_hex(serde_json::json!([sections, criteria, planned_files]).to_string())
}

fn tidy(criteria: Vec<Criterion>) -> Vec<Criterion> {
    let trimmed = |text: &str| text.trim().to_owned();
    let tidy = |Criterion {
                    id,
                    text,
                    check,
                    guard,
                }| Criterion {
        id: trimmed(&id),
        text: trimmed(&text),
        check: check
            .as_deref()
            .map(trimmed)
            .filter(|check| !check.is_empty()),
        guard,
    };
    criteria.into_iter().map(tidy).collect()
}

pub fn criteria_faults(criteria: &[Criterion]) -> Result<Vec<String>> {
    if criteria.len() > CRITERIA {
        let message = format!("`acceptance_criteria` is over the limit of {CRITERIA} criteria.");
        return Err(Refusal::new(
            Code::TooLarge,
            message,
            "Merge related criteria, or split the task.",
        ));
    }
    let mut faults = Vec::from_iter(
        criteria
            .is_empty()
            .then(|| "`acceptance_criteria` is missing".to_owned()),
    );
    let mut seen = HashSet::new();
    for (
        number,
        Criterion {
            id, text, check, ..
        },
    ) in (1..).zip(criteria)
    {
        if id.is_empty() || id.chars().count() > CRITERION_ID_CHARS || id.contains(char::is_control)
        {
            faults.push(format!(
                "criterion {number} needs an `id` of 1 to {CRITERION_ID_CHARS} characters"
            ));
        } else if !seen.insert(id) {
            faults.push(format!("the criterion id `{id}` is used twice"));
        }
        if text.is_empty() {
            faults.push(format!("criterion {number} has no `text`"));
        }
        // The user approves a check by reading it, so it must show as it runs.
        if check
            .as_deref()
            .is_some_and(|check| check.contains(|c: char| c.is_control() && c != '\n' && c != '\t'))
        {
            faults.push(format!(
                "the `check` of criterion {number} has control characters"
            ));
        }
    }
    Ok(faults)
}
