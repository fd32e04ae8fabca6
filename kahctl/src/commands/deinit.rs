use std::path::Path;
use std::process::ExitCode;

use kah_proto::{Code, Request, Result};
use serde_json::json;

use super::init::describe_file;
use crate::client::Client;
use crate::output::Format;
use crate::project::Hints;
use crate::setup::{Installation, claude};

pub fn run(format: Format) -> Result<ExitCode> {
    let project = Hints::from_env().place_for_init()?;
    let allowed =
        Client::new(Some(project.clone()))?.call(Request::RequireUser { command: "deinit".into(), during_task: true });
    allowed.or_else(|refusal| if refusal.code == Code::NotInitialised { Ok(()) } else { Err(refusal) })?;
    let mut others: Vec<String> = Client::new(None)?.call(Request::Projects)?;
    others.retain(|other| *other != project && claude::registered(Path::new(other)).is_some());

    let (installation, root) = (Installation::find()?, Path::new(&project));
    let home = &installation.home;
    let edits = installation.edits(root)?;
    let edits = edits.iter().filter(|edit| !edit.per_user || others.is_empty());
    let files = edits.map(|edit| edit.plan_removing(home)).collect::<Result<Vec<_>>>()?;
    files.iter().try_for_each(|file| file.check_writable())?;
    for file in &files {
        file.apply(home)?;
        file.forget(home);
    }
    format.report(&json!({"project": project, "files": files, "other_projects": others}), |_, text| {
        text.line(format_args!("kah is no longer set up in {project}. Its messages and tasks stay in .bridge/."));
        files.iter().for_each(|file| {
            describe_file(text, file.outcome, file.path.strip_prefix(root).unwrap_or(&file.path), file.purpose)
        });
        if !others.is_empty() {
            text.line(format_args!(
                "The entries for all projects stay, because of {}.",
                kah_proto::text::some_of(&others, 3)
            ));
        }
    })
}
