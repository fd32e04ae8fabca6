use serde_json::{Value, json};

use super::{Move, Turn, fresh_id, text_of};

fn turn(request: &Value) -> Turn {
    let mut turn = Turn::new("codex");
    // What a hook says after a tool may stand between the call and its output.
    let mut within_call: Option<Vec<String>> = None;
    for item in request["input"].as_array().unwrap() {
        let kind = item["type"].as_str().unwrap_or_default();
        let text = text_of(&item["content"]);
        if item["role"] == "user" {
            turn.begin(text);
        } else if item["role"] == "developer" {
            match &mut within_call {
                Some(texts) => texts.push(text),
                None => turn.hear(text),
            }
        } else if kind.ends_with("_call") {
            within_call = Some(Vec::new());
        } else if kind.ends_with("_output") {
            turn.add_result(text_of(&item["output"]));
            for text in within_call.take().unwrap_or_default() {
                turn.hear(text);
            }
        }
    }
    turn
}

pub fn answer(request: &Value, play: impl FnOnce(Turn) -> Move) -> Value {
    let wants_title = request["text"]["format"].is_object();
    let id = fresh_id("call_");
    let function = |name: &str, arguments: Value| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
    let item = match if wants_title {
        Move::Say(r#"{"title":"Task"}"#.into())
    } else {
        play(turn(request))
    } {
        Move::Say(text) => {
            json!({"type": "message", "role": "assistant", "id": id, "content": [{"type": "output_text", "text": text}]})
        }
        Move::Bridge(name, arguments) => {
            let mut call = function(name, arguments);
            call["namespace"] = "mcp__bridge".into();
            call
        }
        Move::Shell {
            command,
            escalated: false,
        } => function("exec_command", json!({"cmd": command})),
        Move::Shell {
            command,
            escalated: true,
        } => function(
            "exec_command",
            json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "Scripted."}),
        ),
        Move::Write { path, text } => {
            let patch = format!("*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch");
            json!({"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch})
        }
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    json!([
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ])
}
