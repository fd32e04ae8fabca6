//! A validation has a finding for every criterion, and passes only if all are met.

use kah_proto::text::{excerpt, quoted, some_of};
use kah_proto::{Code, Judgement, Refusal, Result, Validation, ValidationVerdict, limits};

use super::Task;

/// `task.json` keeps this much of each piece of evidence; the report has the whole.
const EVIDENCE_BYTES: usize = 2000;

/// Returns the findings in the design's order, and the text of the report artifact.
pub fn check(task: &Task, validation: &Validation) -> Result<(Vec<Judgement>, String)> {
    let ids = || {
        task.criteria()
            .iter()
            .map(|criterion| criterion.id.as_str())
    };
    let finding = |id: &str| {
        validation
            .criteria
            .iter()
            .find(|found| found.id == id && !found.evidence.trim().is_empty())
    };
    let uncovered: Vec<_> = ids().filter(|id| finding(id).is_none()).collect();
    if !uncovered.is_empty() {
        return Err(Refusal::new(
            Code::EvidenceMissing,
            format!(
                "`criteria` has no finding with evidence for: {}.",
                some_of(uncovered, 40)
            ),
            "Give `{id, met, evidence}` for every acceptance criterion.",
        ));
    }
    if validation.criteria.len() != task.criteria().len() {
        let hint = format!(
            "Give exactly one finding for each of: {}.",
            some_of(ids(), 40)
        );
        return Err(Refusal::invalid(
            "`criteria` names a criterion twice, or one that the design lacks.",
            hint,
        ));
    }
    let findings: Vec<_> = ids().filter_map(finding).collect();
    let unmet: Vec<_> = findings
        .iter()
        .filter(|found| !found.met)
        .map(|found| &found.id)
        .collect();
    if validation.verdict == ValidationVerdict::Pass && !unmet.is_empty() {
        return Err(Refusal::new(
            Code::EvidenceMissing,
            format!(
                "`pass` needs every criterion met, and these are not: {}.",
                some_of(unmet, 40)
            ),
            "Submit the verdict `fail`, and say what must change.",
        ));
    }

    let mut document = format!(
        "{}\n\n# Findings: {}\n",
        validation.report.trim_end(),
        validation.verdict
    );
    for (criterion, found) in task.criteria().iter().zip(&findings) {
        let met = if found.met { "met" } else { "not met" };
        let evidence = task
            .evidence
            .as_ref()
            .filter(|evidence| evidence.counts_for(task));
        let basis = match evidence
            .and_then(|evidence| evidence.run.checks.iter().find(|run| run.id == found.id))
        {
            Some(run) => format!(" (check {})", run.summary()),
            None if criterion.check.is_some() => " (its check was not run on this tree)".into(),
            None => " (judged by the model only)".into(),
        };
        document += &format!(
            "\n## {}: {met}{basis}\n\n{}",
            found.id,
            quoted(&found.evidence)
        );
    }
    limits::check_text("criteria", &document[validation.report.trim_end().len()..])?;
    let kept = |found: &Judgement| Judgement {
        evidence: excerpt(&found.evidence, EVIDENCE_BYTES).into(),
        ..found.clone()
    };
    Ok((findings.into_iter().map(kept).collect(), document))
}
