//! The page's requests. Each is a few of the daemon's, made with the blocking client.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use kah_proto::{
    ArtifactKind, ArtifactText, Change, Choice, HistoryPage, HistoryStart, Request, Result, Seen,
    Selector, SlotStatus, Step, TaskList, TaskReply,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Site;
use super::comments::{self, Comment};
use crate::checks;
use crate::daemon::Daemon;
use crate::review::{Opened, lines, markdown, stages, title_of, without_title};

/// What a request is about. Each uses the fields that it needs.
#[derive(Deserialize)]
pub struct Place {
    project: String,
    id: Option<String>,
    kind: Option<ArtifactKind>,
    #[serde(default)]
    version: u32,
    #[serde(default)]
    from: u32,
    #[serde(default)]
    last: u32,
}

impl Place {
    fn daemon(&self) -> Result<Daemon> {
        Daemon::new(Some(self.project.clone()))
    }

    fn open(&self) -> Result<Opened> {
        Opened::new(
            self.daemon()?,
            Selector {
                id: self.id.clone(),
                slot: None,
            },
        )
    }
}

/// `work` gives the JSON text.
async fn answer(work: impl FnOnce() -> Result<String> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(json)) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Ok(Err(refusal)) => (StatusCode::CONFLICT, Json(refusal)).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn text(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("replies have only string keys")
}

fn rendered(
    ArtifactText {
        artifact,
        text,
        intact,
    }: ArtifactText,
) -> Value {
    let html = markdown::html(without_title(artifact.kind, &text));
    json!({"kind": artifact.kind, "title": title_of(artifact.kind), "version": artifact.version, "intact": intact, "html": html})
}

pub async fn overview() -> Response {
    answer(|| {
        let projects: Vec<String> = Daemon::new(None)?.call(Request::Projects)?;
        let overview = crate::commands::overview(&projects, Daemon::new);
        let with_stages = |slot: &SlotStatus| json!({"status": slot, "stages": slot.task.as_ref().map(stages::of)});
        Ok(text(
            json!({"slots": Vec::from_iter(overview.slots.iter().map(with_stages)), "problems": overview.problems}),
        ))
    })
    .await
}

pub async fn tasks(Query(place): Query<Place>) -> Response {
    answer(move || {
        place
            .daemon()?
            .call::<TaskList>(Request::ListTasks)
            .map(text)
    })
    .await
}

pub async fn task(State(site): State<Arc<Site>>, Query(place): Query<Place>) -> Response {
    answer(move || {
        let mut opened = place.open()?;
        if !opened.detail.judgements.is_empty()
            && !opened
                .tree_changes()
                .is_ok_and(|changes| changes.is_empty())
        {
            opened.mark_as_stale();
        }
        let (task, mut json) = (opened.detail.task.clone(), json!(opened.detail));
        let status = task.state.is_active().then(|| {
            opened.daemon.call::<Vec<SlotStatus>>(Request::Status {
                slot: Some(task.slot.clone()),
                all: false,
            })
        });
        json["status"] = json!(status.transpose()?.and_then(|mut slots| slots.pop()));
        for event in json["events"].as_array_mut().into_iter().flatten() {
            event["note_html"] = json!(event["note"].as_str().map(markdown::html));
        }
        if opened.detail.can_check_before && opened.detail.choices.contains(&Choice::Approve) {
            json["checks_path"] = json!(checks::find_bash().ok().map(|_| checks::path_variable()));
        }
        json["stages"] = json!(stages::of(&task));
        json["last_decided"] = json!(opened.last_decided());
        json["comments"] = json!(site.comments.list(&task.id));
        Ok(text(json))
    })
    .await
}

pub async fn design(Query(place): Query<Place>) -> Response {
    answer(move || {
        let mut opened = place.open()?;
        let lists = [
            opened.design(place.version),
            opened.about(
                place.version,
                &[ArtifactKind::CodexReview, ArtifactKind::DesignChangeRequest],
            ),
        ];
        let [sections, about] = lists.map(|list| {
            opened
                .texts(&list)
                .map(|texts| Vec::from_iter(texts.into_iter().map(rendered)))
        });
        Ok(text(json!({"sections": sections?, "about": about?})))
    })
    .await
}

