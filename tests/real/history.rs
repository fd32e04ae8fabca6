//! The status line in the real Claude Code, and both clients' real histories.

use serde_json::json;

use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

#[test]
fn the_line_changes_while_the_session_is_idle() {
    let rig = Rig::new();
    rig.set_policy("wake_routes", json!([]));
    rig.write(
        rig.home.join(".claude/settings.json"),
        json!({"statusLine": "echo my own line"}).to_string(),
    );
    rig.ok(&["statusline"]);
    let claude = Window::open(&rig, "claude --model fable");
    claude.await_text("my own line");
    claude.await_text("kah: no task");
    rig.create_task();
    claude.await_text("kah: discovery · Claude needs you · Claude cannot be woken");
    rig.write(rig.home.join(".claude/settings.json"), "{}");
    rig.ok(&["statusline"]);
    claude.await_text("Fable 5.2 · kah: discovery");
    assert!(rig.model.requests().is_empty());
}

#[test]
fn typed_prompts_and_a_large_paste_come_out_whole() {
    let rig = Rig::new().trusting_hooks();
    let (claude, codex) = (Window::open(&rig, "claude"), Window::open(&rig, "codex"));
    let paste: Vec<_> = (0..400)
        .map(|number| format!("붙여넣은 line {number}"))
        .collect();
    rig.write("../paste", paste.join("\n"));
    claude.submit("첫 번째 prompt");
    claude.await_text("Done.");
    claude.draft("before");
    rig.tmux(&[
        "load-buffer",
        "../paste",
        ";",
        "paste-buffer",
        "-p",
        "-t",
        &claude.pane,
    ]);
    claude.await_text("[Pasted text");
    claude.submit("after");
    codex.submit("a prompt for Codex");
    codex.await_text("Done.");
    eventually("all three are archived", || {
        rig.json(&["prompts", "list"])["total_prompts"] == 3
    });
    eventually("the paste is archived", || {
        rig.json(&["prompts", "search", "line 399"])["total_matches"] == 1
    });
    rig.sh("rm -r ../home/.claude/paste-cache; kahctl prompts export --out ../out");
    let exported = rig.sh("cat ../out/project/*.md");
    for part in [
        "첫 번째 prompt",
        &format!("before{}after", paste.join("\n")),
        "| codex\na prompt for Codex",
    ] {
        assert!(exported.contains(part), "{part} is not in {exported}");
    }
}
