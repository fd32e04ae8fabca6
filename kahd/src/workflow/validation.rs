//! A validation has a finding for every criterion, and passes only if all are met.

use kah_proto::text::{excerpt, quoted, some_of};
use kah_proto::{
    Code, Criterion, Judgement, Refusal, Result, Validation, ValidationVerdict, limits, run_of,
};

use super::Task;

/// `task.json` keeps this much of each piece of evidence; the report has the whole.
const EVIDENCE_BYTES: usize = 2000;
const NAMED_CRITERIA: usize = 40;

/// Returns the findings in the design's order, and the text of the report artifact.
pub fn check(task: &Task, validation: &Validation) -> Result<(Vec<Judgement>, String)> {
    let mut findings = one_for_each_criterion(task, validation)?;
    if validation.verdict == ValidationVerdict::Pass {
        require_all_met(&findings)?;
    }

    let mut listed = format!("\n\n# Findings: {}\n", validation.verdict);
    for (criterion, finding) in task.criteria().iter().zip(&findings) {
        let met = if finding.met { "met" } else { "not met" };
        listed += &format!(
            "\n## {}: {met} ({})\n\n",
            finding.id,
            basis(task, criterion)
        );
        listed += &quoted(&finding.evidence);
    }
    limits::check_text("criteria", &listed)?;

    for finding in &mut findings {
        finding.evidence = excerpt(&finding.evidence, EVIDENCE_BYTES).into();
    }
    Ok((findings, validation.report.trim_end().to_owned() + &listed))
}

fn one_for_each_criterion(task: &Task, validation: &Validation) -> Result<Vec<Judgement>> {
    let mut findings = Vec::new();
    let mut uncovered = Vec::new();
    for Criterion { id, .. } in task.criteria() {
        let covers = |found: &&Judgement| found.id == *id && !found.evidence.trim().is_empty();
        match validation.criteria.iter().find(covers) {
            Some(finding) => findings.push(finding.clone()),
            None => uncovered.push(id),
        }
    }
    if !uncovered.is_empty() {
        let ids = some_of(uncovered, NAMED_CRITERIA);
        return Err(Refusal::new(
            Code::EvidenceMissing,
            format!("`criteria` has no finding with evidence for: {ids}."),
            "Give `{id, met, evidence}` for every acceptance criterion.",
        ));
    }
    if validation.criteria.len() != findings.len() {
        let ids = some_of(findings.iter().map(|found| &found.id), NAMED_CRITERIA);
        return Err(Refusal::invalid(
            "`criteria` names a criterion twice, or one that the design lacks.",
            format!("Give exactly one finding for each of: {ids}."),
        ));
    }
    Ok(findings)
}

fn require_all_met(findings: &[Judgement]) -> Result<()> {
    let unmet: Vec<_> = findings.iter().filter(|found| !found.met).collect();
    if unmet.is_empty() {
        return Ok(());
    }
    let ids = some_of(unmet.iter().map(|found| &found.id), NAMED_CRITERIA);
    Err(Refusal::new(
        Code::EvidenceMissing,
        format!("`pass` needs every criterion met, and these are not: {ids}."),
        "Submit the verdict `fail`, and say what must change.",
    ))
}

/// What a finding on `criterion` rests on, besides the validator's word.
fn basis(task: &Task, criterion: &Criterion) -> String {
    let evidence = task.evidence_that_counts();
    match evidence.and_then(|evidence| run_of(&evidence.run.checks, criterion)) {
        Some(run) => format!("check {}", run.summary()),
        None if criterion.check.is_some() => "its check was not run on this tree".into(),
        None => "judged by the model only".into(),
    }
}
