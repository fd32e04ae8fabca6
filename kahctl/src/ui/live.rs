//! Telling the page that something has changed, in any project.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use kah_proto::Request;
use serde::Deserialize;
use tokio::sync::watch;

use super::Site;
use crate::daemon::{self, Daemon};

/// The page then asks again, which is when new projects are found.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Live {
    revision: watch::Sender<u64>,
    watched: Mutex<HashSet<String>>,
}

impl Live {
    pub fn changed(&self) {
        self.revision.send_modify(|revision| *revision += 1);
    }
}

#[derive(Deserialize)]
pub struct Seen {
    seen: Option<u64>,
}

pub async fn next_change(
    State(site): State<Arc<Site>>,
    Query(Seen { seen }): Query<Seen>,
) -> Json<u64> {
    let mut revisions = site.live.revision.subscribe();
    tokio::task::spawn_blocking(move || watch_new_projects(&site));
    let _ = tokio::time::timeout(
        LONGEST_WAIT,
        revisions.wait_for(|&revision| Some(revision) != seen),
    )
    .await;
    Json(*revisions.borrow())
}

fn watch_new_projects(site: &Arc<Site>) {
    let watched = |site: &Site, edit: &dyn Fn(&mut HashSet<String>) -> bool| {
        edit(
            &mut site
                .live
                .watched
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    };
    let projects = Daemon::new(None).and_then(|daemon| {
        daemon
            .passive(LONGEST_WAIT)
            .call::<Vec<String>>(Request::Projects)
    });
    for project in projects
        .into_iter()
        .flatten()
        .filter(|project| watched(site, &|all| all.insert(project.clone())))
    {
        let site = site.clone();
        std::thread::spawn(move || {
            daemon::changes(&project).for_each(|()| site.live.changed());
            watched(&site, &|all| all.remove(&project));
        });
    }
}
