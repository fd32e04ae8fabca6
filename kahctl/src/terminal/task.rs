//! The parts that several `task` commands show.

use anstyle::Style;
use kah_proto::{
    ArtifactText, Change, CheckOutcome, CodeChanges, Criterion, EventView, Origin, Result,
    StageName, StageOutcome, TaskDetail, TaskView,
};
use unicode_width::UnicodeWidthStr;

use crate::output::{BOLD, CYAN, DIM, GREEN, RED, Text, YELLOW};
use crate::review::stages::{self, Progress};
use crate::review::{
    STALE_VERDICT, UNVERIFIED, cast_in_words, exemptions, judgement_of, title_with_author,
    without_title,
};

/// How many files of each group are listed.
const SHOWN_FILES: usize = 40;

/// Enough of a hash to tell two designs apart, and to pass to `--hash`.
fn short_hash(hash: &str) -> &str {
    hash.get(..12).unwrap_or(hash)
}

/// The task's state, with a remark if it is unverified, paused or was completed by override.
pub fn state_of(task: &TaskView) -> String {
    if task.unverified {
        format!("{} (unverified)", task.state)
    } else if task.paused {
        format!("{} (paused)", task.state)
    } else if let Some(outcome) = stages::outcome_of(StageName::Completion, task) {
        format!("{} ({outcome})", task.state)
    } else {
        task.state.to_string()
    }
}

/// The first lines of a report: which task this is, and where it stands.
pub fn heading(task: &TaskView, text: &mut Text) {
    text.styled(BOLD, &task.title);
    text.styled_line(DIM, format_args!("  {} in slot {}", task.id, task.slot));
    stage_line(task, text);
    if task.unverified {
        text.styled_line(RED.bold(), UNVERIFIED);
    }
    text.field("State", state_of(task));
    if let Some(hash) = &task.design_hash {
        let version = task.design_version;
        let mut design = format!("version {version}, hash {}", short_hash(hash));
        if task.approved {
            design += ", approved";
        }
        text.field("Design", design);
    }
    text.field("Roles", cast_in_words(&task.roles));
    own_work(task, text);
}

/// A warning for each agent that judges what it made itself.
pub fn own_work(task: &TaskView, text: &mut Text) {
    for own_work in &task.own_work {
        text.styled_line(YELLOW, format_args!("! {}", own_work.text));
    }
}

fn stage_line(task: &TaskView, text: &mut Text) {
    let stages = stages::of(task, &[]);
    if stages.is_empty() {
        return;
    }
    for (index, stage) in stages.iter().enumerate() {
        if index > 0 {
            text.styled(DIM, " ─ ");
        }
        let (style, symbol) = match stage.progress {
            Progress::Done => (GREEN, '✓'),
            Progress::Current => (YELLOW.bold(), '●'),
            Progress::Ahead => (DIM, '○'),
            Progress::NotPassed(outcome) => mark_of(outcome),
        };
        text.styled(style, format_args!("{symbol} {}", stage.name));
        if let Progress::NotPassed(outcome) = stage.progress {
            text.styled(style, format_args!(" ({outcome})"));
        }
    }
    text.end();
}

fn mark_of(outcome: StageOutcome) -> (Style, char) {
    match outcome {
        StageOutcome::Skipped => (YELLOW, '»'),
        StageOutcome::Failed => (RED, '✗'),
        StageOutcome::Overruled | StageOutcome::Overridden => (YELLOW, '!'),
        StageOutcome::Unproven => (YELLOW, '?'),
    }
}

/// A line across the screen with `title` in it, which starts a section.
pub fn section(title: &str, text: &mut Text) {
    let rest = super::width().saturating_sub(title.width() + 4);
    text.end();
    text.styled(DIM, "── ");
    text.styled(CYAN.bold(), title);
    text.styled_line(DIM, format_args!(" {}", "─".repeat(rest)));
    text.end();
}

/// A section for each artifact, with its Markdown laid out.
pub fn artifacts(artifacts: &[ArtifactText], events: &[EventView], text: &mut Text) {
    for shown in artifacts {
        let artifact = &shown.artifact;
        let title = title_with_author(artifact, events);
        section(&format!("{title}, v{}", artifact.version), text);
        if !shown.intact {
            let path = &artifact.path;
            let warning = format!("{path} was edited or removed after it was submitted.");
            text.styled_line(RED.bold(), warning);
            text.end();
        }
        let body = without_title(artifact.kind, &shown.text);
        super::markdown::draw(body, text);
    }
}

