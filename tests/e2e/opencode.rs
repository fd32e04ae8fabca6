//! OpenCode: the plugin's file, what the plugin sends, and OpenCode's use of MCP. `tests/real` runs the plugin.

use crate::clients::{copy_of_kahctl, install};
use crate::prelude::*;

const PLUGIN: &str = ".opencode/plugins/kah.js";
const IGNORE_FILE: &str = ".opencode/plugins/.gitignore";
const INIT: [&str; 3] = ["init", "--agent", "opencode"];

fn join(sandbox: &Sandbox) -> FakeClient {
    FakeClient::named(sandbox, "opencode", "opencode")
}

#[test]
fn git_sees_nothing_of_init_and_deinit_leaves_nothing() {
    let sandbox = sandbox!();
    let config = "\u{feff}{\r\n  // mine\r\n  \"mcp\": {\"bridge\": {\"enabled\": true},},\r\n}";
    sandbox.write("opencode.jsonc", config);
    sandbox.git("init -q");
    sandbox.commit();
    sandbox.ok(&INIT);
    assert!(sandbox.read(PLUGIN).contains("\"callTimeoutMs\":660000"));
    assert_eq!(sandbox.git("status --porcelain"), "");
    assert_eq!(sandbox.json(&INIT)["files"][0]["outcome"], "unchanged");
    sandbox.ok(&["deinit"]);
    assert!(!sandbox.project.join(".opencode").exists());
    assert_eq!(sandbox.read("opencode.jsonc"), config);
}

#[test]
fn deinit_removes_a_changed_plugin_and_keeps_the_users_files() {
    let sandbox = sandbox!();
    sandbox.write(IGNORE_FILE, "mine.js\r\nlast");
    sandbox.ok(&INIT);
    assert!(!sandbox.read(IGNORE_FILE).contains(".gitignore"));
    sandbox.write(PLUGIN, sandbox.read(PLUGIN) + "// changed\n");
    sandbox.ok(&["deinit"]);
    assert!(!sandbox.project.join(PLUGIN).exists());
    assert_eq!(sandbox.read(IGNORE_FILE), "mine.js\r\nlast");
}

#[test]
fn init_takes_no_name_that_is_in_use() {
    let other = r#"{"mcp": {"bridge": {"type": "remote", "url": "x"},}}"#;
    for (file, text) in [(PLUGIN, "// mine\n"), ("opencode.jsonc", other)] {
        let sandbox = sandbox!();
        sandbox.write(file, text);
        let refusal = sandbox.refused(&INIT, "invalid_input");
        assert!(says(&refusal["message"], "another name"), "{refusal}");
        sandbox.ok(&["deinit"]);
        assert_eq!(sandbox.read(file), text);
    }
}

#[test]
fn the_programs_path_stays_data() {
    let sandbox = sandbox!();
    let program = copy_of_kahctl(&sandbox, "a\"; ${b}\\\n");
    Ran::of(sandbox.command(&program).args(INIT)).succeeded();
    let as_string = json!(program).to_string();
    assert!(sandbox.read(PLUGIN).contains(&as_string));
}

#[test]
fn doctor_finds_a_plugin_that_is_out_of_date() {
    let sandbox = sandbox!();
    install(&sandbox, "opencode", "echo 1");
    sandbox.ok(&INIT);
    let report = || sandbox.run(&["doctor"]).stdout;
    assert!(report().contains("starts and answers"));
    sandbox.write(PLUGIN, sandbox.read(PLUGIN) + "// old\n");
    assert!(report().contains("out of date"));
    sandbox.ok(&INIT);
    assert!(report().contains("starts and answers"));
}

#[test]
fn its_first_start_in_the_middle_of_a_task_is_no_change() {
    let mut pair = task_in("awaiting_review");
    pair.ok(&INIT);
    let ignored = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore";
    pair.write(".opencode/.gitignore", ignored);
    for file in ["package.json", "package-lock.json", "node_modules/a/a.js"] {
        pair.write(format!(".opencode/{file}"), "{}");
    }
    pair.review("approve");
    let pair = pair.advance_to("awaiting_validation");
    assert_eq!(pair.listed(), ["src/lib.txt modified"]);
}

#[test]
fn only_edits_are_denied_out_of_turn() {
    let pair = task_in("design_draft");
    let mut opencode = join(&pair);
    opencode.read_all();
    let path = json!({"filePath": "src/lib.txt"});
    let patch = json!({"patchText": "*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch"});
    for (tool, input, is_denied) in [
        ("write", &path, true),
        ("edit", &path, true),
        ("apply_patch", &patch, true),
        ("read", &path, false),
        ("write", &json!({"filePath": "../scratch.txt"}), false),
    ] {
        let call = json!({"tool_name": tool, "tool_input": input});
        let denial = opencode.hook("PreToolUse", call);
        assert_eq!(denial.is_some(), is_denied, "{tool} {input}");
    }
}

#[test]
fn a_cancellation_after_the_result_gives_no_message_back() {
    let sandbox = project();
    let mut opencode = join(&sandbox);
    sandbox.ok(&["send", "--to", "opencode", "once"]);
    let check = opencode.begin("check_messages", Null);
    let result = opencode.finish(check).unwrap();
    assert_eq!(result["messages"][0]["content"], "once");
    opencode.cancel(check);
    opencode.ok("health_check", Null);

    // A call that it really gives up on still consumes nothing.
    let wait = opencode.begin_wait();
    opencode.cancel(wait);
    opencode.ok("health_check", Null);
    sandbox.ok(&["send", "--to", "opencode", "later"]);
    assert_eq!(opencode.read_texts(), ["later"]);
}

#[test]
fn a_command_with_its_mark_is_not_the_users() {
    let pair = task_in("awaiting_approval");
    let opencode = join(&pair);
    let mut approve = pair.kahctl(&["--json", "task", "approve", "--yes"]);
    approve.env("OPENCODE_PID", opencode.pid().to_string());
    Ran::of(&mut approve).refusal("user_only");
}
