//! A `task.json` of format 1. Its seal has been checked before, on the file as it was stored.
//!
//! The file may have been edited into any shape, so this only converts what it finds.

use kah_proto::Run;
use serde_json::{Value, json};

/// Format 1 had no other cast.
fn cast() -> Value {
    json!({"designer": "claude", "reviewer": "codex", "implementer": "codex", "validator": "claude"})
}

pub fn task_from_format_1(task: &mut Value) {
    let mut events = task["events"].as_array().cloned().unwrap_or_default();
    for event in events.iter_mut().filter(|event| event.is_object()) {
        add_fields_of_kind(event);
    }

    // Format 1 kept the findings when the user accepted changes after them.
    let newest_first = events.iter().rev();
    let mut since_verdict = newest_first.take_while(|event| event["action"] != "submit_validation");
    let has_findings = task["judgements"][0].is_object();
    let accepts = |event: &Value| event["accepted"]["count"].as_u64().unwrap_or(0) > 0;
    task["verdict_is_stale"] = (has_findings && since_verdict.any(accepts)).into();
    // It is not known which tree the validator has read.
    if task["state"] == "awaiting_validation" {
        task["reread_after"] = events.len().into();
    }
    task["events"] = events.into();
    task["roles"] = cast();
    task["outputs"] = json!([]);

    if task["evidence"].is_object() {
        task["evidence"]["shell"] = Run::UNKNOWN_SHELL.into();
        task["evidence"]["path"] = "".into();
    }
    if task["implementation"].is_object() {
        let seen = &task["implementation"];
        task["implementation"] = json!({
            "version": seen["version"],
            "sha256": {"diff": seen["sha256"][0], "json": seen["sha256"][1]},
            "paths_sha256": "",
            "files": {"count": seen["file_count"], "first": seen["files"]},
            "unplanned": {"count": seen["unplanned_count"], "first": seen["unplanned"]},
            "by_checks": only_count(0),
            "flags": [],
        });
    }
}

/// Format 1 had these only as English in `note`. The note stays, and still names the paths and the globs.
fn add_fields_of_kind(event: &mut Value) {
    let note = event["note"].as_str().unwrap_or_default().to_owned();
    let objects = event["objection"] == true;
    let accepted = only_count(number_after("Accepted ", &note));
    let fields = match event["action"].as_str().unwrap_or_default() {
        "create" | "seal-failed" => json!({"roles": cast()}),
        "submit_design_review" if objects => json!({"verdict": "request_changes"}),
        "submit_design_review" => json!({"verdict": "approve"}),
        "submit_validation" if objects => json!({"verdict": "fail"}),
        "submit_validation" => json!({"verdict": "pass"}),
        "approve" => json!({
            "overruled_review": event["from"] == "awaiting_user_decision",
            "accepted": accepted,
        }),
        "request-changes" => json!({"implementation": event["to"] == "implementing"}),
        "complete" => json!({"overridden": note.starts_with("Completed by override")}),
        "edit" => json!({"section": event["artifacts"][0]["kind"]}),
        "accept-changes" => json!({"accepted": accepted, "ignore": [], "outputs": []}),
        "resume" => json!({"accepted": accepted}),
        "verify" => fields_of_run(&note),
        "restore" => json!({"undone": undone(&note)}),
        _ => return,
    };
    if let (Some(event), Value::Object(fields)) = (event.as_object_mut(), fields) {
        event.extend(fields);
    }
}

/// From "1 of 2 checks passed. The run is void, because it changed a, b and 3 more."
fn fields_of_run(note: &str) -> Value {
    let mut kept_changing = 0;
    if let Some((_, paths)) = note.split_once("because it changed ") {
        kept_changing = paths.split(", ").count() + number_after(" and ", paths);
    }
    json!({
        "checks": {"passed": number_after("", note), "run": number_after(" of ", note)},
        "kept_changing": only_count(kept_changing),
    })
}

fn undone(note: &str) -> Option<Value> {
    let (_, folder) = note.rsplit_once("Safety copy: KAH_HOME/")?;
    let paths = only_count(number_after("Restored ", note));
    Some(json!({"paths": paths, "safety_copy": folder}))
}

fn only_count(count: usize) -> Value {
    json!({"count": count, "first": []})
}

/// The number that follows the first `words` in `text`, or 0.
fn number_after(words: &str, text: &str) -> usize {
    let (_, rest) = text.split_once(words).unwrap_or_default();
    let first_word = rest.split(' ').next().unwrap_or_default();
    first_word.parse::<u32>().unwrap_or(0) as usize
}
