//! `kahctl task log`: the events of a task, oldest first.

use std::process::ExitCode;

use kah_proto::text::excerpt;
use kah_proto::{EventView, Result};
use serde_json::json;

use super::target::Target;
use crate::output::{BOLD, CYAN, DIM, Format, Text, local_time};
use crate::terminal::task::heading;

/// How much of an event's note is shown.
const NOTE_LINES: usize = 4;
const NOTE_LINE_LENGTH: usize = 400;

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let detail = target.load_or_last()?.detail;
    let report = json!({"task": detail.task, "events": detail.events});
    format.page(&report, |_, text| {
        heading(&detail.task, text);
        text.end();
        let names = detail.events.iter().map(|event| event.actor.name().len());
        let actor_width = names.max().unwrap_or_default();
        for event in &detail.events {
            describe(event, actor_width, text);
        }
    })
}

fn describe(event: &EventView, actor_width: usize, text: &mut Text) {
    text.styled(DIM, local_time(&event.time));
    text.styled(CYAN, format_args!("  {:<actor_width$}  ", event.actor));
    text.styled(BOLD, event.kind.name());
    if event.from != Some(event.to) {
        text.plain(format_args!(" → {}", event.to));
    }
    if let Some(model) = &event.model {
        text.styled(DIM, format_args!("  {model}"));
    }
    text.end();

    let mut written = Vec::new();
    for artifact in &event.artifacts {
        written.push(format!("{} v{}", artifact.kind, artifact.version));
    }
    if !written.is_empty() {
        text.styled_line(DIM, format_args!("    wrote {}", written.join(", ")));
    }
    if let Some(note) = &event.note {
        start_of_note(note, text);
    }
}

fn start_of_note(note: &str, text: &mut Text) {
    let lines = note.lines().filter(|line| !line.trim().is_empty());
    for (index, line) in lines.enumerate() {
        if index == NOTE_LINES {
            text.styled_line(DIM, "    │ …");
            break;
        }
        text.styled(DIM, "    │ ");
        text.line(excerpt(line, NOTE_LINE_LENGTH));
    }
}
