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

/// Returns the criteria and the planned files.
pub fn parse_criteria(text: &str) -> Result<(Vec<Criterion>, Vec<String>)> {
    let hint = "Write each criterion as `## ID`, then its text, then at most one fenced block with its check. \
                A line `Guard` marks one that should hold before the work too. \
                List planned files as `- glob` under `# Planned files`.";
    let mut criteria = Vec::<Criterion>::new();
    let mut planned_files = Vec::new();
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
            continue;
        } else if in_planned_files {
            let item = line.strip_prefix("- ").ok_or_else(misplaced)?;
            planned_files.push(item.trim().trim_matches('`').to_owned());
        } else {
            let criterion = criteria.last_mut().ok_or_else(misplaced)?;
            if is_guard_line(line) {
                criterion.guard = true;
            } else if line.starts_with("```") {
                if criterion.check.is_some() {
                    return Err(misplaced());
                }
                let check = read_fenced(line, &mut lines).ok_or_else(misplaced)?;
                criterion.check = Some(check);
            } else {
                if !criterion.text.is_empty() {
                    criterion.text.push('\n');
                }
                criterion.text += unquoted(line);
            }
        }
    }
    Ok((criteria, planned_files))
}

fn is_guard_line(line: &str) -> bool {
    let marks = [GUARD, "guard", "guard: true"];
    marks
        .iter()
        .any(|mark| line.trim().eq_ignore_ascii_case(mark))
}

fn unquoted(line: &str) -> &str {
    match line.strip_prefix('>') {
        Some(rest) => rest.strip_prefix(' ').unwrap_or(rest),
        None => line,
    }
}

/// Reads the block that the line `opening` starts. `None` if it is never closed.
fn read_fenced<'a>(opening: &str, lines: impl Iterator<Item = (usize, &'a str)>) -> Option<String> {
    let fence: String = opening.chars().take_while(|c| *c == '`').collect();
    let mut body = Vec::new();
    for (_, line) in lines {
        if line.trim_end() == fence {
            return Some(body.join("\n"));
        }
        body.push(line);
    }
    None
}

/// One list item for each fact. Its further lines are indented.
pub fn render_facts(facts: &[RepositoryFact]) -> String {
    let mut text = "# Repository facts\n\n".to_owned();
    for RepositoryFact { path, line, fact } in facts {
        text += &format!("- `{path}`");
        if let Some(line) = line {
            text += &format!(" line {line}");
        }
        let indented = fact.trim().replace('\n', "\n  ");
        text += &format!(": {indented}\n");
    }
    text
}

pub fn parse_facts(text: &str) -> Result<Vec<RepositoryFact>> {
    let mut facts = Vec::<RepositoryFact>::new();
    for (number, line) in (1..).zip(text.lines()) {
        if let Some(last) = facts.last_mut()
            && let Some(more) = line.strip_prefix("  ")
        {
            last.fact += &format!("\n{more}");
            continue;
        }
        if line.trim().is_empty() || line.starts_with("# ") {
            continue;
        }
        let Some(fact) = parse_fact(line) else {
            return Err(Refusal::invalid(
                format!("Line {number} of the repository facts is not understood."),
                "Write each fact as: - `path` line 12: the fact",
            ));
        };
        facts.push(fact);
    }
    Ok(facts)
}

/// Reads the first line of a fact.
fn parse_fact(item: &str) -> Option<RepositoryFact> {
    let (path, rest) = item.strip_prefix("- `")?.split_once('`')?;
    let (position, fact) = rest.split_once(':')?;
    let line = if position.is_empty() {
        None
    } else {
        Some(position.strip_prefix(" line ")?.parse().ok()?)
    };
    Some(RepositoryFact {
        path: path.into(),
        line,
        fact: fact.trim().into(),
    })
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
