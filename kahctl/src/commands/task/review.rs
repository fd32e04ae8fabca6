//! The one command for the user's turn.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{ArtifactKind, Change, CheckOutcome, Choice, Party, Result, Seen, State};

use super::Target;
use super::approve::{BeforeOptions, approve};
use crate::input::{keeping_typed, with_editor};
use crate::output::{Format, Text, YELLOW, ask, is_interactive, with_progress};
use crate::review::Opened;
use crate::terminal::task::{artifacts, changed_files, changed_tree, criteria, heading, rule};
use crate::terminal::{self, page};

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

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    before: BeforeOptions,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut opened = arguments.target.open_as_user("review")?;
    let changes = with_progress("Checking the working tree", || opened.tree_changes());
    if !changes.as_ref().is_ok_and(Vec::is_empty) {
        opened.mark_as_stale();
    }
    if format.json {
        let mut report = serde_json::json!(opened.detail);
        (report["tree_changes"], report["changed_files"]) = (
            serde_json::json!(changes?),
            serde_json::json!(opened.code_changes(false)?.files),
        );
        return format.report(&report, |_, _| {});
    }
    let task = opened.detail.task.clone();
    let mut text = Text::default();
    heading(&task, &mut text);
    if task.waiting_on != Some(Party::User) || task.paused || opened.detail.is_checking_before {
        text.end()
            .line("Nothing waits for your decision.")
            .line(&task.next_action)
            .print();
        return Ok(ExitCode::SUCCESS);
    }
    if task.approved {
        implementation(&mut opened, &mut text)
    } else {
        design(&mut opened, &mut text)
    }?;
    if !task.approved {
        arguments.before.announce(&opened, &mut text);
    }
    let changes = changes
        .inspect_err(|refusal| _ = text.end().refusal(refusal))
        .unwrap_or_default();
    changed_tree(&changes, &mut text);
    if task.approved && !changes.is_empty() {
        text.line("Before you can complete it, run `kahctl task accept-changes` or `kahctl task restore`.");
    }
    if task.state == State::AwaitingUserDecision || !is_interactive() {
        text.end().styled(YELLOW, &task.next_action).end();
    }
    page(&text);
    if is_interactive() {
        decide(opened, changes, arguments.before, format)
    } else {
        Ok(ExitCode::SUCCESS)
    }
}

fn design(opened: &mut Opened, text: &mut Text) -> Result<()> {
    let version = opened.detail.task.design_version;
    if let Some(decided) = opened.last_decided() {
        rule(
            &format!("Changes since version {decided}, which you last decided on"),
            text,
        );
        match opened.design_diffs(decided, version)? {
            diffs if diffs.is_empty() => _ = text.line("There are none."),
            diffs => terminal::diff::draw(&diffs, &[], text),
        }
    } else {
        let mut sections = opened.design(version);
        sections.retain(|section| section.kind != ArtifactKind::AcceptanceCriteria);
        artifacts(&opened.texts(&sections)?, text);
    }
    let review = opened.texts(&opened.about(version, &[ArtifactKind::CodexReview]))?;
    artifacts(&review, text);
    if review.is_empty() {
        text.end()
            .styled(YELLOW, "Codex has not reviewed this version.")
            .end();
    }
    criteria(&opened.detail, text);
    if !opened.detail.planned_files.is_empty() {
        text.end().line(format_args!(
            "Planned files: {}",
            opened.detail.planned_files.join(", ")
        ));
    }
    Ok(())
}

fn implementation(opened: &mut Opened, text: &mut Text) -> Result<()> {
    artifacts(&opened.texts(&opened.reports())?, text);
    criteria(&opened.detail, text);
    changed_files(opened.code_changes(false), &opened.detail, text);
    Ok(())
}

/// Each decision carries what was shown, and is refused if that has moved on.
fn decide(
    mut opened: Opened,
    changes: Vec<Change>,
    before: BeforeOptions,
    format: Format,
) -> Result<ExitCode> {
    let (task, choices) = (opened.detail.task.clone(), opened.detail.choices.clone());
    let has_failed = opened
        .detail
        .evidence
        .iter()
        .flat_map(|evidence| &evidence.run.checks)
        .any(|run| run.outcome != CheckOutcome::Passed);
    let is_open =
        |choice: &Choice| choices.contains(choice) && !(has_failed && *choice == Choice::Complete);
    let forward = [Choice::Approve, Choice::Complete, Choice::Override]
        .into_iter()
        .find(is_open);
    let (key, label) = match forward {
        Some(Choice::Approve) if changes.is_empty() => ("a", "[a]pprove"),
        Some(Choice::Approve) => ("a", "[a]pprove, accepting the changed files"),
        Some(Choice::Complete) => ("c", "[c]omplete"),
        _ => ("o", "[o]verride and complete"),
    };
    let more = if task.approved {
        "[d]iff of the code, [n]ew design, "
    } else {
        ""
    };
    let choice = loop {
        let mut text = Text::default();
        let answer = ask(&format!(
            "\n{label}, [r]equest changes, {more}[s]how the design, [l]eave?"
        ))?
        .to_lowercase();
        match ANSWERS
            .iter()
            .find(|(_, korean, word)| answer == *korean || answer == *word)
            .map_or(answer.as_str(), |(key, ..)| key)
        {
            given
                if given == key
                    && let Some(forward) = forward =>
            {
                break forward;
            }
            "r" => {
                break if task.approved {
                    Choice::Rework
                } else {
                    Choice::Revise
                };
            }
            "n" if task.approved => break Choice::Revise,
            "d" if task.approved => opened
                .code_changes(true)
                .map(|code| terminal::diff::draw(&code.diffs, &code.files, &mut text))?,
            "s" => artifacts(
                &opened.texts(&opened.design(task.design_version))?,
                &mut text,
            ),
            "l" | "q" | "" => {
                say!("Nothing was changed.");
                return Ok(ExitCode::SUCCESS);
            }
            _ => _ = text.line("Type one of the letters in brackets."),
        }
        page(&text);
    };
    let accepts = choice == Choice::Approve && !changes.is_empty();
    let seen = Seen {
        hash: task.design_hash,
        tree_hash: task.approved.then(|| opened.detail.tree_hash.clone()),
        changes: accepts.then_some(changes),
    };
    if choice == Choice::Approve {
        return approve(&mut opened, accepts, seen, before, format);
    }
    let submit = |reason| opened.step(choice.action(reason, false, false), seen, format);
    match choice {
        Choice::Complete => submit(String::new()),
        _ => match ask("Why? One line, or just Enter for your editor:")? {
            reason if reason.is_empty() => with_editor("reason", "", submit),
            reason => keeping_typed("reason", reason, submit),
        },
    }
}
