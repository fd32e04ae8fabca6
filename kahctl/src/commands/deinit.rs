use std::path::Path;
use std::process::ExitCode;

use kah_proto::{Code, Request, Result};
use serde_json::json;

use super::init::describe_file;
use crate::daemon::Daemon;
use crate::output::Format;
use crate::project::Hints;
use crate::setup::{Installation, Planned, claude};

pub fn run(format: Format) -> Result<ExitCode> {
    let project = Hints::from_env().place_for_init()?;
    let mut daemon = Daemon::new(Some(project.clone()))?;
    let is_served = match daemon.call::<()>(Request::RequireUser {
        command: "deinit".into(),
        during_task: true,
    }) {
        Err(refusal) if refusal.code == Code::NotInitialised => false,
        allowed => allowed.map(|()| true)?,
    };
    let mut others: Vec<String> = Daemon::new(None)?.call(Request::Projects)?;
    others.retain(|other| *other != project && claude::registered(Path::new(other)).is_some());

    let (installation, root) = (Installation::find()?, Path::new(&project));
    let home = &installation.home;
    let edits = installation.edits(root)?;
    let edits = edits
        .iter()
        .filter(|edit| !edit.per_user || others.is_empty());
    let mut files = edits
        .map(|edit| edit.plan_removing(home))
        .collect::<Result<Vec<_>>>()?;
    let shares_exclude_file = shares_exclude_file(root, &others);
    if shares_exclude_file || has_new_local_settings(root, &files) {
        files.retain(|file| file.purpose != claude::EXCLUSION);
    }
    files.iter().try_for_each(|file| file.check_writable())?;
    for file in &files {
        file.apply(home)?;
        file.forget(home);
    }
    if is_served {
        daemon.call::<()>(Request::Deinit {
            shares_exclude_file,
        })?;
    }
    format.report(
        &json!({"project": project, "files": files, "other_projects": others}),
        |_, text| {
            text.line(format_args!(
                "kah is no longer set up in {project}. Its messages and tasks stay in .bridge/."
            ));
            files.iter().for_each(|file| {
                describe_file(
                    text,
                    file.outcome,
                    file.path.strip_prefix(root).unwrap_or(&file.path),
                    file.purpose,
                )
            });
            if !others.is_empty() {
                text.line(format_args!(
                    "The entries for all projects stay, because of {}.",
                    kah_proto::text::some_of(&others, 3)
                ));
            }
        },
    )
}

/// What has been added to them since `init` may be a token, and relies on being ignored.
fn has_new_local_settings(root: &Path, files: &[Planned]) -> bool {
    let settings = root.join(claude::LOCAL_SETTINGS);
    files
        .iter()
        .any(|file| file.path == settings && !file.is_as_before)
}

/// The worktrees of a repository share one.
fn shares_exclude_file(root: &Path, other_projects: &[String]) -> bool {
    let exclude_file = |root: &Path| claude::exclude_file(root)?.canonicalize().ok();
    exclude_file(root).is_some_and(|ours| {
        other_projects
            .iter()
            .any(|other| exclude_file(other.as_ref()).as_ref() == Some(&ours))
    })
}
