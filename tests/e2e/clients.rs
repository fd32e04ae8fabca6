//! Any client can join under any name, and none is broken by, or passes for, another.

use crate::prelude::*;

const CLAUDES_SETTINGS: &str = ".claude/settings.local.json";
const CODEX_CONFIG: &str = "../home/.codex/config.toml";

fn shim_of(sandbox: &Sandbox, client: &str, agent: &str) -> Shim {
    Shim::start(sandbox.kahctl(&["mcp", "--agent", agent]), client)
}

pub fn install(sandbox: &Sandbox, program: &str, script: &str) {
    sandbox.write(
        format!("../bin/{program}"),
        format!("#!/bin/sh\n{script}\n"),
    );
    sandbox.sh(&format!("chmod +x ../bin/{program}"));
}

/// Copies our programs to a folder of that name, and returns the path of `kahctl` there.
pub fn copy_of_kahctl(sandbox: &Sandbox, folder: &str) -> std::path::PathBuf {
    let folder = sandbox.root.join(folder);
    std::fs::create_dir(&folder).unwrap();
    let programs = [
        sandbox.kahctl.clone(),
        sandbox.kahctl.with_file_name("kahd"),
    ];
    Ran::of(sandbox.command("cp").args(programs).arg(&folder)).succeeded();
    folder.join("kahctl")
}

/// Leaves only the system's programs and ours on `PATH`, since Node's folder may have real clients in it.
fn without_real_clients(mut sandbox: Sandbox) -> Sandbox {
    let ours = sandbox.kahctl.parent().unwrap().display();
    let path = format!("{}/bin:{ours}:/usr/bin:/bin", sandbox.root.display());
    sandbox.set_env("PATH", path);
    sandbox
}

fn give_all_roles(sandbox: &Sandbox, agent: &str) {
    let roles =
        json!({"designer": agent, "reviewer": agent, "implementer": agent, "validator": agent});
    sandbox.set_policy("roles", roles);
}

fn create_task(sandbox: &Sandbox, options: &[&str]) {
    sandbox.ok(&[&kah_testkit::CREATE_TASK, options].concat());
}

#[test]
fn any_client_that_holds_an_agents_place_is_gated() {
    let pair = task_in("awaiting_approval");
    for client in ["gemini-cli-mcp-client", "a-script"] {
        let mut holder = FakeClient::named(&pair, "codex", client);
        holder.read_all();
        holder
            .run("kahctl --json task approve --yes")
            .refusal("user_only");
    }
    assert_eq!(pair.task()["state"], "awaiting_approval");
}

#[test]
fn a_shim_from_another_clients_entry_does_not_join() {
    let sandbox = project();
    for (client, agent, hint) in [
        ("copilot-cli", "claude", "kahctl mcp --agent copilot"),
        (
            "qwen-cli-mcp-client-bridge",
            "claude",
            "kahctl mcp --agent qwen",
        ),
        ("claude-code", "codex", "kahctl init"),
        ("codex-mcp-client", "claude", "kahctl init"),
    ] {
        let mut shim = shim_of(&sandbox, client, agent);
        let tools = shim.tools();
        assert_eq!(tools.as_array().unwrap().len(), 1, "{client}");
        assert_eq!(tools[0]["name"], "health_check");
        let health = shim.ok("health_check", Null);
        assert!(
            health["ok"] == false && says(&health["hint"], hint),
            "{health}"
        );
        shim.refused("check_messages", Null, "wrong_role");
        let mut peer = sandbox.shim("watcher");
        let sent = peer.ok("send_message", json!({"to": agent, "text": "Anyone?"}));
        assert_eq!(sent["peer"], "not connected");
    }
}

#[test]
fn copilot_joins_under_its_own_name_without_background_replies() {
    let sandbox = project();
    let health_of = |client: &str, agent: &str| {
        let mut shim = Shim::spawn(sandbox.kahctl(&["mcp", "--agent", agent]));
        shim.initialize_with(client, json!({"sampling": {}}));
        shim.ok("health_check", Null)
    };
    let health = health_of("copilot-cli", "copilot");
    assert_eq!(health["agent"], "copilot");
    assert_eq!(health["auto_reply_enabled"], false);
    assert!(says(&health["auto_reply_disabled_reason"], "ask the user"));
    assert_eq!(health_of("a-script", "other")["auto_reply_enabled"], true);
}

#[test]
fn a_command_with_a_clients_mark_is_not_the_users() {
    let pair = task_in("awaiting_approval");
    let _copilot = FakeClient::named(&pair, "copilot", "copilot-cli");
    let mut approve = pair.kahctl(&["--json", "task", "approve", "--yes"]);
    Ran::of(approve.env("COPILOT_AGENT_SESSION_ID", "1")).refusal("user_only");
}

