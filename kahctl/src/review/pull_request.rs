//! Design, approval and evidence as one Markdown text.

use kah_proto::text::{fenced, quoted};
use kah_proto::{ArtifactKind, ArtifactText, Change, Criterion, Party, Result, State, TaskDetail};
use pulldown_cmark::{Event, Parser, Tag};

use super::markdown::OPTIONS;
use super::{Opened, STALE_VERDICT, UNVERIFIED, exemptions, title_of};

/// The output of the checks stays out: it is long, and may hold secrets.
pub fn write(opened: &mut Opened) -> Result<String> {
    let is_being_edited = opened.detail.task.state == State::Implementing;
    if is_being_edited
        || !opened
            .tree_changes()
            .is_ok_and(|changes| changes.is_empty())
    {
        opened.mark_as_stale();
    }
    let detail = opened.detail.clone();
    let mut text = summary(&detail);
    if !detail.flags.is_empty() {
        text += "\n## Flagged by kah\n\n";
        text.extend(
            detail
                .flags
                .iter()
                .map(|flag| format!("- {}\n", plain(&flag.text))),
        );
    }
    if !detail.criteria.is_empty() {
        text += "\n## Acceptance criteria\n";
        text.extend(
            detail
                .criteria
                .iter()
                .map(|criterion| criterion_section(&detail, criterion)),
        );
    }
    match opened.code_changes(false).map(|changes| changes.files) {
        Ok(files) if files.is_empty() => {}
        Ok(files) => {
            text += "\n## Changed files\n\n";
            text.extend(files.iter().map(file_line));
        }
        Err(refusal) => text += &format!("\n## Changed files\n\n{}\n", plain(&refusal.message)),
    }
    let version = detail.task.design_version;
    let mut artifacts = opened.design(version);
    artifacts.retain(|artifact| artifact.kind != ArtifactKind::AcceptanceCriteria);
    artifacts.extend(opened.about(version, &[ArtifactKind::CodexReview]));
    artifacts.extend(opened.reports());
    for ArtifactText {
        artifact,
        text: body,
        intact,
    } in opened.texts(&artifacts)?
    {
        let warning = if intact {
            ""
        } else {
            "**This file was edited or removed after it was submitted.**\n\n"
        };
        text += &format!(
            "\n## {}\n\n{warning}{}\n",
            title_of(artifact.kind),
            nested(super::without_title(artifact.kind, &body))
        );
    }
    Ok(text)
}

fn summary(detail: &TaskDetail) -> String {
    let task = &detail.task;
    let mut text = format!("# {}\n\n", plain(&task.title));
    if task.unverified {
        text += &format!("**{UNVERIFIED}**\n\n");
    }
    text += &format!("- Task: `{}`, {}, `{}`", task.id, task.kind, task.state);
    text += if task.unverified {
        ", unverified\n"
    } else {
        "\n"
    };
    if let Some(hash) = &task.design_hash {
        text += &format!("- Design: version {}, hash `{hash}`\n", task.design_version);
    }
    if task.approved {
        for (what, action) in [("Approved", "approve"), ("Completed", "complete")] {
            let decision = detail
                .events
                .iter()
                .rfind(|event| event.actor == Party::User && event.action == action);
            let Some(event) = decision else { continue };
            let note = event
                .note
                .as_deref()
                .map(|note| format!(". {}", plain(note)))
                .unwrap_or_default();
            text += &format!("- {what} by the user at {}{note}\n", event.time);
        }
    } else if !task.unverified {
        text += "- Not approved\n";
    }
    if detail.verdict_is_stale {
        text += &format!("- **{STALE_VERDICT}**\n");
    }
    for (label, globs) in exemptions(detail) {
        text += &format!("- {label}: {}\n", plain(&globs));
    }
    text
}

