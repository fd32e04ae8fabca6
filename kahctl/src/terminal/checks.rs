//! The results of checks, a line for each.

use kah_proto::text::tail;
use kah_proto::{CheckOutcome, CheckRun, Criterion, Flag};

use crate::output::{BOLD, DIM, GREEN, RED, Text, YELLOW};

/// How much of a failed check's output is shown.
const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

/// `before` is the result of the same check before the work, if it was run then.
pub fn result_line(run: &CheckRun, before: Option<&CheckRun>, text: &mut Text) {
    if run.outcome == CheckOutcome::Passed {
        text.styled(GREEN, "✓ ").styled(BOLD, &run.id);
        text.plain(format_args!(" {}", run.summary_with_last_line()));
    } else {
        text.styled(RED, "✗ ").styled(BOLD, &run.id);
        text.styled(RED, format_args!(" {}", run.summary()));
    }
    if let Some(before) = before {
        let mut result = before.outcome.to_string();
        if let Some(line) = before.last_line() {
            result += &format!(": {line}");
        }
        text.styled(DIM, format_args!("  (before the work it {result})"));
    }
    text.end();
}

/// The command and the end of its output, unless the check passed.
pub fn failure_output(run: &CheckRun, text: &mut Text) {
    if run.outcome == CheckOutcome::Passed {
        return;
    }
    let command = run.command.replace('\n', "\n    ");
    text.styled_line(DIM, format_args!("  $ {command}"));
    let lines: Vec<_> = tail(&run.output, SHOWN_BYTES).lines().collect();
    let first_shown = lines.len().saturating_sub(SHOWN_LINES);
    for line in &lines[first_shown..] {
        text.styled(DIM, "  │ ").line(line);
    }
}

/// Before the work, a failure is the good result, unless the criterion is a guard.
pub fn line_before_the_work(run: &CheckRun, criterion: &Criterion) -> Text {
    let (style, remark) = match (run.outcome, criterion.guard) {
        (CheckOutcome::Passed, true) => (GREEN, "as a guard should"),
        (CheckOutcome::Failed, false) => (GREEN, "as it should before the work"),
        (CheckOutcome::Passed, false) => (YELLOW, "although nothing is implemented"),
        (CheckOutcome::Failed, true) => (YELLOW, "although it is a guard"),
        _ => (YELLOW, "so it says nothing"),
    };
    let mut text = Text::default();
    text.plain("  ").styled(BOLD, &run.id);
    text.styled(style, format_args!(" {}, {remark}", run.outcome));
    if let Some(line) = run.last_line() {
        text.styled(DIM, format_args!(": {line}"));
    }
    text.end();
    text
}

/// The daemon's warnings about the checks.
pub fn flags(flags: &[Flag], text: &mut Text) {
    if !flags.is_empty() {
        text.end();
    }
    for flag in flags {
        text.styled_line(YELLOW, format_args!("! {}", flag.text));
    }
}
