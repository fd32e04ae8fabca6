//! `kahctl task export`: the task as Markdown, for a pull request.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use kah_proto::home::Home;
use kah_proto::{IoContext, Result};
use serde_json::json;

use super::target::Target;
use crate::output::{Format, clean};
use crate::overwrite::{Exports, ask_to_replace};
use crate::project::canonical;
use crate::review::pull_request;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Where to [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file even if it has text which kah did not write
    #[arg(long, requires = "out")]
    force: bool,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut loaded = arguments.target.load_or_last()?;
    let markdown = pull_request::write(&mut loaded)?;
    let report = json!({"task": loaded.detail.task, "markdown": markdown});
    let file = match arguments.out {
        Some(file) if file.as_os_str() != "-" => file,
        _ => {
            return format.report(&report, |_, text| {
                text.plain(&markdown);
            });
        }
    };

    save(&file, clean(&markdown).as_bytes(), arguments.force)?;
    let project = loaded.daemon.project();
    let is_in_project = canonical(&file).is_ok_and(|file| file.starts_with(project));
    format.report(&report, |_, text| {
        text.line(format_args!("Wrote {}", file.display()));
        if is_in_project && loaded.detail.task.state.is_read_only() {
            text.line("Unless it is ignored, it counts as a change to the tree. Move it out before the next step.");
        }
    })
}

/// Asks before it replaces a text that kah did not write.
fn save(file: &Path, markdown: &[u8], force: bool) -> Result<()> {
    let mut exports = Exports::noted_in(Home::from_env()?.folder().join("exported"));
    // A device or a pipe holds nothing that could be lost.
    if file.is_file() && !force {
        let present = std::fs::read(file).cannot(format_args!("read {}", file.display()))?;
        if !exports.may_replace(&present, markdown) {
            ask_to_replace(file)?;
        }
    }
    exports.note(markdown);
    std::fs::write(file, markdown).cannot(format_args!("write {}", file.display()))
}
