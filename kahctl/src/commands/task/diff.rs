//! `kahctl task diff`: how the design or the code has changed.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{Result, patch_text};
use serde_json::json;

use super::target::Target;
use crate::output::{BOLD, Format, Text, is_terminal, with_progress};
use crate::review::LoadedTask;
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
    let mut loaded = arguments.target.load_or_last()?;
    if arguments.implementation {
        return code_diff(&mut loaded, format);
    }
    let newest = loaded.detail.task.design_version;
    let to = arguments.to.unwrap_or(newest);
    let previous = to.saturating_sub(1).max(1);
    let from = arguments.from.unwrap_or(previous);
    let diffs = loaded.design_diffs(from, to)?;
    if newest == 1 {
        remark(
            &format!(
                "The design has only one version. Read it with `kahctl task show {}`.",
                loaded.detail.task.id
            ),
            format,
        );
    } else if diffs.is_empty() {
        remark(&format!("Versions {from} and {to} are the same."), format);
    }
    let patch = patch_text(&diffs);
    let report = json!({"from": from, "to": to, "patch": patch, "diffs": diffs});
    format.page(&report, |_, text| {
        if is_terminal() && !diffs.is_empty() {
            text.styled_line(BOLD, format_args!("From version {from} to version {to}"));
        }
        terminal::diff::draw(&diffs, &[], text);
    })
}

fn code_diff(loaded: &mut LoadedTask, format: Format) -> Result<ExitCode> {
    let changes = with_progress("Comparing the working tree", || loaded.code_changes(true))?;
    if changes.files.is_empty() {
        remark("No file has changed.", format);
    }
    // The diffs can be large, so the JSON is built only if it is wanted.
    if format.json {
        let report = json!({
            "files": changes.files,
            "patch": patch_text(&changes.diffs),
            "diffs": changes.diffs,
        });
        return format.report(&report, |_, _| {});
    }
    format.page(&(), |_, text| {
        terminal::diff::draw(&changes.diffs, &changes.files, text);
    })
}

/// Goes to standard error, so that a pipe gets nothing but the patch.
fn remark(remark: &str, format: Format) {
    if !format.json {
        Text::default().line(remark).print_to_stderr();
    }
}
