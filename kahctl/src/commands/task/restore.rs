use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use kah_proto::text::count;
use kah_proto::{Action, Change, Code, Refusal, Request, Restoration, Result, Seen, Step};

use super::decide::Confirmed;
use crate::output::{Format, Text, YELLOW, confirm, with_progress};
use crate::project::{canonical, current_folder};
use crate::review::Opened;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Confirmed,
    /// Only these files or folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut opened = arguments.common.target.open().map_err(|mut refusal| {
        refusal.hint += if refusal.code == Code::NoTask {
            " Paths go after `--`: `kahctl task restore -- PATH`."
        } else {
            ""
        };
        refusal
    })?;
    let in_project = |path: &PathBuf| in_project(Path::new(opened.daemon.project()), path);
    let paths = arguments
        .paths
        .iter()
        .map(in_project)
        .collect::<Result<Vec<_>>>()?;
    let mut done = opened.restore(&paths, None)?;
    if !done.restored.is_empty() {
        let asked = arguments.common.should_ask();
        if asked || !format.json {
            let mut text = Text::default();
            for left in &done.not_restored {
                text.styled(
                    YELLOW,
                    format_args!("Left as it is: {} ({})", left.path, left.reason),
                )
                .end();
            }
            text.line("These changes are undone, after a safety copy; an added file is removed:");
            text.changes(&done.restored, "");
            for slot in &done.work_of_slots {
                text.styled(
                    YELLOW,
                    format_args!(
                        "Slot `{slot}` has unfinished work in this tree, which may be among these."
                    ),
                )
                .end();
            }
            text.print_to_stderr();
        }
        if asked {
            confirm(&format!("Restore {}?", count(done.restored.len(), "path")))?;
        }
        done = opened.restore(&paths, Some(done.restored))?;
    }
    format.report(&done, |done, text| match &done.safety_copy {
        Some(folder) => {
            _ = text.line(format_args!(
                "Restored {}. What was there is in {folder}",
                count(done.restored.len(), "path")
            ))
        }
        None if !done.not_restored.is_empty() => {}
        None if paths.is_empty() => {
            _ = text.line("Nothing to restore: the tree matches its record.")
        }
        None => _ = text.line("Nothing to restore: no changed file is at or below those paths."),
    })?;
    if done.not_restored.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let left = kah_proto::text::some_of(
        done.not_restored
            .iter()
            .map(|left| format!("{} ({})", left.path, left.reason)),
        20,
    );
    let hint = "Mend these by hand, or keep them as they are with `kahctl task accept-changes`.";
    Err(Refusal::new(
        Code::TreeChanged,
        format!("Not restored: {left}."),
        hint,
    ))
}

impl Opened {
    fn restore(
        &mut self,
        paths: &[String],
        shown: Option<Vec<Change>>,
    ) -> Result<Box<Restoration>> {
        let label = if shown.is_some() {
            "Restoring"
        } else {
            "Checking the working tree"
        };
        let (action, seen) = (
            Action::Restore {
                paths: paths.into(),
            },
            Seen {
                changes: shown,
                ..Seen::default()
            },
        );
        let request = Request::Step(Step {
            task: self.selector(),
            action,
            seen,
            model: None,
        });
        with_progress(label, || self.daemon.call(request))
    }
}

/// Links are resolved only on the way to the project: inside it, a link is itself a thing to restore.
fn in_project(root: &Path, given: &Path) -> Result<String> {
    let mut path = PathBuf::new();
    for part in current_folder()?.join(given).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            _ if path.starts_with(root) => path.push(part),
            _ => path = canonical(&path.join(part)).unwrap_or_else(|_| path.join(part)),
        }
    }
    let inside = path.strip_prefix(root).map_err(|_| {
        Refusal::invalid(
            format!("{} is outside the project.", given.display()),
            "Name paths from the current folder.",
        )
    })?;
    Ok(inside
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/"))
}
