//! OpenAI's chat completions, as OpenCode uses them.

use serde_json::{Value, json};

use super::{Move, Turn, fresh_id, text_of};

fn turn(request: &Value) -> Turn {
    let mut turn = Turn::new("opencode");
    for message in request["messages"].as_array().unwrap() {
        match message["role"].as_str() {
            Some("user") => turn.begin(text_of(&message["content"])),
            Some("tool") => turn.add_result(text_of(&message["content"])),
            _ => {}
        }
    }
    turn
}

/// The assistant's message that calls one tool.
fn call(name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call =
        json!({"index": 0, "id": fresh_id("call_"), "type": "function", "function": function});
    json!({"role": "assistant", "tool_calls": [call]})
}

/// The only event of a stream.
pub fn answer(request: &Value, play: impl FnOnce(Turn) -> Move) -> Value {
    // Titles are asked for without tools.
    let next = if request["tools"][0].is_object() {
        play(turn(request))
    } else {
        Move::Say("Task".into())
    };
    let message = match next {
        Move::Say(text) => json!({"role": "assistant", "content": text}),
        Move::Bridge(name, arguments) => call(&format!("bridge_{name}"), arguments),
        Move::Shell { command, .. } => call(
            "bash",
            json!({"command": command, "description": "Scripted."}),
        ),
        Move::Write { path, text } => call("write", json!({"filePath": path, "content": text})),
    };
    let finish_reason = if message["tool_calls"].is_array() {
        "tool_calls"
    } else {
        "stop"
    };
    json!({
        "id": fresh_id("chat_"),
        "object": "chat.completion.chunk",
        "model": request["model"],
        "choices": [{"index": 0, "delta": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    })
}
