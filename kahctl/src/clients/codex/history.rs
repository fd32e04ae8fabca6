//! Codex's prompt history names no project, but the rollout file of each conversation does.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use kah_proto::text::tail;
use serde_json::Value;

use crate::clients::ProjectFinder;

const SESSION_ID_CHARS: usize = 36;
const LONGEST_FIRST_LINE: u64 = 64 << 20;

/// The files `sessions/YYYY/MM/DD/rollout-<time>-<session id>.jsonl`.
pub struct Rollouts {
    home: PathBuf,
    /// By session id. They are listed when first needed.
    files: Option<HashMap<String, PathBuf>>,
    /// The answers so far, by session id.
    projects: HashMap<String, Option<String>>,
}

impl Rollouts {
    pub fn new(home: PathBuf) -> Self {
        Self {
            home,
            files: None,
            projects: HashMap::new(),
        }
    }
}

impl ProjectFinder for Rollouts {
    fn project_of(&mut self, session_id: &str) -> Option<&str> {
        let files = self.files.get_or_insert_with(|| list(&self.home));
        self.projects
            .entry(session_id.into())
            .or_insert_with(|| folder_of(files.get(session_id)?))
            .as_deref()
    }
}

fn list(home: &Path) -> HashMap<String, PathBuf> {
    let mut files = HashMap::new();
    let mut folders = vec![home.join("sessions"), home.join("archived_sessions")];
    while let Some(folder) = folders.pop() {
        let Ok(entries) = folder.read_dir() else {
            continue;
        };
        for entry in entries.flatten() {
            if let Some(stem) = entry.file_name().to_string_lossy().strip_suffix(".jsonl") {
                files.insert(tail(stem, SESSION_ID_CHARS).into(), entry.path());
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            }
        }
    }
    files
}

/// The first line of a rollout says in which folder the conversation began.
fn folder_of(rollout: &Path) -> Option<String> {
    let mut reader = BufReader::new(File::open(rollout).ok()?).take(LONGEST_FIRST_LINE);
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line).ok()?;
    let first: Value = serde_json::from_slice(&line).ok()?;
    first["payload"]["cwd"].as_str().map(String::from)
}
