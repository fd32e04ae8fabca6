//! Criteria and repository facts as Markdown, and back again, so that the user can edit them like any section.

use kah_proto::text::{fenced, quoted};
use kah_proto::{Criterion, Refusal, RepositoryFact, Result};

const PLANNED_FILES: &str = "# Planned files";
const GUARD: &str = "Guard: it should hold before the work too.";

/// Criterion text is quoted, so that none of it can pass for a heading or a check.
pub fn render_criteria(criteria: &[Criterion], planned_files: &[String]) -> String {
    let mut text = "# Acceptance criteria\n".to_owned();
    for criterion in criteria {
        text += &format!("\n## {}\n\n{}", criterion.id, quoted(&criterion.text));
        if criterion.guard {
            text += &format!("\n{GUARD}\n");
        }
        if let Some(check) = &criterion.check {
            text += &format!("\n{}", fenced("sh", check));
        }
    }
    if !planned_files.is_empty() {
        text += &format!("\n{PLANNED_FILES}\n\n");
        text.extend(planned_files.iter().map(|glob| format!("- `{glob}`\n")));
    }
    text
}

pub fn parse_criteria(text: &str) -> Result<(Vec<Criterion>, Vec<String>)> {
    let hint = "Write each criterion as `## ID`, then its text, then at most one fenced block with its check. \
                A line `Guard` marks one that should hold before the work too. \
                List planned files as `- glob` under `# Planned files`.";
    let (mut criteria, mut planned_files) = (Vec::<Criterion>::new(), Vec::new());
    let mut in_planned_files = false;
    let mut lines = (1..).zip(text.lines());
    while let Some((number, line)) = lines.next() {
        let misplaced = || {
            Refusal::invalid(
                format!("Line {number} of the criteria is not understood."),
                hint,
            )
        };
        if line.starts_with("# ") {
            in_planned_files = line.trim_end().eq_ignore_ascii_case(PLANNED_FILES);
        } else if let Some(id) = line.strip_prefix("## ") {
            in_planned_files = false;
            criteria.push(Criterion {
                id: id.trim().into(),
                text: String::new(),
                check: None,
                guard: false,
            });
        } else if line.trim().is_empty() {
        } else if in_planned_files {
            planned_files.push(
                line.strip_prefix("- ")
                    .ok_or_else(misplaced)?
                    .trim()
                    .trim_matches('`')
                    .to_owned(),
            );
        } else if [GUARD, "guard", "guard: true"]
            .iter()
            .any(|mark| line.trim().eq_ignore_ascii_case(mark))
        {
            criteria.last_mut().ok_or_else(misplaced)?.guard = true;
        } else if line.starts_with("```") {
            let criterion = criteria
                .last_mut()
                .filter(|last| last.check.is_none())
                .ok_or_else(misplaced)?;
            let fence = &line[..line.len() - line.trim_start_matches('`').len()];
            let mut body = Vec::new();
            loop {
                match lines.next().ok_or_else(misplaced)? {
                    (_, line) if line.trim_end() == fence => break,
                    (_, line) => body.push(line),
                }
            }
            criterion.check = Some(body.join("\n"));
        } else {
            let criterion = criteria.last_mut().ok_or_else(misplaced)?;
            criterion.text += if criterion.text.is_empty() { "" } else { "\n" };
            criterion.text += line
                .strip_prefix("> ")
                .or(line.strip_prefix('>'))
                .unwrap_or(line);
        }
    }
    Ok((criteria, planned_files))
}

pub fn render_facts(facts: &[RepositoryFact]) -> String {
    let item = |RepositoryFact { path, line, fact }: &RepositoryFact| {
        let line = line.map(|line| format!(" line {line}")).unwrap_or_default();
        format!("- `{path}`{line}: {}\n", fact.trim().replace('\n', "\n  "))
    };
    format!(
        "# Repository facts\n\n{}",
        facts.iter().map(item).collect::<String>()
    )
}

pub fn parse_facts(text: &str) -> Result<Vec<RepositoryFact>> {
    let item = |line: &str| {
        let (path, rest) = line.strip_prefix("- `")?.split_once('`')?;
        let (place, fact) = rest.split_once(':')?;
        let line = if place.is_empty() {
            None
        } else {
            Some(place.strip_prefix(" line ")?.parse().ok()?)
        };
        Some(RepositoryFact {
            path: path.into(),
            line,
            fact: fact.trim().into(),
        })
    };
    let mut facts = Vec::<RepositoryFact>::new();
    for (number, line) in (1..).zip(text.lines()) {
        if let Some((last, more)) = facts.last_mut().zip(line.strip_prefix("  ")) {
            last.fact += &format!("\n{more}");
        } else if !line.trim().is_empty() && !line.starts_with("# ") {
            facts.push(item(line).ok_or_else(|| {
                let hint = "Write each fact as: - `path` line 12: the fact";
                Refusal::invalid(
                    format!("Line {number} of the repository facts is not understood."),
                    hint,
                )
            })?);
        }
    }
    Ok(facts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn criteria_survive_text_that_looks_like_structure() {
        let criteria = vec![
            Criterion {
                id: "가1".into(),
                text: "a\n\n## B\n```sh\ntrue\n```\nGuard".into(),
                check: None,
                guard: false,
            },
            Criterion {
                id: "B".into(),
                text: "> b".into(),
                check: Some("echo '\n```\n# Planned files\n'".into()),
                guard: true,
            },
        ];
        let planned = vec!["src/**".to_owned()];
        let text = render_criteria(&criteria, &planned);
        assert_eq!(
            parse_criteria(&text).unwrap(),
            (criteria.clone(), planned.clone())
        );
        assert_eq!(
            parse_criteria(&text.replace('\n', "\r\n")).unwrap(),
            (criteria, planned)
        );
        assert!(
            parse_criteria("## A\ntext\n```\nnever closed")
                .unwrap_err()
                .message
                .contains("Line 3")
        );
    }

    #[test]
    fn facts_come_back() {
        let facts = vec![
            RepositoryFact {
                path: "a b:1.rs".into(),
                line: Some(3),
                fact: "one: two\n\n- `x`: three".into(),
            },
            RepositoryFact {
                path: "b".into(),
                line: None,
                fact: "four".into(),
            },
        ];
        assert_eq!(parse_facts(&render_facts(&facts)).unwrap(), facts);
    }
}
