use std::path::Path;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use kah_proto::{Outcome, Result};
use serde_json::json;

use super::init::describe_file;
use crate::output::Format;
use crate::project::Hints;
use crate::setup::{Installation, Planned, claude, json, statusline};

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
        return Ok(crate::statusline::render(segment));
    }
    let (installation, root) = (Installation::find()?, Hints::from_env().place_for_init()?);
    let (home, root, edit) = (
        &installation.home,
        Path::new(&root),
        statusline::edit(&installation)?,
    );
    let mut files = vec![if arguments.uninstall {
        edit.plan_removing(home)
    } else {
        edit.plan_adding(home)
    }?];
    for repair in statusline::repairs(root, &edit.path)? {
        files.push(repair.plan_adding(home)?);
    }
    files.iter().try_for_each(Planned::check_writable)?;
    files.iter().try_for_each(|file| file.apply(home))?;
    if arguments.uninstall {
        files[0].forget(home);
    }
    format.report(&json!({"files": files}), |_, text| {
        text.line(match (arguments.uninstall, files[0].outcome) {
            (true, Outcome::Unchanged) => "The status line was not installed.",
            (true, _) => "The status line is removed.",
            (false, _) => "The status line is installed.",
        });
        files
            .iter()
            .for_each(|file| describe_file(text, file.outcome, &file.path, file.purpose));
        let own = [claude::LOCAL_SETTINGS, ".claude/settings.json"].map(|name| root.join(name));
        let hides = |file: &&std::path::PathBuf| {
            **file != edit.path && json::read(file).is_some_and(|all| all["statusLine"].is_object())
        };
        if let Some(file) = own.iter().find(hides).filter(|_| !arguments.uninstall) {
            text.line(format_args!(
                "Here {} sets another, which wins. Add `kahctl statusline render --segment` to it.",
                file.display()
            ));
        }
    })
}
