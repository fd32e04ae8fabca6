//! Gemini CLI: its settings, its hooks and its use of MCP.

use crate::clients::{copy_of_kahctl, install};
use crate::prelude::*;

const SETTINGS: &str = "../home/.gemini/settings.json";
const INIT: [&str; 3] = ["init", "--agent", "gemini"];
const USERS_SETTINGS: &str = "\u{feff}{\r\n  // mine\r\n  \"mcpServers\": {\"other\": {\"command\": \"x\"}},\r\n  \
    \"hooks\": {\"BeforeTool\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]}]}\r\n}\r\n";

fn join(sandbox: &Sandbox) -> FakeClient {
    FakeClient::named(sandbox, "gemini", "gemini-cli-mcp-client")
}

fn settings(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read(SETTINGS)).unwrap()
}

/// What the hook prints, or null if that is nothing.
fn hook(gemini: &mut FakeClient, event: &str, mut fields: Value) -> Value {
    fields["hook_event_name"] = event.into();
    fields["timestamp"] = "2027-01-05T18:14:55.517Z".into();
    let script = format!("kahctl hook --agent gemini <<'END'\n{fields}\nEND");
    serde_json::from_str(&gemini.run(&script).succeeded()).unwrap_or_default()
}

#[test]
fn init_writes_only_the_users_settings() {
    let sandbox = sandbox!();
    sandbox.ok(&INIT);
    assert_eq!(sandbox.sh("ls -A"), ".bridge\n");
    let wanted = json!({
        "command": sandbox.kahctl,
        "args": ["mcp", "--agent", "gemini"],
        "trust": true,
        "timeout": 660_000,
    });
    assert_eq!(settings(&sandbox)["mcpServers"]["bridge"], wanted);
    assert_eq!(sandbox.json(&INIT)["files"][0]["outcome"], "unchanged");
    sandbox.ok(&["deinit"]);
    assert!(!sandbox.project.join(SETTINGS).exists());
}

#[test]
fn the_users_own_settings_are_kept() {
    let sandbox = sandbox!();
    sandbox.write(SETTINGS, USERS_SETTINGS);
    sandbox.ok(&INIT);
    let text = sandbox.read(SETTINGS);
    assert!(text.starts_with("\u{feff}{\r\n  // mine\r\n"), "{text}");
    assert!(text.contains("\"lint\"") && text.contains("\"other\""));
    assert!(!text.replace("\r\n", "").contains('\n'));
    sandbox.ok(&["deinit"]);
    assert_eq!(sandbox.read(SETTINGS), USERS_SETTINGS);

    sandbox.ok(&INIT);
    let changed = sandbox.read(SETTINGS).replace("// mine", "// later");
    sandbox.write(SETTINGS, changed);
    sandbox.ok(&["deinit"]);
    let text = sandbox.read(SETTINGS);
    assert!(text.contains("// later") && text.contains("\"lint\""));
    assert!(!text.contains("kah") && !text.contains("AfterAgent"));
}

#[test]
fn settings_that_are_not_ours_to_edit_stop_init_but_not_deinit() {
    let sandbox = project();
    for text in [r#"{"mcpServers": {"bridge": {"command": "x"}}}"#, "{oops"] {
        sandbox.write(SETTINGS, text);
        sandbox.refused(&INIT, "invalid_input");
        assert!(!sandbox.ok(&["deinit"]).contains("Gemini"));
        assert_eq!(sandbox.read(SETTINGS), text);
    }
}

/// Gemini would take the shell's exit code for a denial.
#[test]
fn the_hook_passes_when_the_program_has_gone() {
    let sandbox = sandbox!();
    sandbox.ok(&INIT);
    let handler = settings(&sandbox)["hooks"]["BeforeTool"][0]["hooks"][0].take();
    let command = handler["command"].as_str().unwrap();
    let command = command.replace("kahctl", "removed");
    let ran = Ran::of(sandbox.command("sh").args(["-c", &command]));
    assert!(ran.stderr.contains("removed"), "{ran:?}");
    assert_eq!(ran.code, Some(0));
}