pub async fn artifact(Query(place): Query<Place>) -> Response {
    answer(move || {
        place
            .open()?
            .artifact(
                place.kind.unwrap_or(ArtifactKind::Brief),
                Some(place.version),
            )
            .map(rendered)
            .map(text)
    })
    .await
}

pub async fn design_diff(Query(place): Query<Place>) -> Response {
    answer(move || {
        Ok(text(lines::lay_out(
            &place.open()?.design_diffs(place.from, place.version)?,
        )))
    })
    .await
}

/// The list of files, and the diff of each in the same order.
pub async fn code(Query(place): Query<Place>) -> Response {
    answer(move || {
        place
            .open()?
            .code_changes(true)
            .map(|changes| text((&changes.files, lines::lay_out(&changes.diffs))))
    })
    .await
}

pub async fn tree_changes(Query(place): Query<Place>) -> Response {
    answer(move || place.open()?.tree_changes().map(text)).await
}

pub async fn messages(Query(place): Query<Place>) -> Response {
    answer(move || {
        let mut opened = place.open()?;
        let (mut messages, mut start) = (Vec::new(), Some(HistoryStart::Last(place.last)));
        while let Some(from) = start {
            let page: HistoryPage =
                opened.daemon.call(Request::History { slot: Some(opened.detail.task.slot.clone()), start: from })?;
            messages.extend(
                page.messages
                    .iter()
                    .map(|logged| json!({"message": logged, "html": markdown::html(&logged.message.content)})),
            );
            start = page.has_more.then_some(HistoryStart::After(page.next));
        }
        Ok(text(messages))
    })
    .await
}

pub async fn comment(
    State(site): State<Arc<Site>>,
    Query(place): Query<Place>,
    Json(comment): Json<Comment>,
) -> Response {
    answer(move || {
        site.comments.put(&place.open()?.detail.task.id, &comment)?;
        site.live.changed();
        Ok(text(comment))
    })
    .await
}

/// With all that was on screen.
#[derive(Deserialize)]
pub struct Decision {
    choice: Choice,
    hash: Option<String>,
    tree_hash: Option<String>,
    #[serde(default)]
    accepted: Vec<Change>,
    #[serde(default)]
    check_before: bool,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    comments: Vec<Comment>,
}

pub async fn decide(
    State(site): State<Arc<Site>>,
    Query(place): Query<Place>,
    Json(decision): Json<Decision>,
) -> Response {
    answer(move || {
        let Decision {
            choice,
            hash,
            tree_hash,
            accepted,
            check_before,
            reason,
            comments,
        } = decision;
        let (mut opened, sends_back) = (
            place.open()?,
            matches!(choice, Choice::Revise | Choice::Rework),
        );
        let reason = if sends_back {
            comments::as_reason(&reason, &comments)?
        } else {
            reason
        };
        // An empty hash matches no design, so a decision without one is stale as soon as there is a design.
        let seen = Seen {
            hash: Some(hash.unwrap_or_default()),
            tree_hash,
            changes: Some(accepted).filter(|accepted| !accepted.is_empty()),
        };
        let bash = check_before.then(checks::find_bash).transpose()?;
        let action = choice.action(reason, seen.changes.is_some(), check_before);
        let step = Step {
            task: opened.selector(),
            action,
            seen,
            model: None,
        };
        opened.daemon.name_ignore_file()?;
        let reply: TaskReply = opened.daemon.call(Request::Step(step))?;
        let id = opened.detail.task.id.clone();
        if let Some(bash) = bash {
            std::thread::spawn(move || check_in_the_background(opened, bash));
        }
        site.comments.forget(&id, &comments)?;
        site.live.changed();
        Ok(text(reply))
    })
    .await
}

/// The page follows the run like any other change of the task.
fn check_in_the_background(mut opened: Opened, bash: PathBuf) -> Result<()> {
    opened.refresh()?;
    if opened.detail.is_checking_before {
        opened.check_before(bash, |runner, criterion, command| {
            runner.run(&criterion.id, command, &|| false)
        })?;
    }
    Ok(())
}
