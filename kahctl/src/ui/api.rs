//! The page's requests that only read. Each makes a few of the daemon's.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use kah_proto::{
    ArtifactKind, ArtifactText, ArtifactView, Cause, Choice, HistoryPage, HistoryStart, Question,
    Request, Result, SlotStatus, TaskDetail, TaskList,
};
use serde_json::{Value, json};

use super::Site;
use super::request::{Parameters, answer, to_json};
use crate::checks;
use crate::daemon::Daemon;
use crate::review::overview::Overview;
use crate::review::{LoadedTask, lines, markdown, stages, title_with_author, without_title};

/// Every slot of every project.
pub async fn overview() -> Response {
    answer(|| {
        let projects: Vec<String> = Daemon::new(None)?.call(Request::Projects)?;
        let overview = Overview::of(&projects, true, Daemon::new);
        let mut slots = Vec::new();
        for status in &overview.slots {
            let stages = status.task.as_ref().map(|task| stages::of(task, &[]));
            slots.push(json!({"status": status, "stages": stages}));
        }
        to_json(json!({"slots": slots, "problems": overview.problems}))
    })
    .await
}

pub async fn tasks(Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let list: TaskList = parameters.daemon()?.call(Request::ListTasks)?;
        to_json(list)
    })
    .await
}

/// The task's detail, with the further fields that its screen needs.
pub async fn task(State(site): State<Arc<Site>>, Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let mut loaded = parameters.load_task()?;
        // The page asks again after each hook, so the tree is compared only where the user decides on it.
        if loaded.cause().is_some_and(Cause::is_decision) {
            let _ = loaded.tree_changes();
        }
        let status = slot_status(&mut loaded)?;
        let detail = &loaded.detail;
        let mut json = json!(detail);
        json["status"] = json!(status);
        let question = detail
            .task
            .situation
            .as_ref()
            .and_then(|it| it.question.as_ref());
        json["option_lines"] = json!(question.map(Question::option_lines));
        for event in json["events"].as_array_mut().into_iter().flatten() {
            event["note_html"] = json!(event["note"].as_str().map(markdown::html));
        }
        if detail.can_check_before && loaded.has_choice(Choice::Approve) {
            json["checks_path"] = match checks::find_bash() {
                Ok(_) => checks::path_variable().into(),
                Err(_) => Value::Null,
            };
        }
        json["stages"] = json!(stages::of(&detail.task, &detail.events));
        json["last_decided"] = json!(loaded.last_decided());
        json["comments"] = json!(site.comments.list(&detail.task.id));
        to_json(json)
    })
    .await
}

/// `None` for a task that has ended, because its slot may have another by now.
fn slot_status(loaded: &mut LoadedTask) -> Result<Option<SlotStatus>> {
    let task = &loaded.detail.task;
    if !task.state.is_active() {
        return Ok(None);
    }
    let mut slots: Vec<SlotStatus> = loaded.daemon.call(Request::Status {
        slot: Some(task.slot.clone()),
        all: false,
        is_quick: true,
    })?;
    Ok(slots.pop())
}

/// One version of the design, and what was written about it.
pub async fn design(Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let mut loaded = parameters.load_task()?;
        let kinds = [
            ArtifactKind::DesignReview,
            ArtifactKind::DesignChangeRequest,
        ];
        let sections = loaded.design(parameters.version);
        let about = loaded.about(parameters.version, &kinds);
        to_json(json!({
            "sections": render_all(&mut loaded, &sections)?,
            "about": render_all(&mut loaded, &about)?,
        }))
    })
    .await
}

pub async fn artifact(Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let mut loaded = parameters.load_task()?;
        let kind = parameters.kind.unwrap_or(ArtifactKind::Brief);
        let artifact = loaded.artifact(kind, Some(parameters.version))?;
        to_json(render(&artifact, &loaded.detail))
    })
    .await
}

fn render_all(loaded: &mut LoadedTask, artifacts: &[ArtifactView]) -> Result<Vec<Value>> {
    let texts = loaded.texts(artifacts)?;
    let detail = &loaded.detail;
    Ok(texts.iter().map(|text| render(text, detail)).collect())
}

fn render(shown: &ArtifactText, detail: &TaskDetail) -> Value {
    let kind = shown.artifact.kind;
    json!({
           "kind": kind,
           "title": title_with_author(&shown.artifact, &detail.events),
    "task": detail.task.id,
           "version": shown.artifact.version,
           "intact": shown.intact,
           "html": markdown::html(without_title(kind, &shown.text)),
       })
}

pub async fn design_diff(Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let mut loaded = parameters.load_task()?;
        let diffs = loaded.design_diffs(parameters.from, parameters.version)?;
        to_json(lines::lay_out(&diffs))
    })
    .await
}

/// The list of changed files, and the diff of each in the same order.
pub async fn code(Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let changes = parameters.load_task()?.code_changes(true)?;
        let diffs = lines::lay_out(&changes.diffs);
        to_json((&changes.files, diffs))
    })
    .await
}

pub async fn tree_changes(Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let changes = parameters.load_task()?.tree_changes()?;
        to_json(changes)
    })
    .await
}

/// The last messages of the task's slot.
pub async fn messages(Query(parameters): Query<Parameters>) -> Response {
    answer(move || {
        let mut loaded = parameters.load_task()?;
        let mut messages = Vec::new();
        let mut start = HistoryStart::Last(parameters.last);
        loop {
            let slot = Some(loaded.detail.task.slot.clone());
            let page: HistoryPage = loaded.daemon.call(Request::History { slot, start })?;
            for logged in &page.messages {
                let html = markdown::html(&logged.message.content);
                messages.push(json!({"message": logged, "html": html}));
            }
            if !page.has_more {
                return to_json(messages);
            }
            start = HistoryStart::After(page.next);
        }
    })
    .await
}
