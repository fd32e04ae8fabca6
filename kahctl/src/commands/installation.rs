//! What the commands that edit the clients' configuration share.

use std::path::Path;

use kah_proto::home::Home;
use kah_proto::{BRIDGE_DIR, Outcome, Result};

use crate::clients;
use crate::daemon::launch::{on_path, sibling};
use crate::output::{DIM, GREEN, Text};
use crate::project::as_text;
use crate::setup::{Installation, Planned, projects};

/// The installation that this program is a part of.
pub fn find() -> Result<Installation> {
    let beside = sibling("kahctl")?;
    let on_path = on_path("kahctl", &beside);
    Ok(Installation {
        home: Home::from_env()?,
        on_path: on_path.is_some(),
        program: as_text(on_path.unwrap_or(beside))?,
    })
}

/// Whether `init` has set the project up, and `deinit` has not taken that back.
pub fn is_set_up(home: &Home, project: &str) -> bool {
    let root = Path::new(project);
    if !root.join(BRIDGE_DIR).exists() {
        return false;
    }
    if projects::is_noted(home, project) {
        return true;
    }
    // A project that was moved, or set up by the first release, has no note.
    let mut clients = clients::ALL.iter();
    clients.any(|client| !client.has_one_entry_for_all_projects() && client.is_registered(root))
}

/// A line that says what happens to a file, and why.
pub fn describe_file(text: &mut Text, outcome: Outcome, path: &Path, purpose: &str) {
    let style = match outcome {
        Outcome::Unchanged => DIM,
        _ => GREEN,
    };
    text.styled(style, format_args!("  {outcome:<10}"));
    text.plain(path.display());
    text.styled(DIM, format_args!("  {purpose}")).end();
}

/// A line for each file. Those inside `root` are shown relative to it.
pub fn describe_files(text: &mut Text, files: &[Planned], root: &Path) {
    for file in files {
        let path = file.path.strip_prefix(root).unwrap_or(&file.path);
        describe_file(text, file.outcome, path, file.purpose);
    }
}
