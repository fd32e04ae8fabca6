//! How long the programs that a client starts take to answer.

use std::time::Duration;

use kah_testkit::{FakeClient, Pair, Parent, Sandbox, Shim, sandbox};
use serde_json::json;

use crate::floor::{empty_process, run_time};
use crate::measure::{faster, race, ratio, timed};
use crate::rivals::Original;

const SHIM: [&str; 3] = ["mcp", "--agent", "claude"];

pub fn shim_to_tools(sandbox: &Sandbox) -> Duration {
    let parent = Parent::of(&sandbox.kahctl(&SHIM));
    timed(|| {
        let mut shim = parent.start("bench");
        shim.request("tools/list", json!({}));
        shim.await_output();
        shim
    })
}

/// Returns the shim, so that ending it is not timed.
fn first_result(mut shim: Shim) -> Shim {
    shim.send("hello");
    shim
}

/// From starting a shim while no daemon runs, until its first send has a result.
pub fn cold_send(sandbox: &Sandbox) -> Duration {
    sandbox.ok(&["daemon", "stop"]);
    let parent = Parent::of(&sandbox.kahctl(&SHIM));
    timed(|| first_result(parent.start("bench")))
}

pub fn edit_event(content_bytes: usize) -> String {
    let edit = json!({"file_path": "src/lib.txt", "content": "x".repeat(content_bytes)});
    json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": edit}).to_string()
}

pub fn hook(sandbox: &Sandbox, claude: &FakeClient, event: &str) -> Duration {
    let mut command = sandbox.kahctl(&["hook", "--agent", "claude"]);
    command.env("CLAUDE_PID", claude.pid().to_string());
    run_time(&mut command, event.as_bytes())
}

pub fn run() {
    let sandbox = Pair::new(sandbox!().initialised());
    let mut to_tools = || shim_to_tools(&sandbox);
    let times = race(200, &mut [&mut || empty_process(&sandbox), &mut to_tools]);
    ratio(
        "shim start to tools/list",
        times[1],
        ("an empty process", times[0]),
        Some(3.5),
    );

    if let Some(original) = Original::find() {
        let mut theirs = || {
            timed(|| {
                let mut shim = original.shim("claude");
                shim.tools();
                shim
            })
        };
        let times = race(20, &mut [&mut to_tools, &mut theirs]);
        faster(
            "shim start to tools/list",
            times[0],
            ("the original", times[1]),
            Some(25.0),
        );

        let cold = sandbox!().initialised();
        let mut ours = || cold_send(&cold);
        let mut theirs = || {
            original.sandbox.end_strays();
            std::thread::sleep(Duration::from_millis(100));
            timed(|| first_result(original.shim("claude")))
        };
        let times = race(10, &mut [&mut ours, &mut theirs]);
        faster(
            "with no daemon, to the first send's result",
            times[0],
            ("the original", times[1]),
            Some(10.0),
        );
    }

    let mut claude = FakeClient::start(&sandbox, "claude");
    claude.read_all();
    for (size, content) in [("a small edit", 100), ("a 1 MB edit", 1 << 20)] {
        let event = edit_event(content);
        let mut hook = || hook(&sandbox, &claude, &event);
        let times = race(200, &mut [&mut || empty_process(&sandbox), &mut hook]);
        ratio(
            &format!("hook, {size}"),
            times[1],
            ("an empty process", times[0]),
            (content == 100).then_some(2.0),
        );
    }

    let session = json!({
        "model": {"id": "claude-fable-5-2", "display_name": "Fable 5.2"},
        "workspace": {"current_dir": sandbox.project, "project_dir": sandbox.project},
        "transcript_path": sandbox.root.join("transcript.jsonl"),
        "context_window": {"used_percentage": 42},
    })
    .to_string();
    let mut render = || {
        run_time(
            sandbox
                .kahctl(&["statusline", "render"])
                .env("CLAUDE_PID", claude.pid().to_string()),
            session.as_bytes(),
        )
    };
    let times = race(200, &mut [&mut || empty_process(&sandbox), &mut render]);
    ratio(
        "statusline render",
        times[1],
        ("an empty process", times[0]),
        Some(2.0),
    );
    if let Some(ccline) = std::env::var_os("KAH_BENCH_CCLINE") {
        let times = race(
            50,
            &mut [&mut render, &mut || {
                run_time(&mut sandbox.command(&ccline), session.as_bytes())
            }],
        );
        faster(
            "statusline render",
            times[0],
            ("ccline", times[1]),
            Some(4.0),
        );
    }
}