fn criterion_section(detail: &TaskDetail, criterion: &Criterion) -> String {
    let finding = detail
        .judgements
        .iter()
        .find(|finding| finding.id == criterion.id);
    let verdict = match finding {
        Some(finding) if finding.met => "met",
        Some(_) => "not met",
        None if detail.task.unverified => "unverified",
        None if detail.verdict_is_stale => "stale",
        None => "not validated",
    };
    let mut text = format!(
        "\n### {}: {verdict}\n\n{}\n\n",
        plain(&criterion.id),
        nested(&criterion.text)
    );
    text += &match (&criterion.check, detail.run_of(criterion)) {
        (None, _) => "No check: judged by the model only.\n".into(),
        (Some(check), None) if detail.task.unverified => fenced("sh", check),
        (Some(check), None) => fenced("sh", check) + "\nThe check was not run on this tree.\n",
        (Some(check), Some((caller, run))) => {
            format!(
                "{}\nThe check {}; run by {}.\n",
                fenced("sh", check),
                run.summary(),
                caller
            )
        }
    };
    if let Some(before) = detail.run_before(criterion) {
        let guard = if criterion.guard {
            " It is a guard."
        } else {
            ""
        };
        text += &format!("Before the work it {}.{guard}\n", before.outcome);
    }
    text.extend(finding.map(|finding| format!("\n{}", quoted(&nested(&finding.evidence)))));
    text
}

fn file_line(file: &Change) -> String {
    let mut line = format!("- {}: {}", plain(&file.path), file.change);
    if let Some(old_path) = &file.renamed_from {
        line += &format!(" from {}", plain(old_path));
    }
    if let Some(origin) = file.origin {
        line += &format!(", {}", origin.in_words());
    }
    line + if file.is_unplanned() {
        ", **not in the plan**\n"
    } else {
        "\n"
    }
}

/// One line in which no character is markup.
fn plain(text: &str) -> String {
    let escaped = |c: char| {
        "\\`*_[]<>#|~&"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([if c == '\n' { ' ' } else { c }])
    };
    text.chars().flat_map(escaped).collect()
}

/// Markdown that stays inside its section: lower headings, no HTML, no image and no fence left open.
fn nested(text: &str) -> String {
    const PROBE: &str = "\n\n.";
    let (probed, mut edits) = (format!("{}{PROBE}", text.trim_end()), Vec::new());
    let text = &probed[..probed.len() - PROBE.len()];
    for (event, range) in Parser::new_ext(&probed, OPTIONS).into_offset_iter() {
        let source = &probed[range.clone()];
        match event {
            Event::Start(Tag::Heading { level, .. }) if source.starts_with('#') => {
                edits.push((range.start, "#".repeat((6 - level as usize).min(2))))
            }
            // Its underline, escaped, makes it a paragraph.
            Event::Start(Tag::Heading { .. }) => edits.push((
                range.start + source.trim_end().trim_end_matches(['=', '-']).len(),
                "\\".into(),
            )),
            Event::InlineHtml(_) => edits.extend(
                source
                    .match_indices('<')
                    .map(|(at, _)| (range.start + at, "\\".into())),
            ),
            // With its tags escaped, the inside would be Markdown that nobody has looked at.
            Event::Start(Tag::HtmlBlock) => return fenced("markdown", text).trim_end().into(),
            Event::Start(Tag::Image { .. }) => edits.push((range.start, "\\".into())),
            Event::Start(Tag::CodeBlock(_)) if range.end == probed.len() => {
                edits.push((
                    text.len(),
                    format!(
                        "\n{}",
                        source
                            .chars()
                            .take_while(|c| "`~".contains(*c))
                            .collect::<String>()
                    ),
                ));
            }
            _ => {}
        }
    }
    edits.sort_by_key(|(at, _)| *at);
    let (mut nested, mut copied) = (String::new(), 0);
    for (at, insertion) in edits {
        nested = nested + &text[std::mem::replace(&mut copied, at)..at] + &insertion;
    }
    nested + &text[copied..]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_section_cannot_swallow_the_rest() {
        assert_eq!(
            super::nested("# A\n![x](y) <b>\n\n```sh\n# <kept>"),
            "### A\n\\![x](y) \\<b>\n\n```sh\n# <kept>\n```"
        );
        assert_eq!(super::nested("<!-- open"), "```markdown\n<!-- open\n```");
        assert_eq!(super::nested("Approved\n==="), "Approved\n\\===");
    }
}
