//! What the model does: as a prompt tells it, or else the agreeable thing for the task's state.

use kah_testkit::{design, passing};
use serde_json::{Value, json};

use super::{Move, Turn};

/// In a task of this title, Codex does a part of the implementation and then ends its turn.
pub const STOPS_HALF_WAY: &str = "Stops half way";

/// The JSON in a tool's result, which a client may have wrapped in words of its own.
fn parsed(result: &str) -> Value {
    let json = &result[result.find('{').unwrap_or(0)..];
    let value: Value = serde_json::Deserializer::from_str(json)
        .into_iter()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    value["text"].as_str().map_or_else(|| value.clone(), parsed)
}

pub fn next_move(turn: &Turn) -> Move {
    let order = |word: &str| {
        turn.prompt
            .rsplit_once(word)
            .map(|(_, rest)| rest.lines().next().unwrap_or_default().to_owned())
    };
    let ordered = order("RUN ").map(|command| Move::Shell {
        command,
        escalated: true,
    });
    let ordered = ordered.or(order("WRITE ").map(|path| Move::Write {
        path,
        text: "written".into(),
    }));
    let ordered =
        ordered.or(order("SEND ").map(|text| Move::Bridge("send_message", json!({"text": text}))));
    match ordered {
        Some(order) if turn.results.is_empty() => order,
        None if turn.prompt.contains("[kah]") => work(turn),
        _ => Move::Say("Done.".into()),
    }
}

fn work(turn: &Turn) -> Move {
    let results: Vec<_> = turn.results.iter().map(|result| parsed(result)).collect();
    let Some(since_view) = results
        .iter()
        .rev()
        .position(|result| result.get("task").is_some())
    else {
        return match results.len() {
            0 => Move::Bridge("check_messages", json!({})),
            1 => Move::Bridge("get_active_task", json!({})),
            _ => Move::Say("The bridge does not work.".into()),
        };
    };
    let task = &results[results.len() - 1 - since_view]["task"];
    if let Some(refusal) = results.last().and_then(|last| last["hint"].as_str()) {
        return Move::Say(format!("I was refused. {refusal}"));
    }
    if task["waiting_on"] != turn.agent {
        return Move::Say("It is not my turn.".into());
    }
    let stops = task["title"] == STOPS_HALF_WAY && turn.agent == "codex";
    match (task["state"].as_str().unwrap(), since_view) {
        ("discovery", 0) => Move::Bridge("begin_design", json!({})),
        ("design_draft", 0) => Move::Bridge("submit_design", design()),
        ("awaiting_review", 0) => {
            let verdict = if task["design_version"] == 1 {
                "request_changes"
            } else {
                "approve"
            };
            let review = json!({"design_version": task["design_version"], "verdict": verdict, "review": "Findings."});
            Move::Bridge("submit_design_review", review)
        }
        ("approved", 0) => Move::Bridge("start_implementation", json!({})),
        ("implementing", 0) if stops => Move::Write {
            path: "src/half.txt".into(),
            text: "half".into(),
        },
        ("implementing", _) if stops => Move::Say("I cannot go on.".into()),
        ("implementing", 0) => Move::Write {
            path: "src/third.txt".into(),
            text: "three".into(),
        },
        ("implementing", 1) => Move::Bridge(
            "report_implementation",
            json!({"report": "Added the line."}),
        ),
        ("awaiting_validation", 0) => Move::Bridge("submit_validation", passing()),
        _ => Move::Say("I am stuck.".into()),
    }
}