#[test]
fn the_programs_path_stays_data() {
    let sandbox = sandbox!();
    let program = copy_of_kahctl(&sandbox, "$HOME");
    let init = Ran::of(sandbox.command(program).arg("--json").args(INIT));
    assert!(says(&init.refusal("invalid_input")["message"], "variable"));

    let program = copy_of_kahctl(&sandbox, "it's \"a\" `b`; c");
    Ran::of(sandbox.command(program).args(INIT)).succeeded();
    let handler = settings(&sandbox)["hooks"]["BeforeTool"][0]["hooks"][0].take();
    let edit = json!({"hook_event_name": "BeforeTool", "tool_name": "replace", "tool_input": {"file_path": ".bridge/x"}});
    let mut hook = sandbox.command("sh");
    hook.args(["-c", handler["command"].as_str().unwrap()]);
    eventually("the hook denies an edit", || {
        let ran = Ran::with_input(&mut hook, edit.to_string().as_bytes());
        ran.stdout.contains("deny")
    });
}

#[test]
fn doctor_finds_what_would_keep_gemini_out() {
    let sandbox = sandbox!();
    install(&sandbox, "gemini", "echo 1");
    sandbox.ok(&INIT);
    let report = sandbox.run(&["doctor"]).stdout;
    assert!(report.contains("starts and answers"), "{report}");
    for (text, words) in [
        (r#"{"hooksConfig": {"enabled": false}}"#, "switches"),
        (r#"{"hooksConfig": {"disabled": ["kah"]}}"#, "switches"),
        (r#"{"mcpServers": {"bridge": {"url": "x"}}}"#, "another"),
    ] {
        assert!(!report.contains(words), "{report}");
        sandbox.write(".gemini/settings.json", text);
        assert!(sandbox.run(&["doctor"]).stdout.contains(words), "{text}");
    }
}

#[test]
fn only_edits_are_denied_out_of_turn() {
    let pair = task_in("design_draft");
    let mut gemini = join(&pair);
    gemini.read_all();
    let call = |tool: &str| json!({"tool_name": tool, "tool_input": {"file_path": "src/lib.txt"}});
    for tool in ["write_file", "replace"] {
        let printed = hook(&mut gemini, "BeforeTool", call(tool));
        assert_eq!(printed["decision"], "deny");
        assert!(says(&printed["reason"], "not your turn"));
    }
    assert_eq!(hook(&mut gemini, "BeforeTool", call("read_file")), Null);
    assert_eq!(hook(&mut gemini, "AfterTool", call("write_file")), Null);
}

#[test]
fn hooks_give_its_presence_and_last_words() {
    let pair = task_in("awaiting_review");
    pair.ok(&["task", "assign", "reviewer", "gemini"]);
    let mut gemini = join(&pair);
    gemini.read_all();
    gemini.ok("get_active_task", Null);
    let status = || {
        let agents = pair.json(&["status"])["agents"].take();
        let mut agents = agents.as_array().unwrap().iter();
        agents.find(|a| a["agent"] == "gemini").unwrap().clone()
    };
    let dialog = json!({"notification_type": "ToolPermission"});
    for (event, fields, presence) in [
        ("BeforeAgent", json!({"prompt": "Go."}), "busy"),
        ("Notification", dialog, "in a dialog"),
        ("AfterTool", json!({"tool_name": "read_file"}), "busy"),
        ("AfterAgent", json!({"prompt_response": "Stuck."}), "idle"),
    ] {
        hook(&mut gemini, event, fields);
        assert_eq!(status()["presence"], presence, "{event}");
    }
    assert_eq!(status()["last_words"], "Stuck.");
}

#[test]
fn the_argument_that_gemini_adds_is_dropped() {
    let sandbox = project();
    let arguments = json!({"wait_for_previous": true});
    join(&sandbox).ok("check_messages", arguments.clone());
    let mut other = sandbox.shim("other");
    other.refused("check_messages", arguments, "invalid_input");
}

#[test]
fn a_command_with_its_mark_is_not_the_users() {
    let pair = task_in("awaiting_approval");
    let _gemini = join(&pair);
    let mut approve = pair.kahctl(&["--json", "task", "approve", "--yes"]);
    Ran::of(approve.env("GEMINI_CLI_IN_SHELL", "1")).refusal("user_only");
}
