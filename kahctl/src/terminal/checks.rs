//! The results of checks, a line for each.

use kah_proto::{CheckOutcome, CheckRun, Criterion, Flag};

use crate::output::{BOLD, DIM, GREEN, RED, Text, YELLOW};

/// How much of a failed check's output is shown.
const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

pub fn result_line(run: &CheckRun, before: Option<&CheckRun>, text: &mut Text) {
    if run.outcome == CheckOutcome::Passed {
        text.styled(GREEN, "✓ ")
            .styled(BOLD, &run.id)
            .plain(format_args!(" {}", run.summary_with_last_line()));
    } else {
        text.styled(RED, "✗ ")
            .styled(BOLD, &run.id)
            .styled(RED, format_args!(" {}", run.summary()));
    }
    if let Some(before) = before {
        let last_line = before
            .last_line()
            .map(|line| format!(": {line}"))
            .unwrap_or_default();
        text.styled(
            DIM,
            format_args!("  (before the work it {}{last_line})", before.outcome),
        );
    }
    text.end();
}

pub fn failure_output(run: &CheckRun, text: &mut Text) {
    if run.outcome == CheckOutcome::Passed {
        return;
    }
    text.styled(
        DIM,
        format_args!("  $ {}", run.command.replace('\n', "\n    ")),
    )
    .end();
    let lines: Vec<_> = kah_proto::text::tail(&run.output, SHOWN_BYTES)
        .lines()
        .collect();
    for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
        text.styled(DIM, "  │ ").line(line);
    }
}

/// Here a failure is the good result, unless the criterion is a guard.
pub fn line_before_the_work(run: &CheckRun, criterion: &Criterion) -> Text {
    let (style, remark) = match (run.outcome, criterion.guard) {
        (CheckOutcome::Passed, true) => (GREEN, "as a guard should"),
        (CheckOutcome::Failed, false) => (GREEN, "as it should before the work"),
        (CheckOutcome::Passed, false) => (YELLOW, "although nothing is implemented"),
        (CheckOutcome::Failed, true) => (YELLOW, "although it is a guard"),
        _ => (YELLOW, "so it says nothing"),
    };
    let mut text = Text::default();
    text.plain("  ")
        .styled(BOLD, &run.id)
        .styled(style, format_args!(" {}, {remark}", run.outcome));
    if let Some(line) = run.last_line() {
        text.styled(DIM, format_args!(": {line}"));
    }
    text.end();
    text
}

pub fn flags(flags: &[Flag], text: &mut Text) {
    if !flags.is_empty() {
        text.end();
    }
    for flag in flags {
        text.styled(YELLOW, format_args!("! {}", flag.text)).end();
    }
}
