use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use kah_proto::{IoContext, Result};
use serde_json::json;

use super::Target;
use crate::output::{Format, clean};
use crate::review::pull_request;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Where to [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut opened = arguments.target.open_or_last()?;
    let markdown = pull_request::write(&mut opened)?;
    let file = arguments.out.filter(|file| file.as_os_str() != "-");
    if let Some(file) = &file {
        std::fs::write(file, &*clean(&markdown)).cannot(format_args!("write {}", file.display()))?;
    }
    format.report(&json!({"task": opened.detail.task, "markdown": markdown}), |_, text| match &file {
        Some(file) => {
            text.line(format_args!("Wrote {}", file.display()));
            let is_inside = crate::project::canonical(file).is_ok_and(|file| file.starts_with(opened.client.project()));
            if is_inside && opened.detail.task.state.is_read_only() {
                text.line("Unless it is ignored, it counts as a change to the tree. Move it out before the next step.");
            }
        }
        None => _ = text.plain(&markdown),
    })
}
