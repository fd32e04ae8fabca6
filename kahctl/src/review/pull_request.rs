//! Design, approval and evidence as one Markdown text.

use kah_proto::text::{fenced, quoted};
use kah_proto::{ArtifactKind, ArtifactText, Party, Result};
use pulldown_cmark::{Event, Parser, Tag};

use super::markdown::OPTIONS;
use super::{Opened, title_of};

pub fn write(opened: &mut Opened) -> Result<String> {
    let (detail, version) = (opened.detail.clone(), opened.detail.task.design_version);
    let task = &detail.task;
    let mut text = format!("# {}\n\n- Task: `{}`, {}, `{}`\n", plain(&task.title), task.id, task.kind, task.state);
    text.extend(task.design_hash.iter().map(|hash| format!("- Design: version {version}, hash `{hash}`\n")));
    let by_user = |action| detail.events.iter().rfind(|event| event.actor == Party::User && event.action == action);
    let decisions = [("Approved", by_user("approve").filter(|_| task.approved)), ("Completed", by_user("complete"))];
    for (what, event) in decisions.into_iter().filter_map(|(what, event)| Some((what, event?))) {
        let note = event.note.as_deref().map(|note| format!(". {}", plain(note))).unwrap_or_default();
        text += &format!("- {what} by the user at {}{note}\n", event.time);
    }
    text += if task.approved { "" } else { "- Not approved\n" };

    text += if detail.criteria.is_empty() { "" } else { "\n## Acceptance criteria\n" };
    for criterion in &detail.criteria {
        let finding = detail.judgements.iter().find(|finding| finding.id == criterion.id);
        let verdict = finding.map_or("not validated", |finding| if finding.met { "met" } else { "not met" });
        text += &format!("\n### {}: {verdict}\n\n{}\n\n", plain(&criterion.id), nested(&criterion.text));
        text += &match (&criterion.check, detail.run_of(criterion)) {
            (None, _) => "No check: judged by the model only.\n".into(),
            (Some(check), None) => fenced("sh", check) + "\nThe check was not run on this tree.\n",
            (Some(check), Some((caller, run))) => {
                format!("{}\nThe check {}; run by {}.\n", fenced("sh", check), run.summary(), caller)
            }
        };
        text.extend(finding.map(|finding| format!("\n{}", quoted(&nested(&finding.evidence)))));
    }

    let files = opened.code_changes(false).map(|changes| changes.files);
    match &files {
        Ok(files) if files.is_empty() => {}
        Ok(files) => {
            text += "\n## Changed files\n\n";
            text.extend(files.iter().map(|file| {
                format!(
                    "- {}: {}{}\n",
                    plain(&file.path),
                    file.change,
                    if file.in_design { "" } else { ", **not in the plan**" }
                )
            }));
        }
        Err(refusal) => text += &format!("\n## Changed files\n\n{}\n", plain(&refusal.message)),
    }
    // The output of the checks stays out: it is long, and may hold secrets.
    let mut artifacts = opened.design(version);
    artifacts.retain(|artifact| artifact.kind != ArtifactKind::AcceptanceCriteria);
    artifacts.extend(opened.about(
        version,
        &[ArtifactKind::CodexReview, ArtifactKind::ImplementationReport, ArtifactKind::ValidationReport],
    ));
    for ArtifactText { artifact, text: body, intact } in opened.texts(&artifacts)? {
        let warning = if intact { "" } else { "**This file was edited or removed after it was submitted.**\n\n" };
        text += &format!(
            "\n## {}\n\n{warning}{}\n",
            title_of(artifact.kind),
            nested(super::without_title(artifact.kind, &body))
        );
    }
    Ok(text)
}

/// One line in which no character is markup.
fn plain(text: &str) -> String {
    let escaped =
        |c: char| "\\`*_[]<>#|~&".contains(c).then_some('\\').into_iter().chain([if c == '\n' { ' ' } else { c }]);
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
            Event::Start(Tag::Heading { .. }) => {
                edits.push((range.start + source.trim_end().trim_end_matches(['=', '-']).len(), "\\".into()))
            }
            Event::InlineHtml(_) => {
                edits.extend(source.match_indices('<').map(|(at, _)| (range.start + at, "\\".into())))
            }
            // With its tags escaped, the inside would be Markdown that nobody has looked at.
            Event::Start(Tag::HtmlBlock) => return fenced("markdown", text).trim_end().into(),
            Event::Start(Tag::Image { .. }) => edits.push((range.start, "\\".into())),
            Event::Start(Tag::CodeBlock(_)) if range.end == probed.len() => {
                edits.push((
                    text.len(),
                    format!("\n{}", source.chars().take_while(|c| "`~".contains(*c)).collect::<String>()),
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
