//! The Gemini API, as Gemini CLI uses it.

use serde_json::{Value, json};

use super::{Move, Turn, text_of};

/// A tool's result without the tags that Gemini CLI puts around text from outside.
fn result_of(response: &Value) -> String {
    let text = text_of(response.get("output").unwrap_or(&response["error"]));
    text.replace("<untrusted_context>", "")
        .replace("</untrusted_context>", "")
        .trim()
        .into()
}

/// Gemini CLI escapes the angle brackets in a hook's text. This model reads them only where it is told to.
fn decoded(text: String) -> String {
    if !text.contains("read &lt; and &gt; as angle brackets") {
        return text;
    }
    text.replace("&lt;", "<").replace("&gt;", ">")
}

fn turn(request: &Value) -> Turn {
    let mut turn = Turn::new("gemini");
    for content in request["contents"].as_array().unwrap() {
        if content["role"] != "user" {
            continue;
        }
        let parts = content["parts"].as_array().unwrap();
        let results: Vec<_> = parts
            .iter()
            .filter_map(|part| part.get("functionResponse"))
            .map(|function| result_of(&function["response"]))
            .collect();
        if results.is_empty() {
            turn.begin(decoded(text_of(&content["parts"])));
        }
        for result in results {
            turn.add_result(decoded(result));
        }
    }
    turn
}

/// One whole answer, which also serves as the only event of a stream.
pub fn answer(request: &Value, play: impl FnOnce(Turn) -> Move) -> Value {
    // Summaries and the like are asked for without tools.
    let next = if request["tools"][0].is_object() {
        play(turn(request))
    } else {
        Move::Say("ok".into())
    };
    let call = |name: &str, args: Value| json!({"functionCall": {"name": name, "args": args}});
    let part = match next {
        Move::Say(text) => json!({"text": text}),
        Move::Bridge(name, arguments) => call(&format!("mcp_bridge_{name}"), arguments),
        Move::Shell { command, .. } => call("run_shell_command", json!({"command": command})),
        Move::Write { path, text } => {
            call("write_file", json!({"file_path": path, "content": text}))
        }
    };
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        // This is the field that a request to count tokens reads.
        "totalTokens": 1,
    })
}
