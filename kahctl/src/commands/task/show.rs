//! `kahctl task show`: one artifact, or the whole design.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{ArtifactKind, ArtifactText, EventView, Result};
use serde_json::json;

use super::target::TargetAndKind;
use crate::output::{Format, Text, YELLOW, is_terminal};
use crate::review::{LoadedTask, title_with_author, without_title};
use crate::terminal;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    what: TargetAndKind,
    /// An earlier version: of the design, or of another kind of artifact
    #[arg(long, value_name = "N")]
    version: Option<u32>,
    /// The Markdown as it was written, which is also what a pipe gets
    #[arg(long)]
    raw: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let (target, kind) = arguments.what.split()?;
    let mut loaded = target.load_or_last()?;
    let artifacts = match kind {
        Some(kind) => vec![loaded.artifact(kind, arguments.version)?],
        None => whole_design(&mut loaded, arguments.version)?,
    };
    let report = json!({"task": loaded.detail.task, "artifacts": artifacts});
    format.page(&report, |_, text| {
        if is_terminal() && !arguments.raw {
            terminal::task::heading(&loaded.detail.task, text);
            terminal::task::artifacts(&artifacts, &loaded.detail.events, text);
            return;
        }
        for shown in &artifacts {
            warn_if_edited(shown);
            if kind.is_some() {
                as_written(shown, text);
            } else {
                with_title(shown, &loaded.detail.events, text);
            }
        }
    })
}

/// A version of the design with its review. Without a `version`, the newest.
fn whole_design(loaded: &mut LoadedTask, version: Option<u32>) -> Result<Vec<ArtifactText>> {
    if let Some(version) = version {
        loaded.check_version(version)?;
    }
    let version = version.unwrap_or(loaded.detail.task.design_version);
    let mut artifacts = loaded.design(version);
    artifacts.extend(loaded.about(version, &[ArtifactKind::DesignReview]));
    loaded.texts(&artifacts)
}

fn warn_if_edited(shown: &ArtifactText) {
    if shown.intact {
        return;
    }
    let path = &shown.artifact.path;
    let mut warning = Text::default();
    warning.styled(YELLOW, "warning");
    warning.line(format_args!(": {path} was edited or removed."));
    warning.print_to_stderr();
}

fn as_written(shown: &ArtifactText, text: &mut Text) {
    text.plain(&shown.text);
    if !shown.text.ends_with('\n') {
        text.end();
    }
}

fn with_title(shown: &ArtifactText, events: &[EventView], text: &mut Text) {
    let kind = shown.artifact.kind;
    let body = without_title(kind, &shown.text).trim_end();
    let title = title_with_author(&shown.artifact, events);
    text.line(format_args!("# {title}\n\n{body}\n"));
}
