//! What all of the page's requests share: their parameters, and how they are answered.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kah_proto::{ArtifactKind, Result, Selector};
use serde::{Deserialize, Serialize};

use crate::daemon::Daemon;
use crate::review::LoadedTask;

/// The query of a request's address. Each request uses the fields that it needs.
#[derive(Deserialize)]
pub struct Parameters {
    project: String,
    /// The task's id.
    id: Option<String>,
    pub kind: Option<ArtifactKind>,
    /// Of the design or of an artifact. In a diff, the newer one.
    #[serde(default)]
    pub version: u32,
    /// The older version in a diff.
    #[serde(default)]
    pub from: u32,
    /// How many messages to show.
    #[serde(default)]
    pub last: u32,
}

impl Parameters {
    pub fn daemon(&self) -> Result<Daemon> {
        Daemon::new(Some(self.project.clone()))
    }

    pub fn load_task(&self) -> Result<LoadedTask> {
        let selector = Selector {
            id: self.id.clone(),
            slot: None,
        };
        LoadedTask::load(self.daemon()?, selector)
    }
}

/// Runs `work` on another thread, because calls to the daemon block.
pub async fn answer(work: impl FnOnce() -> Result<Response> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(response)) => response,
        Ok(Err(refusal)) => (StatusCode::CONFLICT, Json(refusal)).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// The result of a request that succeeded.
pub fn to_json(value: impl Serialize) -> Result<Response> {
    Ok(Json(value).into_response())
}