/// How the tree differs from its record, if it does.
pub fn changed_tree(changes: &[Change], text: &mut Text) {
    if changes.is_empty() {
        return;
    }
    text.end();
    text.styled_line(
        YELLOW,
        "The working tree has changed since it was recorded:",
    );
    text.changes(changes, "  (the design cites or plans this)");
}

/// Each criterion with its check, and with the validator's judgement once there is one.
pub fn criteria(detail: &TaskDetail, text: &mut Text) {
    section("Acceptance criteria", text);
    for criterion in &detail.criteria {
        let judgement = judgement_of(detail, criterion);
        match judgement {
            Some(judgement) if judgement.met => text.styled(GREEN, "  ✓ "),
            Some(_) => text.styled(RED, "  ✗ "),
            None => text.plain("  - "),
        };
        text.styled(BOLD, &criterion.id);
        text.plain(format_args!(" {}", indented(&criterion.text)));
        if criterion.guard {
            text.styled(DIM, "  (guard)");
        }
        text.end();
        check_and_results(detail, criterion, text);
        if let Some(judgement) = judgement {
            let evidence = indented(&judgement.evidence);
            text.styled_line(DIM, format_args!("    {evidence}"));
        }
    }
    if detail.verdict_is_stale {
        text.end();
        text.styled_line(YELLOW.bold(), STALE_VERDICT);
    }
    super::checks::flags(&detail.flags, text);
}

fn check_and_results(detail: &TaskDetail, criterion: &Criterion, text: &mut Text) {
    let Some(check) = &criterion.check else {
        text.styled_line(DIM, "    no check: judged by the model only");
        return;
    };
    text.styled_line(CYAN, format_args!("    $ {}", indented(check)));
    if let Some(before) = detail.run_before(criterion) {
        let summary = before.summary_with_last_line();
        text.styled_line(DIM, format_args!("      before the work: {summary}"));
    }
    if let Some((caller, run)) = detail.run_of(criterion) {
        let colour = match run.outcome {
            CheckOutcome::Passed => GREEN,
            _ => RED,
        };
        let summary = run.summary_with_last_line();
        text.styled(colour, format_args!("      {summary}"));
        text.styled_line(DIM, format_args!("  (run by {caller})"));
    } else if detail.task.approved {
        text.styled_line(YELLOW, "      not run on this tree");
    }
}

/// Indents all lines but the first, so that none looks like another criterion.
fn indented(text: &str) -> String {
    text.replace('\n', "\n      ")
}

/// The daemon's own list of changed files, with those outside the plan first.
pub fn changed_files(changes: Result<CodeChanges>, detail: &TaskDetail, text: &mut Text) {
    let mut files = match changes {
        Ok(changes) => changes.files,
        Err(refusal) => {
            text.end().refusal(&refusal);
            return;
        }
    };
    if files.is_empty() {
        text.end();
        text.styled_line(YELLOW, "No file has changed.");
    }

    // A check can write thousands of files. They go last, so that the work stays in view.
    files.sort_by_key(|file| file.origin.is_some());
    let mut unplanned = Vec::new();
    let mut planned = Vec::new();
    let mut pulled = Vec::new();
    for file in files {
        if file.origin == Some(Origin::Pulled) {
            pulled.push(file);
        } else if file.is_unplanned() {
            unplanned.push(file);
        } else {
            planned.push(file);
        }
    }
    let id = &detail.task.id;
    file_group(
        "Changed, and not in the plan",
        YELLOW.bold(),
        &unplanned,
        id,
        text,
    );
    file_group("Changed files", BOLD, &planned, id, text);
    file_group("Came with a pull", BOLD, &pulled, id, text);

    for (label, globs) in exemptions(detail) {
        text.end();
        text.styled_line(YELLOW, format_args!("{label}: {globs}"));
    }
}

fn file_group(title: &str, style: Style, files: &[Change], id: &str, text: &mut Text) {
    if files.is_empty() {
        return;
    }
    text.end();
    text.styled_line(style, format_args!("{title} ({})", files.len()));
    let shown = files.len().min(SHOWN_FILES);
    text.changes(&files[..shown], "");
    let more = files.len() - shown;
    if more > 0 {
        let remark = format!("  … and {more} more, in `kahctl task diff {id} --implementation`");
        text.styled_line(DIM, remark);
    }
}
