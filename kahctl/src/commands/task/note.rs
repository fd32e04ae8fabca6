//! `kahctl task note` and `kahctl task answer`: the user's words in the middle of a task.

use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use kah_proto::{Action, Code, Refusal, Result, Seen};

use super::step;
use super::target::Target;
use crate::commands::SlotOption;
use crate::input::{keeping_typed, read_text};
use crate::output::Format;

const SHORTEST_PREFIX: usize = 3;

// clap cannot leave out the first of two words, so they are sorted out here.
#[derive(Args)]
pub struct Arguments {
    /// A task's id, or three or more of its first characters [default: the slot's active task]
    #[arg(value_name = "ID", allow_hyphen_values = true)]
    first: Option<String>,
    /// In quotes, or - for standard input
    #[arg(value_name = "TEXT", allow_hyphen_values = true)]
    second: Option<String>,
    #[arg(hide = true)]
    more: Vec<String>,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn note(arguments: Arguments, format: Format) -> Result<ExitCode> {
    run("note", arguments, format, |text| Action::Note { text })
}

pub fn answer(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let action = |text| Action::Answer {
        text,
        in_window: false,
    };
    run("answer", arguments, format, action)
}

fn run(
    name: &str,
    arguments: Arguments,
    format: Format,
    action: fn(String) -> Action,
) -> Result<ExitCode> {
    let misused = |problem: &str| {
        let hint = format!("Run `kahctl task {name} [ID] \"TEXT\"`, with the text in quotes.");
        Refusal::invalid(problem, hint)
    };
    let (id, text) = match (arguments.first, arguments.second) {
        (Some(text), None) if !looks_like_an_id(&text) => (None, text),
        (_, None) | (None, _) => return Err(misused("The text is missing.")),
        // The first word of a text without quotes could be how an id begins.
        (Some(id), Some(text)) if id.len() >= SHORTEST_PREFIX && arguments.more.is_empty() => {
            (Some(id), text)
        }
        _ => return Err(misused("The text must be one argument.")),
    };
    let target = Target {
        id,
        slot: arguments.slot,
    };
    let mut loaded = match target.load_as_user(name) {
        Err(refusal) if refusal.code == Code::NoTask && target.id.is_some() => {
            let hint = format!(
                "{} A text of several words must be in quotes.",
                refusal.hint
            );
            return Err(Refusal { hint, ..refusal });
        }
        loaded => loaded?,
    };
    if target.id.is_none() && is_prefix_of(&loaded.detail.task.id, &text) {
        return Err(misused("That is the task's id, and the text is missing."));
    }
    let mut submit = |text| step::run(&mut loaded, action(text), Seen::default(), format);
    if text == "-" {
        keeping_typed(name, read_text(name, Path::new("-"))?, submit)
    } else {
        submit(text)
    }
}

fn looks_like_an_id(word: &str) -> bool {
    let rest = word.strip_prefix("task_");
    rest.is_some_and(|rest| rest.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// A shorter word may be an option's number, or "ok".
fn is_prefix_of(id: &str, word: &str) -> bool {
    word.len() >= SHORTEST_PREFIX && id.trim_start_matches("task_").starts_with(word)
}
