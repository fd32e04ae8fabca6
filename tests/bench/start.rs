//! How long the programs that a client starts take to answer.

use kah_testkit::{FakeClient, Pair, Parent, Shim, sandbox};

use crate::floor::{empty_process, run_time};
use crate::measure::{faster, race, ratio, timed};
use crate::rivals::Original;

const SHIM: [&str; 3] = ["mcp", "--agent", "claude"];

pub fn run() {
    let sandbox = Pair::new(sandbox!().initialised());
    let mut to_tools = || {
        let parent = Parent::of(&sandbox.kahctl(&SHIM));
        timed(|| {
            let mut shim = parent.start("bench");
            shim.request("tools/list", serde_json::json!({}));
            shim.await_output();
            shim
        })
    };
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
        let first_result = |mut shim: Shim| (shim.send("hello"), shim);
        let mut ours = || {
            cold.ok(&["daemon", "stop"]);
            let parent = Parent::of(&cold.kahctl(&SHIM));
            timed(|| first_result(parent.start("bench")))
        };
        let mut theirs = || {
            original.sandbox.end_strays();
            std::thread::sleep(std::time::Duration::from_millis(100));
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
        let edit = serde_json::json!({"file_path": "src/lib.txt", "content": "x".repeat(content)});
        let event =
            serde_json::json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": edit}).to_string();
        let mut hook = || {
            run_time(
                sandbox
                    .kahctl(&["hook", "--agent", "claude"])
                    .env("CLAUDE_PID", claude.pid().to_string()),
                event.as_bytes(),
            )
        };
        let times = race(200, &mut [&mut || empty_process(&sandbox), &mut hook]);
        ratio(
            &format!("hook, {size}"),
            times[1],
            ("an empty process", times[0]),
            (content == 100).then_some(2.0),
        );
    }

    let session = serde_json::json!({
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
