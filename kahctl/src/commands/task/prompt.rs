//! The question at the end of `kahctl task review`, and the step that the answer leads to.

use std::process::ExitCode;

use kah_proto::{Action, Change, Choice, Result, Seen};

use super::approve::{BeforeOptions, approve};
use super::step;
use crate::input::{keeping_typed, with_editor};
use crate::output::{Format, Text, ask, page};
use crate::review::LoadedTask;
use crate::terminal;

/// Each answer's key, the same key under a Korean input method, and its word.
const ANSWERS: [(&str, &str, &str); 8] = [
    ("a", "ㅁ", "approve"),
    ("c", "ㅊ", "complete"),
    ("o", "ㅐ", "override"),
    ("r", "ㄱ", "request changes"),
    ("n", "ㅜ", "new design"),
    ("d", "ㅇ", "diff"),
    ("s", "ㄴ", "show"),
    ("l", "ㅣ", "leave"),
];

/// The step carries what was shown, so the daemon refuses it if that is out of date.
pub fn decide(
    mut loaded: LoadedTask,
    changes: Vec<Change>,
    before: BeforeOptions,
    format: Format,
) -> Result<ExitCode> {
    let Some(choice) = ask_for_choice(&mut loaded, !changes.is_empty())? else {
        say!("Nothing was changed.");
        return Ok(ExitCode::SUCCESS);
    };
    let mut seen = step::seen_design(loaded.detail.task.design_hash.clone());
    if loaded.detail.task.approved {
        seen.tree_hash = Some(loaded.detail.tree_hash.clone());
    }
    if choice == Choice::Approve {
        let accept_changes = !changes.is_empty();
        if accept_changes {
            seen.changes = Some(changes);
        }
        return approve(&mut loaded, accept_changes, None, seen, before, format);
    }

    let submit = |reason| {
        let action = choice.action(reason).expect("the prompt offers only steps");
        step::run(&mut loaded, action, seen, format)
    };
    if choice == Choice::Complete {
        return submit(String::new());
    }
    let reason = ask("Why? One line, or just Enter for your editor:")?;
    if reason.is_empty() {
        with_editor("reason", "", submit)
    } else {
        keeping_typed("reason", reason, submit)
    }
}

/// Asks until the user makes a choice. `None` means that the user leaves without one.
fn ask_for_choice(loaded: &mut LoadedTask, tree_changed: bool) -> Result<Option<Choice>> {
    let is_approved = loaded.detail.task.approved;
    let forward = loaded.detail.task.forward_offer().map(|offer| offer.choice);
    let (forward_key, label) = match forward {
        Some(Choice::Approve) if tree_changed => ("a", "[a]pprove, accepting the changed files"),
        Some(Choice::Approve) => ("a", "[a]pprove"),
        Some(Choice::Complete) => ("c", "[c]omplete"),
        _ => ("o", "[o]verride and complete"),
    };
    let mut question = format!("\n{label}, [r]equest changes, ");
    if is_approved {
        question += "[d]iff of the code, [n]ew design, ";
    }
    question += "[s]how the design, [l]eave?";

    loop {
        let answer = ask(&question)?.to_lowercase();
        let mut text = Text::default();
        match key_of(&answer) {
            key if key == forward_key && forward.is_some() => return Ok(forward),
            "r" if is_approved => return Ok(Some(Choice::Rework)),
            "r" => return Ok(Some(Choice::Revise)),
            "n" if is_approved => return Ok(Some(Choice::Revise)),
            "l" | "q" | "" => return Ok(None),
            "d" if is_approved => {
                let code = loaded.code_changes(true)?;
                terminal::diff::draw(&code.diffs, &code.files, &mut text);
            }
            "s" => {
                let sections = loaded.design(loaded.detail.task.design_version);
                terminal::task::artifacts(
                    &loaded.texts(&sections)?,
                    &loaded.detail.events,
                    &mut text,
                );
            }
            _ => {
                text.line("Type one of the letters in brackets.");
            }
        }
        page(&text);
    }
}

/// Asks for the answer to the question that has just been shown.
pub fn answer(mut loaded: LoadedTask, format: Format) -> Result<ExitCode> {
    let typed = ask("\nYour answer, in one line. Just Enter leaves:")?;
    if typed.is_empty() {
        say!("Nothing was changed.");
        return Ok(ExitCode::SUCCESS);
    }
    let situation = loaded.detail.task.situation.take();
    let seen = Seen {
        question: situation.and_then(|it| Some(it.question?.question)),
        ..Seen::default()
    };
    keeping_typed("answer", typed, |text| {
        let in_window = false;
        step::run(
            &mut loaded,
            Action::Answer { text, in_window },
            seen,
            format,
        )
    })
}

/// Turns a whole word or a Korean letter into its key.
fn key_of(answer: &str) -> &str {
    for (key, korean, word) in ANSWERS {
        if answer == korean || answer == word {
            return key;
        }
    }
    answer
}
