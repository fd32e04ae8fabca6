//! Telling the page that something has changed, in any project.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use kah_proto::{Request, Result};
use serde::Deserialize;
use tokio::sync::watch;

use super::Site;
use crate::daemon::{self, Daemon};

/// After this time the page asks again, which is when new projects are found.
const WAIT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Live {
    /// Goes up by one with each change.
    revision: watch::Sender<u64>,
    /// The projects for which a thread is waiting for changes.
    watched: Mutex<HashSet<String>>,
}

impl Live {
    pub fn changed(&self) {
        self.revision.send_modify(|revision| *revision += 1);
    }

    fn watched(&self) -> MutexGuard<'_, HashSet<String>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The revision that the page shows.
#[derive(Deserialize)]
pub struct ShownRevision {
    seen: Option<u64>,
}

/// Answers with the revision, as soon as that differs from the one that the page shows.
pub async fn next_change(
    State(site): State<Arc<Site>>,
    Query(shown): Query<ShownRevision>,
) -> Json<u64> {
    let mut revisions = site.live.revision.subscribe();
    tokio::task::spawn_blocking(move || watch_new_projects(&site));
    let change = revisions.wait_for(|&revision| Some(revision) != shown.seen);
    let _ = tokio::time::timeout(WAIT_TIMEOUT, change).await;
    Json(*revisions.borrow())
}

fn watch_new_projects(site: &Arc<Site>) -> Result<()> {
    let mut daemon = Daemon::new(None)?.passive(WAIT_TIMEOUT);
    let projects: Vec<String> = daemon.call(Request::Projects)?;
    for project in projects {
        let is_new = site.live.watched().insert(project.clone());
        if is_new {
            let site = site.clone();
            std::thread::spawn(move || watch_project(&site.live, &project));
        }
    }
    Ok(())
}

fn watch_project(live: &Live, project: &str) {
    for () in daemon::changes(project) {
        live.changed();
    }
    live.watched().remove(project);
}
