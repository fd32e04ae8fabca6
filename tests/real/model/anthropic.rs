use serde_json::{Value, json};

use super::script::WAKE_UP;
use super::{Move, Turn, fresh_id, text_of};

fn turn(request: &Value) -> Turn {
    let mut turn = Turn::new("claude");
    for message in request["messages"].as_array().unwrap() {
        if message["role"] == "system" {
            turn.hear(text_of(&message["content"]));
            notice_wake_up(&mut turn);
        }
        if message["role"] != "user" {
            continue;
        }
        let blocks = message["content"].as_array().into_iter().flatten();
        let results: Vec<_> = blocks
            .filter(|block| block["type"] == "tool_result")
            .map(|b| text_of(&b["content"]))
            .collect();
        let text = text_of(&message["content"]);
        if results.is_empty() {
            turn.begin(text);
            continue;
        }
        for result in results {
            turn.add_result(result);
        }
        turn.hear(text);
        notice_wake_up(&mut turn);
    }
    turn
}

/// A wake-up that comes in the middle of a turn is added to a tool's result, or follows it as a system message.
fn notice_wake_up(turn: &mut Turn) {
    if let Some((wake_up, 0)) = turn.last_heard(WAKE_UP)
        && !turn.results.is_empty()
    {
        turn.begin(wake_up.into());
    }
}

/// A list of events for a stream, or one whole answer.
pub fn answer(request: &Value, play: impl FnOnce(Turn) -> Move) -> Value {
    let usage = json!({"input_tokens": 1200, "output_tokens": 20});
    let mut message = json!({"id": fresh_id("msg_"), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    if request["stream"] != true {
        (message["content"], message["stop_reason"]) =
            (json!([{"type": "text", "text": "ok"}]), "end_turn".into());
        message["input_tokens"] = 1200.into();
        return message;
    }
    // Titles and the like are asked for without tools.
    let is_conversation = request["tools"]
        .as_array()
        .is_some_and(|tools| !tools.is_empty());
    let tool = |name: &str, input: Value| {
        let block =
            json!({"type": "tool_use", "id": fresh_id("toolu_"), "name": name, "input": {}});
        (
            block,
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        )
    };
    let (block, delta, stop_reason) = match if is_conversation {
        play(turn(request))
    } else {
        Move::Say("ok".into())
    } {
        Move::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Move::Bridge(name, arguments) => tool(&format!("mcp__bridge__{name}"), arguments),
        Move::Shell { command, .. } => tool("Bash", json!({"command": command})),
        Move::Write { path, text } => tool("Write", json!({"file_path": path, "content": text})),
    };
    json!([
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ])
}
