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
    // Gemini CLI sends a prompt that the user has cancelled again, in front of the next.
    let newest = turn.prompt.rsplit("[kah]").next().unwrap_or_default();
    match order_in(newest) {
        Some(order) if turn.results.is_empty() => order,
        None if turn.prompt.contains("[kah]") => answer_wake_up(turn),
        _ => Move::Say("Done.".into()),
    }
}

/// What a prompt or a message tells the model to do, with a word in capitals.
fn order_in(text: &str) -> Option<Move> {
    let after = |word: &str| {
        let (_, rest) = text.rsplit_once(word)?;
        Some(rest.lines().next().unwrap_or_default().to_owned())
    };
    if let Some(command) = after("RUN ") {
        let escalated = true;
        return Some(Move::Shell { command, escalated });
    }
    if let Some(path) = after("WRITE ") {
        let text = "written".into();
        return Some(Move::Write { path, text });
    }
    if text.contains("WAIT ") {
        let longest = json!({"timeout_ms": 600_000});
        return Some(Move::Bridge("wait_for_messages", longest));
    }
    let text = after("SEND ")?;
    Some(Move::Bridge("send_message", json!({"text": text})))
}

/// The turn begins with `check_messages`. An order in the last message comes before any work on the task.
fn answer_wake_up(turn: &Turn) -> Move {
    let inbox = turn.results.first().map(|result| parsed(result));
    let inbox = inbox.unwrap_or_default();
    let last = inbox["messages"].as_array().and_then(|all| all.last());
    let text = last.and_then(|message| message["content"].as_str());
    match order_in(text.unwrap_or_default()) {
        Some(order) if turn.results.len() == 1 => order,
        Some(_) => Move::Say("Done.".into()),
        None => work(turn),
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
