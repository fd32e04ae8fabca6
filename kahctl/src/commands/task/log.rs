use std::process::ExitCode;

use kah_proto::Result;
use kah_proto::text::excerpt;
use serde_json::json;

use super::Target;
use crate::output::{BOLD, CYAN, DIM, Format, local_time};
use crate::terminal::task::heading;

const NOTE_LINES: usize = 4;

pub fn run(target: &Target, format: Format) -> Result<ExitCode> {
    let detail = target.open_or_last()?.detail;
    format.page(
        &json!({"task": detail.task, "events": detail.events}),
        |_, text| {
            heading(&detail.task, text);
            text.end();
            for event in &detail.events {
                text.styled(DIM, local_time(&event.time))
                    .styled(CYAN, format_args!("  {:<8}", event.actor))
                    .styled(BOLD, &event.action);
                if event.from != Some(event.to) {
                    text.plain(format_args!(" → {}", event.to));
                }
                event
                    .model
                    .iter()
                    .for_each(|model| _ = text.styled(DIM, format_args!("  {model}")));
                text.end();
                let written: Vec<_> = event
                    .artifacts
                    .iter()
                    .map(|artifact| format!("{} v{}", artifact.kind, artifact.version))
                    .collect();
                if !written.is_empty() {
                    text.styled(DIM, format_args!("    wrote {}", written.join(", ")))
                        .end();
                }
                let mut note = event
                    .note
                    .iter()
                    .flat_map(|note| note.lines())
                    .filter(|line| !line.trim().is_empty());
                note.by_ref()
                    .take(NOTE_LINES)
                    .for_each(|line| _ = text.styled(DIM, "    │ ").line(excerpt(line, 400)));
                note.next()
                    .into_iter()
                    .for_each(|_| _ = text.styled(DIM, "    │ …").end());
            }
        },
    )
}