#[test]
fn claudes_hook_ignores_the_other_clients_that_run_it() {
    let sandbox = project();
    let settings: Value = serde_json::from_str(&sandbox.read(CLAUDES_SETTINGS)).unwrap();
    let handler = &settings["hooks"]["PreToolUse"][0]["hooks"][0];
    assert!(handler["args"].is_null());
    let is_denied = |input: &Value| {
        let mut hook = sandbox.command("sh");
        hook.args(["-c", handler["command"].as_str().unwrap()]);
        hook.env("CLAUDE_CODE_SESSION_ID", "claudes");
        let printed = Ran::with_input(&mut hook, input.to_string().as_bytes()).succeeded();
        printed.contains("deny")
    };
    let mut input = json!({
        "hook_event_name": "PreToolUse",
        "session_id": "claudes",
        "tool_name": "Write",
        "tool_input": {"file_path": ".bridge/workflow.json"},
    });
    eventually("Claude's edit is denied", || is_denied(&input));
    input["timestamp"] = "2027-01-05T18:14:55Z".into();
    eventually("it is denied with a time too", || is_denied(&input));
    input["session_id"] = "copilots".into();
    assert!(!is_denied(&input));
    assert!(!is_denied(
        &json!({"hookName": "permissionRequest", "timestamp": 1})
    ));
}

#[test]
fn hooks_with_separate_arguments_are_found_replaced_and_removed() {
    let sandbox = sandbox!();
    let handler = json!({"type": "command", "command": sandbox.kahctl, "args": ["hook", "--agent", "claude"]});
    let old = json!({"model": "x", "hooks": {"Stop": [{"hooks": [handler]}]}}).to_string();
    install(&sandbox, "claude", "echo 1");
    sandbox.ok(&["init"]);
    sandbox.write(CLAUDES_SETTINGS, &old);
    assert!(sandbox.run(&["doctor"]).stdout.contains("older form"));

    sandbox.ok(&["init"]);
    let settings = sandbox.read(CLAUDES_SETTINGS);
    assert_eq!(settings.matches(" hook --agent claude").count(), 10);
    assert!(!settings.contains("args"), "{settings}");

    sandbox.write(CLAUDES_SETTINGS, &old);
    sandbox.ok(&["deinit"]);
    assert!(!sandbox.read(CLAUDES_SETTINGS).contains("hook"));
}

#[test]
fn every_agent_gets_the_same_small_set_of_tools() {
    let sandbox = project();
    let mut shim = sandbox.shim("my-agent2");
    let tools = shim.tools();
    assert_eq!(tools.as_array().unwrap().len(), 15);
    assert_eq!(sandbox.shim("claude").tools(), tools);
    let texts = format!("{tools}{}", shim.initialized["instructions"]);
    assert!(texts.len() < 11_000, "{} bytes", texts.len());
    for name in ["claude", "codex"] {
        assert!(!texts.to_lowercase().contains(name), "{name}");
    }
    assert!(says(
        &shim.initialized["instructions"],
        "follow next_action"
    ));
}

#[test]
fn a_message_goes_to_whom_it_names() {
    let mut pair = chat();
    let mut third = pair.shim("third");
    let sent = pair
        .claude
        .ok("send_message", json!({"to": "third", "text": "For you."}));
    assert_eq!(sent["to"], json!(["third"]));
    assert_eq!(third.read_texts(), ["For you."]);
    let sent = third.ok("send_message", json!({"to": "user", "text": "Hello."}));
    assert_eq!(sent["to"], json!(["user"]));
    let sent = third.ok("send_message", json!({"to": "codx", "text": "A slip."}));
    assert!(says(&sent["notice"], "codx"), "{sent}");
    assert!(pair.codex.read_texts().is_empty());
    for name in ["harness", "two words"] {
        third.refused(
            "send_message",
            json!({"to": name, "text": "x"}),
            "invalid_input",
        );
    }
}

#[test]
fn the_window_that_acted_last_still_holds_the_slot_after_a_restart() {
    let sandbox = project();
    let mut first = sandbox.shim("third");
    let mut second = sandbox.shim("third");
    for _ in 0..2 {
        second.read_all();
        second.ok("health_check", Null);
        sandbox.kill_daemon();
        first.ok("health_check", Null);
        assert_eq!(second.ok("health_check", Null)["holds_slot"], true);
        assert_eq!(first.ok("health_check", Null)["holds_slot"], false);
        std::mem::swap(&mut first, &mut second);
    }
}

