//! The decisions that show what is being decided, and ask.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{Action, Change, CheckOutcome, CodeChanges, Policy, Request, Result, Seen, State, TaskDetail};

use super::status::heading;
use super::{Opened, Target};
use crate::output::{BOLD, CYAN, DIM, Format, GREEN, RED, Text, YELLOW, confirm, is_interactive, with_progress};

#[derive(Args)]
pub struct Confirmed {
    #[command(flatten)]
    pub target: Target,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Confirmed {
    pub fn should_ask(&self) -> bool {
        !self.yes && is_interactive()
    }
}

#[derive(Args)]
pub struct Approve {
    #[command(flatten)]
    common: Confirmed,
    /// Only if the design's hash starts with this
    #[arg(long, value_name = "PREFIX")]
    hash: Option<String>,
    /// Also accept changes made to the working tree since it was recorded
    #[arg(long)]
    accept_changes: bool,
}

#[derive(Args)]
pub struct Complete {
    #[command(flatten)]
    common: Confirmed,
    /// Complete although validation has not passed
    #[arg(long = "override", requires = "reason")]
    overriding: bool,
    /// Why, for the history
    #[arg(long, requires = "overriding", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Only if the design's hash starts with this
    #[arg(long, value_name = "PREFIX")]
    hash: Option<String>,
}

impl Opened {
    pub(super) fn tree_changes(&mut self) -> Result<Vec<Change>> {
        let request = Request::TreeChanges(self.selector());
        with_progress("Checking the working tree", || self.client.call(request))
    }
}

pub fn approve(arguments: Approve, format: Format) -> Result<ExitCode> {
    let Approve { common, hash, mut accept_changes } = arguments;
    let mut seen = Seen { hash, changes: None };
    let mut opened = common.target.open_as_user("approve")?;
    let task = opened.detail.task.clone();
    // In any other state there is nothing to ask, and the daemon says why.
    if common.should_ask()
        && matches!(task.state, State::AwaitingApproval | State::AwaitingUserDecision)
        && !task.approved
    {
        let changes =
            opened.tree_changes().or_else(|refusal| if accept_changes { Ok(vec![]) } else { Err(refusal) })?;
        let mut text = Text::default();
        heading(&task, &mut text);
        task.artifacts.iter().for_each(|artifact| _ = text.field("", &artifact.path));
        criteria(&opened.detail, &mut text);
        if task.state == State::AwaitingUserDecision {
            text.end().styled(YELLOW, "The review rejected this design. Approving overrules it.").end();
        }
        changed_tree(&changes, &mut text).end().print_to_stderr();
        let also = if changes.is_empty() { "Approve" } else { "Accept these changes and approve" };
        confirm(&format!("{also} version {} of the design?", task.design_version))?;
        accept_changes |= !changes.is_empty();
        seen = Seen { hash: seen.hash.or(task.design_hash), changes: Some(changes) };
    }
    opened.step(Action::Approve { accept_changes }, seen, format)
}

pub fn complete(arguments: Complete, format: Format) -> Result<ExitCode> {
    let Complete { common, overriding, reason, mut hash } = arguments;
    let mut opened = common.target.open_as_user("complete")?;
    let task = opened.detail.task.clone();
    if common.should_ask() && (task.state == State::AwaitingCompletionApproval || overriding && task.approved) {
        let mut text = Text::default();
        heading(&task, &mut text);
        criteria(&opened.detail, &mut text);
        match opened.client.call(Request::CodeChanges { task: opened.selector(), patch: false }) {
            Ok(changes) => changed_files(&changes, &opened.detail, &mut text),
            Err(refusal) => _ = text.end().refusal(&refusal),
        }
        text.end().print_to_stderr();
        confirm(if overriding { "Complete the task, overriding its validation?" } else { "Complete the task?" })?;
        hash = hash.or(task.design_hash);
    }
    opened.step(Action::Complete { override_reason: reason }, Seen { hash, changes: None }, format)
}

pub fn resume(arguments: Confirmed, format: Format) -> Result<ExitCode> {
    let mut opened = arguments.target.open_as_user("resume")?;
    let mut seen = Seen::default();
    if opened.detail.task.paused {
        let mut text = Text::default();
        let present: Policy = opened.client.call(Request::Policy)?;
        let (old, new) = (serde_json::json!(opened.detail.policy), serde_json::json!(present));
        for (key, value) in new.as_object().into_iter().flatten().filter(|(key, value)| old[key] != **value) {
            text.line(format_args!("The policy's {key} changes from {} to {value}.", old[key]));
        }
        let changes = opened.tree_changes().unwrap_or_default();
        changed_tree(&changes, &mut text);
        if !format.json {
            text.print_to_stderr();
        }
        if arguments.should_ask() {
            confirm(&format!("Resume \"{}\" with the present tree and policy?", opened.detail.task.title))?;
            seen.changes = Some(changes);
        }
    }
    opened.step(Action::Resume, seen, format)
}

fn changed_tree<'a>(changes: &[Change], text: &'a mut Text) -> &'a mut Text {
    if !changes.is_empty() {
        text.end().styled(YELLOW, "The working tree has changed since it was recorded:").end();
        text.changes(changes, "  (the design cites or plans this)");
    }
    text
}

