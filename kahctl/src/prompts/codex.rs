//! Codex's history names no project, but the file of each session does.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use serde_json::Value;

const SESSION_ID_CHARS: usize = 36;

pub struct Sessions {
    home: PathBuf,
    /// By session id; listed when first needed.
    files: Option<HashMap<String, PathBuf>>,
    projects: HashMap<String, Option<String>>,
}

impl Sessions {
    pub fn beside(history: &Path) -> Self {
        Self {
            home: history.parent().unwrap_or(history).into(),
            files: None,
            projects: HashMap::new(),
        }
    }

    /// `line` with its session's folder as `project`, if that can be found.
    pub fn with_project(&mut self, line: &[u8], session: &str) -> Option<Vec<u8>> {
        let files = self.files.get_or_insert_with(|| list(&self.home));
        let project = self
            .projects
            .entry(session.into())
            .or_insert_with(|| folder_of(files.get(session)?));
        Some(
            [
                line.strip_suffix(b"}")?,
                format!(",\"project\":{}}}", Value::from(project.as_deref()?)).as_bytes(),
            ]
            .concat(),
        )
    }
}

/// The files are `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`.
fn list(home: &Path) -> HashMap<String, PathBuf> {
    let (mut files, mut folders) = (
        HashMap::new(),
        vec![home.join("sessions"), home.join("archived_sessions")],
    );
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            match name.strip_suffix(".jsonl") {
                Some(stem) => drop(files.insert(
                    kah_proto::text::tail(stem, SESSION_ID_CHARS).into(),
                    entry.path(),
                )),
                None => folders.extend(
                    entry
                        .file_type()
                        .is_ok_and(|kind| kind.is_dir())
                        .then(|| entry.path()),
                ),
            }
        }
    }
    files
}

fn folder_of(session: &Path) -> Option<String> {
    let mut first = Vec::new();
    super::files::read_line(
        &mut BufReader::new(std::fs::File::open(session).ok()?),
        &mut first,
    )
    .ok()?;
    serde_json::from_slice::<Value>(&first).ok()?["payload"]["cwd"]
        .as_str()
        .map(Into::into)
}
