//! `kahctl task review`: shows all that the user needs for a decision, and asks for it.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{ArtifactKind, Cause, Result, State};
use serde_json::json;

use super::approve::BeforeOptions;
use super::target::Target;
use super::{prompt, step};
use crate::output::{Format, Text, YELLOW, is_interactive, page};
use crate::review::LoadedTask;
use crate::terminal::task::{artifacts, changed_files, changed_tree, criteria, heading, section};
use crate::terminal::{self, situation};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    before: BeforeOptions,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut loaded = arguments.target.load_as_user("review")?;
    let changes = step::tree_changes(&mut loaded);
    if format.json {
        let mut report = json!(loaded.detail);
        report["tree_changes"] = json!(changes?);
        report["changed_files"] = json!(loaded.code_changes(false)?.files);
        return format.report(&report, |_, _| {});
    }
    let task = loaded.detail.task.clone();
    let mut text = Text::default();
    heading(&task, &mut text);
    let cause = loaded.cause();
    if !cause.is_some_and(Cause::is_decision) {
        situation::describe(&task, text.end());
        if cause == Some(Cause::Question) && is_interactive() {
            text.print();
            return prompt::answer(loaded, format);
        }
        situation::choices(&task, text.end());
        text.print();
        return Ok(ExitCode::SUCCESS);
    }
    artifacts(
        &loaded.texts(&loaded.notes())?,
        &loaded.detail.events,
        &mut text,
    );
    if task.approved {
        implementation(&mut loaded, &mut text)?;
    } else {
        design(&mut loaded, &mut text)?;
        arguments.before.announce(&loaded, &mut text);
    }
    let changes = match changes {
        Ok(changes) => changes,
        Err(refusal) => {
            text.end().refusal(&refusal);
            Vec::new()
        }
    };
    changed_tree(&changes, &mut text);
    let is_blocked = task
        .forward_offer()
        .is_some_and(|offer| offer.blocked.is_some());
    if task.state == State::AwaitingUserDecision || is_blocked || !is_interactive() {
        text.end().styled_line(YELLOW, &task.next_action);
    }
    if !is_interactive() {
        situation::choices(&task, &mut text);
    }
    page(&text);
    if is_interactive() {
        prompt::decide(loaded, changes, arguments.before, format)
    } else {
        Ok(ExitCode::SUCCESS)
    }
}

/// The design, or only what is new in it since the user's last decision, and its review.
fn design(loaded: &mut LoadedTask, text: &mut Text) -> Result<()> {
    let version = loaded.detail.task.design_version;
    if let Some(decided) = loaded.last_decided() {
        let title = format!("Changes since version {decided}, which you last decided on");
        section(&title, text);
        let diffs = loaded.design_diffs(decided, version)?;
        if diffs.is_empty() {
            text.line("There are none.");
        } else {
            terminal::diff::draw(&diffs, &[], text);
        }
    } else {
        let mut sections = loaded.design(version);
        // The criteria follow below, with their checks.
        sections.retain(|section| section.kind != ArtifactKind::AcceptanceCriteria);
        artifacts(&loaded.texts(&sections)?, &loaded.detail.events, text);
    }
    let review = loaded.texts(&loaded.about(version, &[ArtifactKind::DesignReview]))?;
    artifacts(&review, &loaded.detail.events, text);
    if review.is_empty() {
        text.end();
        text.styled_line(YELLOW, "This version has not been reviewed.");
    }
    criteria(&loaded.detail, text);
    if !loaded.detail.planned_files.is_empty() {
        let files = loaded.detail.planned_files.join(", ");
        text.end().line(format_args!("Planned files: {files}"));
    }
    Ok(())
}

/// The reports, the evidence and the changed files.
fn implementation(loaded: &mut LoadedTask, text: &mut Text) -> Result<()> {
    artifacts(
        &loaded.texts(&loaded.reports())?,
        &loaded.detail.events,
        text,
    );
    criteria(&loaded.detail, text);
    changed_files(loaded.code_changes(false), &loaded.detail, text);
    Ok(())
}