/// Each criterion with its check, and with the validator's finding once there is one.
pub fn criteria(detail: &TaskDetail, text: &mut Text) {
    text.end().styled(BOLD, "Acceptance criteria").end();
    let indented = |text: &str| text.replace('\n', "\n      ");
    for criterion in &detail.criteria {
        let finding = detail.judgements.iter().find(|finding| finding.id == criterion.id);
        match finding.map(|finding| finding.met) {
            Some(true) => text.styled(GREEN, "  ✓ "),
            Some(false) => text.styled(RED, "  ✗ "),
            None => text.plain("  - "),
        };
        text.styled(BOLD, &criterion.id).line(format_args!(" {}", indented(&criterion.text)));
        match &criterion.check {
            Some(check) => text.styled(CYAN, format_args!("    $ {}", indented(check))).end(),
            None => text.styled(DIM, "    no check: judged by the model only").end(),
        };
        let evidence = detail.evidence.as_ref().filter(|evidence| evidence.counts);
        match evidence
            .and_then(|evidence| Some((evidence.caller, evidence.checks.iter().find(|run| run.id == criterion.id)?)))
        {
            Some((caller, run)) => {
                let colour = if run.outcome == CheckOutcome::Passed { GREEN } else { RED };
                text.styled(colour, format_args!("      {}", run.summary()))
                    .styled(DIM, format_args!(", run by {caller}"))
                    .end();
            }
            None if criterion.check.is_some() && detail.task.approved => {
                _ = text.styled(YELLOW, "      not run on this tree").end()
            }
            None => {}
        }
        if let Some(finding) = finding {
            text.styled(DIM, format_args!("    {}", indented(&finding.evidence))).end();
        }
    }
}

/// The daemon's own list of changed files, with those outside the plan first.
pub fn changed_files(changes: &CodeChanges, detail: &TaskDetail, text: &mut Text) {
    const SHOWN: usize = 40;
    let (planned, unplanned): (Vec<_>, Vec<_>) = changes.files.iter().cloned().partition(|file| file.in_design);
    for (files, style, title) in
        [(&unplanned, YELLOW.bold(), "Changed, and not in the plan"), (&planned, BOLD, "Changed files")]
    {
        if !files.is_empty() {
            text.end()
                .styled(style, format_args!("{title} ({})", files.len()))
                .end()
                .changes(&files[..files.len().min(SHOWN)], "");
        }
        if files.len() > SHOWN {
            text.styled(DIM, format_args!("  … and {} more", files.len() - SHOWN)).end();
        }
    }
    if changes.files.is_empty() {
        text.end().styled(YELLOW, "No file has changed.").end();
    }
    if !detail.left_out.is_empty() {
        text.styled(
            DIM,
            format_args!("Created by the checks, and not listed: {}", kah_proto::text::some_of(&detail.left_out, 10)),
        )
        .end();
    }
}
