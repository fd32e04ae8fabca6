//! `kahctl task resume`: shows what changed during the pause, and goes on.

use std::process::ExitCode;

use kah_proto::{Action, Policy, Request, Result, Seen};
use serde_json::json;

use super::step;
use super::target::TargetToConfirm;
use crate::output::{Format, Text, confirm};
use crate::terminal::task::changed_tree;

pub fn run(arguments: TargetToConfirm, format: Format) -> Result<ExitCode> {
    let mut loaded = arguments.target.load_as_user("resume")?;
    let mut seen = Seen::default();
    // If it is not paused there is nothing to ask, and the daemon says so.
    if loaded.detail.task.paused {
        let mut text = Text::default();
        let present: Policy = loaded.daemon.call(Request::Policy)?;
        changed_policy(&loaded.detail.policy, &present, &mut text);
        let changes = step::tree_changes(&mut loaded).unwrap_or_default();
        changed_tree(&changes, &mut text);
        if !format.json {
            text.print_to_stderr();
        }
        if arguments.should_ask() {
            let title = &loaded.detail.task.title;
            confirm(&format!(
                "Resume \"{title}\" with the present tree and policy?"
            ))?;
            seen.changes = Some(changes);
        }
    }
    step::run(&mut loaded, Action::Resume, seen, format)
}

/// A line for each setting that differs.
fn changed_policy(old: &Policy, new: &Policy, text: &mut Text) {
    let old = json!(old);
    let new = json!(new);
    let Some(settings) = new.as_object() else {
        return;
    };
    for (key, value) in settings {
        let old_value = &old[key];
        // `roles` is only for new tasks. This one keeps its own.
        if key != "roles" && old_value != value {
            text.line(format_args!(
                "The policy's {key} changes from {old_value} to {value}."
            ));
        }
    }
}
