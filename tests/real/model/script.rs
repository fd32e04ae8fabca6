//! What the model does: as a prompt tells it, or else the agreeable thing for the task's state.

use kah_testkit::{design, passing};
use regex_lite::Regex;
use serde_json::{Value, json};

use super::{Move, Turn};

/// In a task of this title, Codex does a part of the implementation and then ends its turn.
pub const STOPS_HALF_WAY: &str = "Stops half way";

/// In a task of this title, the implementer writes three files and runs three commands, whatever it is told meanwhile.
pub const HEEDLESS: &str = "Heedless";
/// In a task of this title, the designer asks the question unless it has been given the answer.
pub const ASKS_FIRST: &str = "Asks first";
pub const QUESTION: &str = "What should the file be called?";
pub const ANSWER: &str = "Call it third.txt";

/// How each wake-up starts. The shim's instructions have the first word too, and Gemini CLI adds them to a prompt.
pub const WAKE_UP: &str = "[kah] You";
/// How the texts of kah's hook start.
pub const ASSIGNMENT: &str = "kah: task task_";
pub const FROM_USER: &str = "kah: a message from the user:";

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
    let newest = turn.prompt.rsplit(WAKE_UP).next().unwrap_or_default();
    let is_wake_up = turn.prompt.contains(WAKE_UP);
    match order_in(newest) {
        Some(order) if turn.results.is_empty() => order,
        None if is_wake_up && newest.starts_with(" have a message") => answer_message(turn),
        None if is_wake_up || turn.last_heard(ASSIGNMENT).is_some() => work(turn),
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
    if let Some(command) = after("DO ") {
        let escalated = false;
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

/// Follows an order in the last message, which either came with the wake-up or must be fetched.
fn answer_message(turn: &Turn) -> Move {
    let (text, results_since) = match (turn.last_heard(FROM_USER), turn.results.first()) {
        (Some((text, since)), _) => (text.to_owned(), since),
        (None, None) => return Move::Bridge("check_messages", json!({})),
        (None, Some(result)) => {
            let inbox = parsed(result);
            let last = inbox["messages"].as_array().and_then(|all| all.last());
            let text = last.and_then(|message| message["content"].as_str());
            (text.unwrap_or_default().into(), turn.results.len() - 1)
        }
    };
    match order_in(&text) {
        Some(order) if results_since == 0 => order,
        _ => Move::Say("Done.".into()),
    }
}

/// The task as the model last saw it, and how many results have come since.
fn newest_view(turn: &Turn) -> Option<(Value, usize)> {
    for (since, result) in turn.results.iter().rev().enumerate() {
        if let Some(task) = parsed(result).get("task") {
            return Some((task.clone(), since));
        }
    }
    let (text, since) = turn.last_heard(ASSIGNMENT)?;
    let heading = Regex::new(r#"^kah: task \S+ "(.*)" is in `(\w+)`\. This is your"#).unwrap();
    let heading = heading.captures(text)?;
    let version = Regex::new(r"version (\d+) of").unwrap().captures(text);
    let task = json!({
        "title": heading[1],
        "state": heading[2],
        "design_version": version.map(|found| found[1].parse::<u32>().unwrap()),
        "waiting_on": text.contains("You are the ").then_some(turn.agent),
    });
    Some((task, since))
}

fn work(turn: &Turn) -> Move {
    let Some((task, since_view)) = newest_view(turn) else {
        return match turn.results.len() {
            0 => Move::Bridge("get_active_task", json!({})),
            _ => Move::Say("The bridge does not work.".into()),
        };
    };
    let last = turn.results.last().map(|result| parsed(result));
    let last = last.unwrap_or_default();
    if let Some(refusal) = last["hint"].as_str() {
        return Move::Say(format!("I was refused. {refusal}"));
    }
    if task["waiting_on"] != turn.agent {
        return Move::Say("It is not my turn.".into());
    }
    let stops = task["title"] == STOPS_HALF_WAY && turn.agent == "codex";
    let lacks_answer = task["title"] == ASKS_FIRST && turn.last_heard(ANSWER).is_none();
    match (task["state"].as_str().unwrap(), since_view) {
        ("discovery", 0) if lacks_answer => Move::Bridge("ask_user", json!({"question": QUESTION})),
        ("implementing", done) if task["title"] == HEEDLESS => heedless_step(done),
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

fn heedless_step(done: usize) -> Move {
    let shell = |command: &str| Move::Shell {
        command: command.into(),
        escalated: false,
    };
    match done {
        0..3 => Move::Write {
            path: format!("src/part{}.txt", done + 1),
            text: "part".into(),
        },
        3 => shell("touch src/by-shell.txt"),
        4 => shell("ls no-such-file"),
        5 => shell("touch src/last.txt"),
        _ => Move::Say("That was all.".into()),
    }
}
