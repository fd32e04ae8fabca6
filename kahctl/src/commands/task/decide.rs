//! The decisions that show what is being decided, and ask.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{Action, Choice, Policy, Request, Result, Seen};

use super::Target;
use crate::output::{Format, Text, confirm, is_interactive, with_progress};
use crate::terminal::task::{changed_files, changed_tree, criteria, heading};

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

pub fn complete(arguments: Complete, format: Format) -> Result<ExitCode> {
    let Complete {
        common,
        overriding,
        reason,
        mut hash,
    } = arguments;
    let mut opened = common.target.open_as_user("complete")?;
    let task = opened.detail.task.clone();
    if common.should_ask()
        && opened.detail.choices.contains(if overriding {
            &Choice::Override
        } else {
            &Choice::Complete
        })
    {
        let changes = with_progress("Checking the working tree", || opened.tree_changes())?;
        if !changes.is_empty() {
            opened.mark_as_stale();
        }
        let mut text = Text::default();
        heading(&task, &mut text);
        criteria(&opened.detail, &mut text);
        changed_files(opened.code_changes(false), &opened.detail, &mut text);
        changed_tree(&changes, &mut text).end().print_to_stderr();
        confirm(if overriding {
            "Complete the task, overriding its validation?"
        } else {
            "Complete the task?"
        })?;
        hash = hash.or(task.design_hash);
    }
    opened.step(
        Action::Complete {
            override_reason: reason,
        },
        Seen {
            hash,
            tree_hash: Some(opened.detail.tree_hash.clone()),
            changes: None,
        },
        format,
    )
}

pub fn resume(arguments: Confirmed, format: Format) -> Result<ExitCode> {
    let mut opened = arguments.target.open_as_user("resume")?;
    let mut seen = Seen::default();
    if opened.detail.task.paused {
        let mut text = Text::default();
        let present: Policy = opened.daemon.call(Request::Policy)?;
        let (old, new) = (
            serde_json::json!(opened.detail.policy),
            serde_json::json!(present),
        );
        for (key, value) in new
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| old[key] != **value)
        {
            text.line(format_args!(
                "The policy's {key} changes from {} to {value}.",
                old[key]
            ));
        }
        let changes = with_progress("Checking the working tree", || opened.tree_changes())
            .unwrap_or_default();
        changed_tree(&changes, &mut text);
        if !format.json {
            text.print_to_stderr();
        }
        if arguments.should_ask() {
            confirm(&format!(
                "Resume \"{}\" with the present tree and policy?",
                opened.detail.task.title
            ))?;
            seen.changes = Some(changes);
        }
    }
    opened.step(Action::Resume, seen, format)
}
