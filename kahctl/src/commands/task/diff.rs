use std::process::ExitCode;

use clap::Args;
use kah_proto::{Result, patch_text};
use serde_json::json;

use super::Target;
use crate::output::{BOLD, Format, Text, with_progress};
use crate::terminal;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// The older version [default: the one before the newer]
    #[arg(long, value_name = "N")]
    from: Option<u32>,
    /// The newer version [default: the newest]
    #[arg(long, value_name = "N")]
    to: Option<u32>,
    /// The code, since the implementation began
    #[arg(long, conflicts_with_all = ["from", "to"])]
    implementation: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut opened = arguments.target.open_or_last()?;
    // A pipe gets nothing but the patch.
    let remark =
        |remark: String| (!format.json).then(|| Text::default().line(remark).print_to_stderr());
    if arguments.implementation {
        let changes = with_progress("Comparing the working tree", || opened.code_changes(true))?;
        changes
            .files
            .is_empty()
            .then(|| remark("No file has changed.".into()));
        if format.json {
            let report = json!({"files": changes.files, "patch": patch_text(&changes.diffs), "diffs": changes.diffs});
            return format.report(&report, |_, _| {});
        }
        return format.page(&(), |_, text| {
            terminal::diff::draw(&changes.diffs, &changes.files, text)
        });
    }
    let to = arguments.to.unwrap_or(opened.detail.task.design_version);
    let from = arguments.from.unwrap_or(to.saturating_sub(1).max(1));
    let diffs = opened.design_diffs(from, to)?;
    match (opened.detail.task.design_version, diffs.is_empty()) {
        (1, _) => {
            remark("The design has only one version. Read it with `kahctl task show`.".into())
        }
        (_, true) => remark(format!("Versions {from} and {to} are the same.")),
        _ => None,
    };
    format.page(
        &json!({"from": from, "to": to, "patch": patch_text(&diffs), "diffs": diffs}),
        |_, text| {
            if terminal::is_terminal() && !diffs.is_empty() {
                text.styled(BOLD, format_args!("From version {from} to version {to}"))
                    .end();
            }
            terminal::diff::draw(&diffs, &[], text);
        },
    )
}
