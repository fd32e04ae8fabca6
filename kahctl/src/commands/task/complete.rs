//! `kahctl task complete`: shows the evidence, asks, and ends the task.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{Action, Choice, Result, Seen};

use super::step;
use super::target::TargetToConfirm;
use crate::output::{Format, Text, confirm};
use crate::review::LoadedTask;
use crate::terminal::task::{changed_files, changed_tree, criteria, heading};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: TargetToConfirm,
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

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut loaded = arguments.common.target.load_as_user("complete")?;
    let (choice, question) = if arguments.overriding {
        (
            Choice::Override,
            "Complete the task, overriding its validation?",
        )
    } else {
        (Choice::Complete, "Complete the task?")
    };
    let mut hash = arguments.hash;
    // If the choice is not open there is nothing to ask, and the daemon says why.
    if arguments.common.should_ask() && loaded.has_choice(choice) {
        show_evidence(&mut loaded)?;
        confirm(question)?;
        hash = hash.or(loaded.detail.task.design_hash.clone());
    }
    let action = Action::Complete {
        override_reason: arguments.reason,
    };
    let seen = Seen {
        hash,
        tree_hash: Some(loaded.detail.tree_hash.clone()),
        ..Seen::default()
    };
    step::run(&mut loaded, action, seen, format)
}

fn show_evidence(loaded: &mut LoadedTask) -> Result<()> {
    let changes = step::tree_changes(loaded)?;
    let mut text = Text::default();
    heading(&loaded.detail.task, &mut text);
    criteria(&loaded.detail, &mut text);
    changed_files(loaded.code_changes(false), &loaded.detail, &mut text);
    changed_tree(&changes, &mut text);
    text.end().print_to_stderr();
    Ok(())
}
