//! `kahctl task restore`: undoes changes to the tree, after showing them.

use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use kah_proto::text::{count, some_of};
use kah_proto::{Action, Change, Code, Refusal, Restoration, Result, Seen};

use super::step::CHECKING_THE_TREE;
use super::target::TargetToConfirm;
use crate::output::{Format, Text, YELLOW, confirm, with_progress};
use crate::project::{canonical, current_folder};
use crate::review::{LoadedTask, step_request};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    common: TargetToConfirm,
    /// Only these files or folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut loaded = arguments.common.target.load().map_err(|mut refusal| {
        // A path without `--` before it is read as a task's id.
        if refusal.code == Code::NoTask {
            refusal.hint += " Paths go after `--`: `kahctl task restore -- PATH`.";
        }
        refusal
    })?;
    let root = Path::new(loaded.daemon.project());
    let mut paths = Vec::new();
    for path in &arguments.paths {
        paths.push(in_project(root, path)?);
    }

    let action = Action::Restore {
        paths: paths.clone(),
    };
    let mut restoration = request_restore(&mut loaded, action.clone(), None)?;
    if !restoration.restored.is_empty() {
        let should_ask = arguments.common.should_ask();
        if should_ask || !format.json {
            preview(&restoration).print_to_stderr();
        }
        if should_ask {
            let how_many = count(restoration.restored.len(), "path");
            confirm(&format!("Restore {how_many}?"))?;
        }
        restoration = request_restore(&mut loaded, action, Some(restoration.restored))?;
    }
    format.print(&restoration, |done, text| describe(done, &paths, text));
    let id = &restoration.task.id;
    let hint = format!(
        "Fix these by hand, or keep them as they are with `kahctl task accept-changes {id}`."
    );
    require_all_restored(&restoration, &hint)?;
    Ok(ExitCode::SUCCESS)
}

/// Without `shown`, the daemon changes nothing and only says what it would restore.
pub fn request_restore(
    loaded: &mut LoadedTask,
    action: Action,
    shown: Option<Vec<Change>>,
) -> Result<Box<Restoration>> {
    let label = match shown {
        Some(_) => "Restoring",
        None => CHECKING_THE_TREE,
    };
    let seen = Seen {
        changes: shown,
        ..Seen::default()
    };
    let request = step_request(loaded.selector(), action, seen);
    with_progress(label, || loaded.daemon.call(request))
}

pub fn preview(planned: &Restoration) -> Text {
    let mut text = Text::default();
    for left in &planned.not_restored {
        let line = format!("Left as it is: {} ({})", left.path, left.reason);
        text.styled_line(YELLOW, line);
    }
    text.line("These changes are undone, after a safety copy; an added file is removed:");
    text.changes(&planned.restored, "");
    for slot in &planned.work_of_slots {
        let warning =
            format!("Slot `{slot}` has unfinished work in this tree, which may be among these.");
        text.styled_line(YELLOW, warning);
    }
    text
}

pub fn describe_safety_copy(done: &Restoration, text: &mut Text) {
    if let Some(folder) = &done.safety_copy {
        let how_many = count(done.restored.len(), "path");
        text.line(format_args!(
            "Restored {how_many}. What was there is in {folder}"
        ));
    }
}

fn describe(done: &Restoration, paths: &[String], text: &mut Text) {
    describe_safety_copy(done, text);
    // The refusal that follows names what was not restored.
    if done.safety_copy.is_some() || !done.not_restored.is_empty() {
        return;
    }
    if paths.is_empty() {
        text.line("Nothing to restore: the tree matches its record.");
    } else {
        text.line("Nothing to restore: no changed file is at or below those paths.");
    }
}

pub fn require_all_restored(done: &Restoration, hint: &str) -> Result<()> {
    if done.not_restored.is_empty() {
        return Ok(());
    }
    let mut entries = Vec::new();
    for left in &done.not_restored {
        entries.push(format!("{} ({})", left.path, left.reason));
    }
    Err(Refusal::new(
        Code::TreeChanged,
        format!("Not restored: {}.", some_of(&entries, 20)),
        hint,
    ))
}

/// Turns a path from the current folder into one from the project's root.
///
/// Links are resolved only on the way to the project: inside it, a link is itself a thing to restore.
fn in_project(root: &Path, given: &Path) -> Result<String> {
    let mut path = PathBuf::new();
    for part in current_folder()?.join(given).components() {
        if part == Component::ParentDir {
            path.pop();
            continue;
        }
        let is_inside = path.starts_with(root);
        path.push(part);
        if !is_inside && let Ok(resolved) = canonical(&path) {
            path = resolved;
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
