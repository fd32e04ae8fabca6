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

// clap cannot leave out the first of two words, so they are sorted out here.
#[derive(Args)]
pub struct Arguments {
    /// A task's id or a unique prefix of it [default: the slot's active task]; then the text, in quotes, or - for
    /// standard input
    #[arg(value_name = "WORDS")]
    words: Vec<String>,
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
    let (id, text) = match &arguments.words[..] {
        [] => return Err(misused("The text is missing.")),
        [only] if looks_like_an_id(only) => return Err(misused("The text is missing.")),
        [text] => (None, text),
        [id, text] => (Some(id.clone()), text),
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
    let mut submit = |text| step::run(&mut loaded, action(text), Seen::default(), format);
    if text == "-" {
        keeping_typed(name, read_text(name, Path::new("-"))?, submit)
    } else {
        submit(text.clone())
    }
}

fn looks_like_an_id(word: &str) -> bool {
    let rest = word.strip_prefix("task_");
    rest.is_some_and(|rest| rest.chars().all(|c| c.is_ascii_alphanumeric()))
}