#[test]
fn init_sets_up_only_the_named_clients() {
    let sandbox = sandbox!();
    let refusal = sandbox.refused(
        &["init", "--agent", "claude", "--agent", "mine"],
        "invalid_input",
    );
    assert!(says(&refusal["hint"], "kahctl mcp --agent mine"));
    assert_eq!(sandbox.sh("ls -A"), "");

    sandbox.ok(&["init", "--agent", "codex", "--agent", "codex"]);
    assert_eq!(sandbox.sh("ls -A"), ".bridge\n");
    // A project with only Codex has no file of a client's, and still needs the entries for all projects.
    let second = sandbox.add_project("second");
    Ran::of(sandbox.kahctl(&["deinit"]).current_dir(second)).succeeded();
    assert!(sandbox.read(CODEX_CONFIG).contains("bridge"));
    sandbox.ok(&["deinit"]);
    assert!(!sandbox.project.join(CODEX_CONFIG).exists());
}

#[test]
fn doctor_asks_only_for_the_clients_that_are_used() {
    let sandbox = without_real_clients(sandbox!());
    install(&sandbox, "claude", "echo 1");
    sandbox.ok(&["init"]);
    assert!(!sandbox.ok(&["doctor"]).contains("Codex"));
    sandbox.ok(&["init", "--workflow"]);
    let misses_codex = || {
        sandbox
            .run(&["doctor"])
            .stdout
            .contains("`codex` is not on PATH")
    };
    assert!(misses_codex());
    give_all_roles(&sandbox, "claude");
    assert!(!sandbox.ok(&["doctor"]).contains("Codex"));
    create_task(&sandbox, &["--reviewer", "codex"]);
    assert!(misses_codex());
}

/// It keeps a session's panes in files, and runs nothing in them.
const FAKE_TMUX: &str = r#"cd "$HOME"
case $1 in
has-session) test -e panes ;;
new-session) : > panes ;;
split-window) echo "$*" >> started; echo %1 ;;
list-panes) cat panes ;;
set-option) if [ "$2" = -p ]; then echo "%1 0 35 $6" >> panes; fi ;;
esac"#;

fn with_fake_programs(sandbox: Sandbox) -> Sandbox {
    install(&sandbox, "tmux", FAKE_TMUX);
    install(&sandbox, "claude", "");
    install(&sandbox, "codex", "");
    sandbox
}

#[test]
fn up_opens_the_agents_that_hold_roles_and_later_adds_the_missing() {
    let sandbox = with_fake_programs(sandbox!());
    sandbox.ok(&["init", "--workflow", "--agent", "claude"]);
    give_all_roles(&sandbox, "claude");
    sandbox.set_policy("reviewer_model", "the-model");
    assert_eq!(sandbox.json(&["up"])["opened"], json!(["claude"]));
    assert!(
        sandbox
            .read("../home/started")
            .ends_with("/claude --model=the-model\n")
    );

    create_task(&sandbox, &["--implementer", "codex", "--validator", "mine"]);
    let report = sandbox.json(&["up"]);
    assert_eq!(report["opened"], json!([]));
    assert!(says(&report["notices"][0], "kahctl init --agent codex"));
    assert!(says(&report["notices"][1], "kahctl mcp --agent mine"));

    sandbox.ok(&["init", "--agent", "codex"]);
    let _mine = sandbox.shim("mine");
    let report = sandbox.json(&["up"]);
    assert_eq!(report["opened"], json!(["codex"]));
    assert_eq!(report["notices"], json!([]));
}

#[test]
fn up_sets_up_a_new_project_and_gives_a_worktree_the_same_clients() {
    let fresh = with_fake_programs(sandbox!());
    assert_eq!(fresh.json(&["up"])["opened"], json!(["claude", "codex"]));

    let sandbox = with_fake_programs(sandbox!());
    sandbox.git("init -q");
    sandbox.commit();
    sandbox.ok(&["init", "--workflow", "--agent", "codex"]);
    give_all_roles(&sandbox, "codex");
    let report = sandbox.json(&["up", "--slot", "fix", "--worktree"]);
    assert_eq!(report["opened"], json!(["codex"]));
    let worktree = std::path::Path::new(report["project"].as_str().unwrap());
    assert!(worktree.join(".bridge").exists() && !worktree.join(".mcp.json").exists());
}

#[test]
fn the_status_line_shows_unusual_roles() {
    let sandbox = project();
    create_task(
        &sandbox,
        &[
            "--designer",
            "mine",
            "--reviewer",
            "claude",
            "--implementer",
            "claude",
        ],
    );
    let _mine = sandbox.shim("mine");
    let wanted = "as reviewer, implementer, validator · self-validation";
    eventually("the line has the roles", || {
        let line = sandbox.sh("NO_COLOR=1 kahctl statusline render --segment");
        line.contains(wanted)
    });
}
