//! Design, approval and evidence as one Markdown text.

use kah_proto::text::{fenced, quoted};
use kah_proto::{
    ArtifactKind, ArtifactText, Change, Criterion, EventKind, EventView, Result, TaskDetail,
};
use pulldown_cmark::{Event, Parser, Tag};

use super::markdown::OPTIONS;
use super::stages::not_passed_in_words;
use super::{
    LoadedTask, STALE_VERDICT, UNVERIFIED, cast_in_words, exemptions, judgement_of,
    title_with_author, without_title,
};

/// The output of the checks stays out: it is long, and may hold secrets.
pub fn write(loaded: &mut LoadedTask) -> Result<String> {
    // A tree that cannot be compared makes the verdict stale, like one that has changed.
    let _ = loaded.tree_changes();
    let detail = &loaded.detail;
    let mut text = summary(detail);
    if !detail.flags.is_empty() {
        text += "\n## Flagged by kah\n\n";
        for flag in &detail.flags {
            text += &format!("- {}\n", plain(&flag.text));
        }
    }
    if !detail.criteria.is_empty() {
        text += "\n## Acceptance criteria\n";
        for criterion in &detail.criteria {
            text += &criterion_section(detail, criterion);
        }
    }

    let files: String = match loaded.code_changes(false) {
        Ok(changes) => changes.files.iter().map(file_line).collect(),
        Err(refusal) => plain(&refusal.message) + "\n",
    };
    if !files.is_empty() {
        text += &format!("\n## Changed files\n\n{files}");
    }

    let version = loaded.detail.task.design_version;
    let mut artifacts = loaded.design(version);
    artifacts.retain(|artifact| artifact.kind != ArtifactKind::AcceptanceCriteria);
    artifacts.extend(loaded.notes());
    artifacts.extend(loaded.about(version, &[ArtifactKind::DesignReview]));
    artifacts.extend(loaded.reports());
    for artifact in loaded.texts(&artifacts)? {
        text += &artifact_section(&artifact, &loaded.detail.events);
    }
    Ok(text)
}

fn artifact_section(shown: &ArtifactText, events: &[EventView]) -> String {
    let kind = shown.artifact.kind;
    let title = title_with_author(&shown.artifact, events);
    let mut text = format!("\n## {title}\n\n");
    if !shown.intact {
        text += "**This file was edited or removed after it was submitted.**\n\n";
    }
    text += &nested(without_title(kind, &shown.text));
    text + "\n"
}

fn summary(detail: &TaskDetail) -> String {
    let task = &detail.task;
    let mut text = format!("# {}\n\n", plain(&task.title));
    if task.unverified {
        text += &format!("**{UNVERIFIED}**\n\n");
    }
    text += &format!("- Task: `{}`, {}, `{}`", task.id, task.kind, task.state);
    if task.unverified {
        text += ", unverified";
    }
    text += "\n";
    if let Some(stages) = not_passed_in_words(task) {
        text += &format!("- **Not passed: {stages}.**\n");
    }
    text += &format!("- Roles: {}\n", cast_in_words(&task.roles));
    for own_work in &task.own_work {
        text += &format!("- **{}**\n", plain(&own_work.text));
    }
    if let Some(hash) = &task.design_hash {
        text += &format!("- Design: version {}, hash `{hash}`\n", task.design_version);
    }
    if task.approved {
        let is_approval = |event: &&EventView| matches!(event.kind, EventKind::Approve { .. });
        if let Some(event) = detail.events.iter().rfind(is_approval) {
            text += &decision_line("Approved", event);
        }
        let is_completion = |event: &&EventView| matches!(event.kind, EventKind::Complete { .. });
        if let Some(event) = detail.events.iter().rfind(is_completion) {
            text += &decision_line("Completed", event);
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

fn decision_line(what: &str, event: &EventView) -> String {
    let mut line = format!("- {what} by the user at {}", event.time);
    if let Some(note) = &event.note {
        line += &format!(". {}", plain(note));
    }
    line + "\n"
}

fn criterion_section(detail: &TaskDetail, criterion: &Criterion) -> String {
    let judgement = judgement_of(detail, criterion);
    let verdict = match judgement {
        Some(judgement) if judgement.met => "met",
        Some(_) => "not met",
        None if detail.task.unverified => "unverified",
        None if detail.verdict_is_stale => "stale",
        None => "not validated",
    };
    let mut text = format!("\n### {}: {verdict}\n\n", plain(&criterion.id));
    text += &nested(&criterion.text);
    text += "\n\n";
    if let Some(check) = &criterion.check {
        text += &fenced("sh", check);
        if let Some((caller, run)) = detail.run_of(criterion) {
            text += &format!("\nThe check {}; run by {caller}.\n", run.summary());
        } else if !detail.task.unverified {
            text += "\nThe check was not run on this tree.\n";
        }
    } else {
        text += "No check: judged by the model only.\n";
    }
    if let Some(before) = detail.run_before(criterion) {
        text += &format!("Before the work it {}.", before.outcome);
        if criterion.guard {
            text += " It is a guard.";
        }
        text += "\n";
    }
    if let Some(judgement) = judgement {
        text += "\n";
        text += &quoted(&nested(&judgement.evidence));
    }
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
    if file.is_unplanned() {
        line += ", **not in the plan**";
    }
    line + "\n"
}

/// One line in which no character is markup.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.replace('\n', " ").chars() {
        if "\\`*_[]<>#|~&".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Markdown that stays inside its section: lower headings, no HTML, no image and no fence left open.
fn nested(text: &str) -> String {
    let text = text.trim_end();
    // A fence that is left open shows itself by taking in this last paragraph.
    let extended = format!("{text}\n\n.");
    // Each is a position in `text`, and what to insert there.
    let mut insertions = Vec::new();
    for (event, range) in Parser::new_ext(&extended, OPTIONS).into_offset_iter() {
        let source = &extended[range.clone()];
        match event {
            Event::Start(Tag::Heading { level, .. }) if source.starts_with('#') => {
                // Two levels lower, but Markdown has only six.
                let more = (6 - level as usize).min(2);
                insertions.push((range.start, "#".repeat(more)));
            }
            Event::Start(Tag::Heading { .. }) => {
                // With its underline escaped, it is a paragraph.
                let words = source.trim_end().trim_end_matches(['=', '-']);
                insertions.push((range.start + words.len(), "\\".into()));
            }
            Event::InlineHtml(_) => {
                for (offset, _) in source.match_indices('<') {
                    insertions.push((range.start + offset, "\\".into()));
                }
            }
            // If only its tags were escaped, its content would become Markdown that was not checked.
            Event::Start(Tag::HtmlBlock) => return fenced("markdown", text).trim_end().into(),
            Event::Start(Tag::Image { .. }) => insertions.push((range.start, "\\".into())),
            Event::Start(Tag::CodeBlock(_)) if range.end == extended.len() => {
                let after_fence = source.trim_start_matches(['`', '~']);
                let fence = &source[..source.len() - after_fence.len()];
                insertions.push((text.len(), format!("\n{fence}")));
            }
            _ => {}
        }
    }

    insertions.sort_by_key(|(position, _)| *position);
    let mut nested = String::new();
    let mut copied = 0;
    for (position, insertion) in insertions {
        nested += &text[copied..position];
        nested += &insertion;
        copied = position;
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
