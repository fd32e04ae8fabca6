//! `kahctl deinit`: takes back what `init` wrote, except what another project still needs.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use kah_proto::text::some_of;
use kah_proto::{Code, Outcome, Request, Result};
use serde_json::json;

use super::installation::{self, describe_files};
use crate::clients;
use crate::daemon::Daemon;
use crate::output::Format;
use crate::project::Hints;
use crate::setup::{self, Installation, Planned, Scope, exclude};

pub fn run(format: Format) -> Result<ExitCode> {
    let project = Hints::from_env().root_for_init()?;
    let root = Path::new(&project);
    let mut daemon = Daemon::new(Some(project.clone()))?;
    let permission = daemon.call::<()>(Request::RequireUser {
        command: "deinit".into(),
        during_task: true,
    });
    let is_served = match permission {
        Ok(()) => true,
        Err(refusal) if refusal.code == Code::NotInitialised => false,
        Err(refusal) => return Err(refusal),
    };
    let installation = installation::find()?;
    let home = &installation.home;
    let mut others: Vec<String> = Daemon::new(None)?.call(Request::Projects)?;
    others.retain(|other| *other != project && installation::is_set_up(home, other));
    let shares_exclude_file = shares_exclude_file(root, &others);

    let mut files = Vec::new();
    for edit in clients::edits(clients::ALL, &installation, root)? {
        let is_still_needed = match &edit.scope {
            Scope::Project => false,
            Scope::User => !others.is_empty(),
            Scope::GitExclude { hidden } => shares_exclude_file || has_new_text(hidden, &files),
        };
        if !is_still_needed {
            files.push(edit.plan_removing(home)?);
        }
    }
    let unused = files_of_unused_clients(&installation, root)?;
    setup::check_writable(&files)?;
    for file in &files {
        file.apply(home)?;
        file.forget();
    }
    setup::projects::forget(home, &project);
    if is_served {
        daemon.call::<()>(Request::Deinit {
            shares_exclude_file,
        })?;
    }

    files.retain(|file| file.outcome != Outcome::Unchanged || !unused.contains(&file.path));
    let report = json!({"project": project, "files": files, "other_projects": others});
    format.report(&report, |_, text| {
        text.line(format_args!(
            "kah is no longer set up in {project}. Its messages and tasks stay in .bridge/."
        ));
        describe_files(text, &files, root);
        if !others.is_empty() {
            text.line(format_args!(
                "The entries for all projects stay, because of {}.",
                some_of(&others, 3)
            ));
        }
    })
}

/// The files of the clients that are not set up here. The report names such a file only if it has changed.
fn files_of_unused_clients(installation: &Installation, root: &Path) -> Result<Vec<PathBuf>> {
    let mut unused = clients::ALL.to_vec();
    unused.retain(|client| !client.is_registered(root));
    let edits = clients::edits(&unused, installation, root)?;
    Ok(edits.into_iter().map(|edit| edit.path).collect())
}

/// Whether someone has added to a file since `init`. That may be a token, so Git must go on ignoring the file.
fn has_new_text(path: &Path, removals: &[Planned]) -> bool {
    removals
        .iter()
        .any(|file| file.path == path && !file.is_as_before)
}

/// The worktrees of a repository share one.
fn shares_exclude_file(root: &Path, other_projects: &[String]) -> bool {
    let Some(ours) = real_exclude_file(root) else {
        return false;
    };
    other_projects
        .iter()
        .filter_map(|other| real_exclude_file(Path::new(other)))
        .any(|theirs| theirs == ours)
}

fn real_exclude_file(root: &Path) -> Option<PathBuf> {
    exclude::file(root)?.canonicalize().ok()
}
