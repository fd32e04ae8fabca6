//! The prompt archive: both clients' histories, copied line for line and kept after the clients drop them.

mod archive;
mod codex;
pub mod export;
mod files;
mod index;
mod line;
mod pastes;
mod projects;
pub mod query;
mod source;

use std::path::PathBuf;

use kah_proto::home::{path_from_env, user_home};
use kah_proto::{Agent, IoContext, Result};

use archive::Archive;
pub use archive::SyncReport;
use pastes::Pastes;
pub use projects::Project;

/// Both archives as they were at the end of a sync. Reading them takes no lock, since they only grow.
pub struct History {
    pub folder: PathBuf,
    pub reports: Vec<SyncReport>,
    pub projects: Vec<Project>,
    /// By agent, each with the places in `projects` of its own project numbers.
    archives: Vec<(Archive, Vec<usize>)>,
    pastes: Pastes,
}

impl History {
    pub fn sync() -> Result<Self> {
        let default_folder = || user_home().map(|home| home.join(".claude").join("prompt-history"));
        let folder = path_from_env("KAH_PROMPT_HISTORY_DIR").map_or_else(default_folder, Ok)?;
        let claude = crate::setup::claude::folder().map(|claude| claude.join("history.jsonl"));
        let claude = path_from_env("KAH_HISTORY_JSONL").map_or(claude, Ok)?;
        let codex = crate::setup::codex::home()?.join("history.jsonl");
        let _lock =
            files::lock_folder(&folder).cannot(format_args!("prepare {}", folder.display()))?;

        let pastes = Pastes::new(&claude, &folder);
        let (mut archives, mut reports) = (Vec::new(), Vec::new());
        for (agent, source) in [(Agent::Claude, claude), (Agent::Codex, codex)] {
            let synced = Archive::sync(agent, &source, &folder, &pastes);
            let (archive, report) = synced.cannot(format_args!(
                "sync {} into {}",
                source.display(),
                folder.display()
            ))?;
            archives.push(archive);
            reports.push(report);
        }
        let (names, paths) = (
            folder.join("projects.json"),
            archives.iter().map(|archive| &archive.index.projects[..]),
        );
        let (projects, places) =
            projects::name(&names, paths).cannot(format_args!("use {}", names.display()))?;
        Ok(Self {
            folder,
            reports,
            projects,
            archives: archives.into_iter().zip(places).collect(),
            pastes,
        })
    }
}
