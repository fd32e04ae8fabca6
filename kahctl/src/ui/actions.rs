//! The page's requests that change something: a comment, or a decision on a task.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use axum::response::Response;
use kah_proto::{Action, Change, Choice, Refusal, Result, Seen, TaskReply};
use serde::Deserialize;

use super::Site;
use super::comments::{self, Comment};
use super::request::{Parameters, answer, to_json};
use crate::review::{LoadedTask, step_request};
use crate::{before, checks};

/// Saves a comment that is not sent yet.
pub async fn comment(
    State(site): State<Arc<Site>>,
    Query(parameters): Query<Parameters>,
    Json(comment): Json<Comment>,
) -> Response {
    answer(move || {
        let task = parameters.load_task()?.detail.task;
        site.comments.put(&task.id, &comment)?;
        site.live.changed();
        to_json(comment)
    })
    .await
}

/// The user's choice, with what was on screen. The daemon refuses it if that is out of date.
#[derive(Deserialize)]
pub struct Decision {
    choice: Choice,
    /// The design's hash.
    hash: Option<String>,
    tree_hash: Option<String>,
    question: Option<String>,
    /// Changes to the tree that the user accepts with the choice.
    #[serde(default)]
    accepted: Vec<Change>,
    #[serde(default)]
    check_before: bool,
    /// Or the note, or the answer.
    #[serde(default)]
    reason: String,
    #[serde(default)]
    comments: Vec<Comment>,
}

pub async fn decide(
    State(site): State<Arc<Site>>,
    Query(parameters): Query<Parameters>,
    Json(decision): Json<Decision>,
) -> Response {
    answer(move || {
        let mut loaded = parameters.load_task()?;
        let choice = decision.choice;
        let reason = match choice {
            Choice::Revise | Choice::Rework => {
                comments::as_reason(&decision.reason, &decision.comments)?
            }
            _ => decision.reason,
        };
        let mut seen = Seen {
            // An empty hash matches no design, so a decision without one is refused once there is a design.
            hash: Some(decision.hash.unwrap_or_default()),
            tree_hash: decision.tree_hash,
            question: decision.question,
            changes: None,
        };
        let accepts_changes = !decision.accepted.is_empty();
        if accepts_changes {
            seen.changes = Some(decision.accepted);
        }
        let mut bash = None;
        if decision.check_before {
            bash = Some(checks::find_bash()?);
        }

        let no_step = || Refusal::invalid("The page cannot do that.", "Use `kahctl task status`.");
        let mut action = choice.action(reason).ok_or_else(no_step)?;
        if let Action::Approve {
            accept_changes,
            check_before,
            ..
        } = &mut action
        {
            *accept_changes = accepts_changes;
            *check_before = decision.check_before;
        }
        let request = step_request(loaded.selector(), action, seen);
        loaded.daemon.name_ignore_file()?;
        let reply: TaskReply = loaded.daemon.call(request)?;

        let id = loaded.detail.task.id.clone();
        if let Some(bash) = bash {
            std::thread::spawn(move || check_in_the_background(loaded, bash));
        }
        site.comments.forget(&id, &decision.comments);
        site.live.changed();
        to_json(reply)
    })
    .await
}

/// The page follows the run like any other change of the task.
fn check_in_the_background(mut loaded: LoadedTask, bash: PathBuf) -> Result<()> {
    loaded.refresh()?;
    if loaded.detail.is_checking_before {
        before::run_checks(&mut loaded, bash, |runner, criterion, command| {
            runner.run(&criterion.id, command, &|| false)
        })?;
    }
    Ok(())
}
