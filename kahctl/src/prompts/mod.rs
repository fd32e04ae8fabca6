//! The prompt archive: the clients' histories, copied line for line and kept after the clients drop them.

mod archive;
pub mod export;
mod files;
mod fold;
mod index;
mod pastes;
mod projects;
pub mod query;
mod source;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use kah_proto::home::{path_from_env, user_home};
use kah_proto::{Agent, IoContext, Result};

use crate::clients::{self, PromptHistory};
use archive::Archive;
pub use archive::SyncReport;
pub use fold::fold;
pub use projects::Project;
use projects::Projects;

/// The archives as they were at the end of a sync. Reading them takes no lock, since they only grow.
pub struct History {
    pub folder: PathBuf,
    pub reports: Vec<SyncReport>,
    pub projects: Vec<Project>,
    archives: Vec<Archive>,
}

impl History {
    pub fn sync() -> Result<Self> {
        let folder = match path_from_env("KAH_PROMPT_HISTORY_DIR") {
            Some(folder) => folder,
            // The archives of all clients are where kyw-agent-harness keeps its one.
            None => user_home()?.join(".claude").join("prompt-history"),
        };
        let mut sources = Vec::new();
        for client in clients::ALL {
            if let Some(history) = client.prompt_history()? {
                sources.push((client.agent(), history));
            }
        }
        let _lock =
            prepare(&folder, &sources).cannot(format_args!("prepare {}", folder.display()))?;

        let mut archives = Vec::new();
        let mut reports = Vec::new();
        for (agent, history) in sources {
            let what = format!("sync {} into {}", history.file.display(), folder.display());
            let (archive, report) = Archive::sync(agent, history, &folder).cannot(what)?;
            archives.push(archive);
            reports.push(report);
        }
        let names = folder.join("projects.json");
        let projects =
            name_projects(&names, &mut archives).cannot(format_args!("use {}", names.display()))?;
        Ok(Self {
            folder,
            reports,
            projects,
            archives,
        })
    }
}

/// Returns the folder's lock.
fn prepare(folder: &Path, sources: &[(Agent, PromptHistory)]) -> io::Result<File> {
    let has_archive = sources
        .iter()
        .any(|(_, history)| folder.join(history.archive_name).exists());
    if folder.join(".git").exists() && !has_archive {
        return Err(io::Error::other(
            "it is a Git repository, and the archive needs a folder of its own",
        ));
    }
    files::lock_folder(folder)
}

/// Returns the projects of all archives, and tells each archive where its own are in that list.
fn name_projects(file: &Path, archives: &mut [Archive]) -> io::Result<Vec<Project>> {
    let mut projects = Projects::load(file)?;
    for archive in archives {
        for path in &archive.index.projects {
            archive.project_indexes.push(projects.index_of(path));
        }
    }
    projects.save(file)
}
