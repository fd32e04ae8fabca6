use std::process::ExitCode;

use clap::Args;
use kah_proto::{ArtifactKind, Result};
use serde_json::json;

use super::edit;
use crate::output::{Format, Text, YELLOW};
use crate::review::{title_of, without_title};
use crate::terminal;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    what: edit::Arguments,
    /// An earlier version: of the design, or of another kind of artifact
    #[arg(long, value_name = "N")]
    version: Option<u32>,
    /// The Markdown as it was written, which is also what a pipe gets
    #[arg(long)]
    raw: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let (target, kind) = arguments.what.split()?;
    let mut opened = target.open_or_last()?;
    let artifacts = match kind {
        Some(kind) => vec![opened.artifact(kind, arguments.version)?],
        None => {
            let version = arguments
                .version
                .map_or(Ok(opened.detail.task.design_version), |version| {
                    opened.check_version(version)
                })?;
            opened.texts(
                &[
                    opened.design(version),
                    opened.about(version, &[ArtifactKind::CodexReview]),
                ]
                .concat(),
            )?
        }
    };
    format.page(
        &json!({"task": opened.detail.task, "artifacts": artifacts}),
        |_, text| {
            if terminal::is_terminal() && !arguments.raw {
                terminal::task::heading(&opened.detail.task, text);
                return terminal::task::artifacts(&artifacts, text);
            }
            for shown in &artifacts {
                if !shown.intact {
                    Text::default()
                        .styled(YELLOW, "warning")
                        .line(format_args!(
                            ": {} was edited or removed.",
                            shown.artifact.path
                        ))
                        .print_to_stderr();
                }
                match kind {
                    Some(_) => text
                        .plain(&shown.text)
                        .plain(if shown.text.ends_with('\n') { "" } else { "\n" }),
                    None => text.line(format_args!(
                        "# {}\n\n{}\n",
                        title_of(shown.artifact.kind),
                        without_title(shown.artifact.kind, &shown.text).trim_end()
                    )),
                };
            }
        },
    )
}
