//! The parts that several `task` commands show.

use kah_proto::{
    ArtifactText, Change, CheckOutcome, CodeChanges, Origin, Result, TaskDetail, TaskView,
};

use crate::output::{BOLD, CYAN, DIM, GREEN, RED, Text, YELLOW};
use crate::review::stages::{self, Progress};
use crate::review::{STALE_VERDICT, UNVERIFIED, exemptions, title_of, without_title};

/// Enough of a hash to tell two designs apart, and to pass to `--hash`.
pub fn short_hash(hash: &str) -> &str {
    hash.get(..12).unwrap_or(hash)
}

pub fn state_of(task: &TaskView) -> String {
    match task {
        TaskView {
            unverified: true, ..
        } => format!("{} (unverified)", task.state),
        TaskView { paused: true, .. } => format!("{} (paused)", task.state),
        _ => task.state.to_string(),
    }
}

pub fn heading(task: &TaskView, text: &mut Text) {
    text.styled(BOLD, &task.title)
        .styled(DIM, format_args!("  {} in slot {}", task.id, task.slot))
        .end();
    pipeline(task, text);
    if task.unverified {
        text.styled(RED.bold(), UNVERIFIED).end();
    }
    text.field("State", state_of(task));
    if let Some(hash) = &task.design_hash {
        let approved = if task.approved { ", approved" } else { "" };
        text.field(
            "Design",
            format_args!(
                "version {}, hash {}{approved}",
                task.design_version,
                short_hash(hash)
            ),
        );
    }
}

fn pipeline(task: &TaskView, text: &mut Text) {
    let stages = stages::of(task);
    for (index, stage) in stages.iter().enumerate() {
        let (style, mark) = match stage.progress {
            Progress::Done => (GREEN, '✓'),
            Progress::Current => (YELLOW.bold(), '●'),
            Progress::Ahead => (DIM, '○'),
        };
        text.styled(style, format_args!("{mark} {}", stage.name))
            .styled(
                DIM,
                if index + 1 < stages.len() {
                    " ─ "
                } else {
                    ""
                },
            );
    }
    text.plain(if stages.is_empty() { "" } else { "\n" });
}

pub fn rule(title: &str, text: &mut Text) {
    let rest = super::width().saturating_sub(unicode_width::UnicodeWidthStr::width(title) + 4);
    text.end()
        .styled(DIM, "── ")
        .styled(CYAN.bold(), title)
        .styled(DIM, format_args!(" {}", "─".repeat(rest)))
        .end()
        .end();
}

pub fn artifacts(artifacts: &[ArtifactText], text: &mut Text) {
    for ArtifactText {
        artifact,
        text: body,
        intact,
    } in artifacts
    {
        rule(
            &format!("{}, v{}", title_of(artifact.kind), artifact.version),
            text,
        );
        if !intact {
            text.styled(
                RED.bold(),
                format_args!(
                    "{} was edited or removed after it was submitted.",
                    artifact.path
                ),
            )
            .end()
            .end();
        }
        super::markdown::draw(without_title(artifact.kind, body), text);
    }
}

pub fn changed_tree<'a>(changes: &[Change], text: &'a mut Text) -> &'a mut Text {
    if !changes.is_empty() {
        text.end()
            .styled(
                YELLOW,
                "The working tree has changed since it was recorded:",
            )
            .end();
        text.changes(changes, "  (the design cites or plans this)");
    }
    text
}

/// Each criterion with its check, and with the validator's finding once there is one.
pub fn criteria(detail: &TaskDetail, text: &mut Text) {
    rule("Acceptance criteria", text);
    let indented = |text: &str| text.replace('\n', "\n      ");
    for criterion in &detail.criteria {
        let finding = detail
            .judgements
            .iter()
            .find(|finding| finding.id == criterion.id);
        match finding.map(|finding| finding.met) {
            Some(true) => text.styled(GREEN, "  ✓ "),
            Some(false) => text.styled(RED, "  ✗ "),
            None => text.plain("  - "),
        };
        text.styled(BOLD, &criterion.id)
            .plain(format_args!(" {}", indented(&criterion.text)));
        text.styled(DIM, if criterion.guard { "  (guard)" } else { "" })
            .end();
        match &criterion.check {
            Some(check) => text
                .styled(CYAN, format_args!("    $ {}", indented(check)))
                .end(),
            None => text
                .styled(DIM, "    no check: judged by the model only")
                .end(),
        };
        if let Some(before) = detail.run_before(criterion) {
            text.styled(
                DIM,
                format_args!("      before the work: {}", before.summary_with_last_line()),
            )
            .end();
        }
        match detail.run_of(criterion) {
            Some((caller, run)) => {
                let colour = if run.outcome == CheckOutcome::Passed {
                    GREEN
                } else {
                    RED
                };
                text.styled(
                    colour,
                    format_args!("      {}", run.summary_with_last_line()),
                )
                .styled(DIM, format_args!("  (run by {caller})"))
                .end();
            }
            None if criterion.check.is_some() && detail.task.approved => {
                _ = text.styled(YELLOW, "      not run on this tree").end()
            }
            None => {}
        }
        if let Some(finding) = finding {
            text.styled(DIM, format_args!("    {}", indented(&finding.evidence)))
                .end();
        }
    }
    if detail.verdict_is_stale {
        text.end().styled(YELLOW.bold(), STALE_VERDICT).end();
    }
    super::checks::flags(&detail.flags, text);
}

/// The daemon's own list of changed files, with those outside the plan first.
pub fn changed_files(changes: Result<CodeChanges>, detail: &TaskDetail, text: &mut Text) {
    const SHOWN: usize = 40;
    let Ok(changes) = changes.inspect_err(|refusal| _ = text.end().refusal(refusal)) else {
        return;
    };
    if changes.files.is_empty() {
        text.end().styled(YELLOW, "No file has changed.").end();
    }
    let (pulled, mut others): (Vec<_>, Vec<_>) = changes
        .files
        .into_iter()
        .partition(|file| file.origin == Some(Origin::Pulled));
    // What a run wrote by the thousand must not push the work out of view.
    others.sort_by_key(|file| file.origin.is_some());
    let (unplanned, planned): (Vec<_>, Vec<_>) = others.into_iter().partition(Change::is_unplanned);
    let groups = [
        (unplanned, YELLOW.bold(), "Changed, and not in the plan"),
        (planned, BOLD, "Changed files"),
        (pulled, BOLD, "Came with a pull"),
    ];
    for (files, style, title) in groups.into_iter().filter(|(files, ..)| !files.is_empty()) {
        text.end()
            .styled(style, format_args!("{title} ({})", files.len()))
            .end();
        text.changes(&files[..files.len().min(SHOWN)], "");
        if files.len() > SHOWN {
            let more = files.len() - SHOWN;
            text.styled(
                DIM,
                format_args!("  … and {more} more, in `kahctl task diff --implementation`"),
            )
            .end();
        }
    }
    for (label, globs) in exemptions(detail) {
        text.end()
            .styled(YELLOW, format_args!("{label}: {globs}"))
            .end();
    }
}
