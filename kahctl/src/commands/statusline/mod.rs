//! `kahctl statusline`: installs kah's part of Claude's status line, or takes it out.

mod render;

use std::path::Path;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use kah_proto::{Outcome, Result};
use serde_json::json;

use super::installation::{self, describe_file};
use crate::clients::claude::statusline::setting;
use crate::output::Format;
use crate::project::Hints;
use crate::setup;

pub use render::render;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    /// Take it out, leaving the status line that you had
    #[arg(long)]
    uninstall: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the line for the JSON on standard input; Claude runs this
    Render {
        /// Only the bridge's part
        #[arg(long)]
        segment: bool,
    },
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    if let Some(Command::Render { segment }) = arguments.command {
        return Ok(render(segment));
    }
    let installation = installation::find()?;
    let home = &installation.home;
    let project = Hints::from_env().root_for_init()?;
    let root = Path::new(&project);
    let edit = setting::edit(&installation)?;
    let change = if arguments.uninstall {
        edit.plan_removing(home)?
    } else {
        edit.plan_adding(home)?
    };
    let summary = match (arguments.uninstall, change.outcome) {
        (true, Outcome::Unchanged) => "The status line was not installed.",
        (true, _) => "The status line is removed.",
        (false, _) => "The status line is installed.",
    };

    let mut files = vec![change];
    let repairs = setting::repairs(root, &edit.path)?;
    files.extend(setup::plan_adding(&repairs, home)?);
    setup::check_writable(&files)?;
    for file in &files {
        file.apply(home)?;
    }
    if arguments.uninstall {
        files[0].forget();
    }

    format.report(&json!({"files": files}), |_, text| {
        text.line(summary);
        for file in &files {
            describe_file(text, file.outcome, &file.path, file.purpose);
        }
        if !arguments.uninstall
            && let Some(file) = setting::overriding_file(root, &edit.path)
        {
            text.line(format_args!(
                "Here {} sets another, which wins. Add `kahctl statusline render --segment` to it.",
                file.display()
            ));
        }
    })
}
