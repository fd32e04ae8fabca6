//! What `init` writes into the clients' configuration.

use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

const CODEX_CONFIG: &str = "../home/.codex/config.toml";

fn all_files(sandbox: &Sandbox) -> String {
    sandbox.sh(
        "cd ..; find . -type f ! -path '*/state/kah/*' ! -path '*/.git/*' -exec cksum {} + | sort",
    )
}

#[test]
fn init_registers_both_clients_and_a_second_run_changes_nothing() {
    let mut sandbox = sandbox!();
    sandbox.set_env("KAH_HOME", sandbox.root.join("elsewhere/state/kah"));
    sandbox.ok(&["init", "--fable5", "--dry-run"]);
    assert_eq!(
        (all_files(&sandbox).as_str(), sandbox.daemon_pid()),
        ("", None)
    );

    sandbox.ok(&["init", "--fable5", "--slot", "main"]);
    let registered: Value = serde_json::from_str(&sandbox.read(".mcp.json")).unwrap();
    assert_eq!(registered["mcpServers"]["bridge"]["command"], "kahctl");
    let codex = sandbox.read(CODEX_CONFIG);
    for wanted in [
        "\"CODEX_HOME\", \"BRIDGE_SLOT\"",
        "omit_tools_from = [\"code_mode\"]",
        "tool_timeout_sec = 660",
        "elsewhere/state",
    ] {
        assert!(codex.contains(wanted), "{codex}");
    }
    assert!(
        !codex.contains("project") && !codex.contains("\"main\""),
        "{codex}"
    );
    assert_eq!(
        sandbox
            .project
            .join(".bridge")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o700
    );
    assert_eq!(
        sandbox.shim("codex").ok("health_check", Null)["slot"],
        "main"
    );

    let before = all_files(&sandbox);
    let policy = sandbox.json(&["init"])["bridge"]["policy"].take();
    assert_eq!(
        (&policy["enabled"], &policy["designer_model"]),
        (&json!(true), &json!("claude-fable-5"))
    );
    assert_eq!(all_files(&sandbox), before);
}

#[test]
fn init_replaces_the_originals_entries_and_keeps_all_else() {
    let sandbox = sandbox!();
    let before = "\u{feff}# mine\r\nmodel = 'x'   # note\r\n\r\n[mcp_servers.bridge]\r\ncommand = \"bun\"\r\nenv = { BRIDGE_SLOT = \"old\" }\r\n\r\n[z]\nk=1\r\n";
    sandbox.write("../dotfiles/codex.toml", before);
    sandbox.sh(
        "mkdir ../home/.codex; ln -s ../../dotfiles/codex.toml ../home/.codex/config.toml; chmod 640 ../dotfiles/*",
    );
    sandbox.write(
        ".mcp.json",
        "{\r\n\t// ours\r\n\t\"mcpServers\": {\"a\": {\"command\":\"x\"}, \"bridge\": {\"command\": \"bun\"}}\r\n}",
    );
    sandbox.ok(&["init"]);
    let codex = sandbox.read("../dotfiles/codex.toml");
    assert!(
        codex.starts_with(
            "\u{feff}# mine\r\nmodel = 'x'   # note\r\n\r\n[mcp_servers.bridge]\r\ncommand = \"/"
        ),
        "{codex}"
    );
    assert!(
        codex.ends_with("\r\n\r\n[z]\nk=1\r\n") && !codex.contains("old"),
        "{codex}"
    );
    assert_eq!(
        sandbox
            .root
            .join("dotfiles/codex.toml")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    let claude = sandbox.read(".mcp.json");
    assert!(
        claude.starts_with("{\r\n\t// ours\r\n\t\"mcpServers\": {\"a\": {\"command\":\"x\"},")
            && !claude.contains("bun"),
        "{claude}"
    );
}

#[test]
fn a_file_that_does_not_parse_is_named_with_the_place_and_nothing_is_written() {
    for (file, text) in [
        (".mcp.json", "{\n\"a\": 1\n\"b\": 2}"),
        (CODEX_CONFIG, "a = 1\nb = = 2"),
        (".claude/settings.local.json", "{\n\"a\": [1,]}"),
    ] {
        let sandbox = sandbox!();
        sandbox.write(file, text);
        let before = all_files(&sandbox);
        let message = sandbox.refused(&["init"], "invalid_input")["message"].take();
        assert!(
            says(&message, file.rsplit('/').next().unwrap()) && says(&message, "line "),
            "{message}"
        );
        assert_eq!(all_files(&sandbox), before);
    }
}

#[test]
fn init_twice_then_deinit_gives_back_the_original_bytes() {
    let sandbox = sandbox!();
    let hooks = "{\r\n  // mine\r\n  \"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}]}, \"permissions\": {}\r\n}";
    sandbox.git("init -q");
    sandbox.write(".claude/settings.local.json", hooks);
    sandbox.write("../home/.codex/hooks.json", hooks);
    sandbox.write(
        ".mcp.json",
        "\u{feff}{\"mcpServers\":{\"other\":{\"command\":\"x\"}}}",
    );
    let config =
        "tui.a = 1 # one\r\nmodel = 'x'\r\ntui.b = 2\r\n[mcp_servers.other]\r\ncommand = 'x'";
    sandbox.write(CODEX_CONFIG, config);
    let before = (all_files(&sandbox), sandbox.read(".git/info/exclude"));
    sandbox.ok(&["init"]);
    sandbox.ok(&["init", "--fable5"]);
    assert!(sandbox.read(CODEX_CONFIG).starts_with(config));
    assert_eq!(
        sandbox
            .read(".claude/settings.local.json")
            .matches(" hook --agent claude\"")
            .count(),
        10
    );
    assert_eq!(sandbox.git("status --porcelain"), "?? .mcp.json\n");
    sandbox.ok(&["deinit"]);
    sandbox.sh("rm -r .bridge");
    assert_eq!(
        (all_files(&sandbox), sandbox.read(".git/info/exclude")),
        before
    );
}

#[test]
fn deinit_keeps_later_edits_and_the_per_user_entries_until_the_last_project() {
    let sandbox = project();
    let second = sandbox.root.join("second");
    std::fs::create_dir(&second).unwrap();
    Ran::of(sandbox.kahctl(&["init"]).current_dir(&second)).succeeded();
    let settings = sandbox
        .read(".claude/settings.local.json")
        .replace("[\"mcp__bridge\"", "[\"Bash(ls)\", \"mcp__bridge\"");
    sandbox.write(".claude/settings.local.json", settings);
    sandbox.write(
        CODEX_CONFIG,
        sandbox.read(CODEX_CONFIG) + "\n[later]\nk = 1\n",
    );

    sandbox.ok(&["deinit"]);
    let left: Value = serde_json::from_str(&sandbox.read(".claude/settings.local.json")).unwrap();
    assert_eq!(left, json!({"permissions": {"allow": ["Bash(ls)"]}}));
    assert!(
        sandbox.read(CODEX_CONFIG).contains("bridge") && sandbox.project.join(".bridge").is_dir()
    );
    Ran::of(sandbox.kahctl(&["deinit"]).current_dir(&second)).succeeded();
    assert_eq!(sandbox.sh("cat ../home/.codex/*").trim(), "[later]\nk = 1");
}

#[test]
fn hooks_never_go_into_a_tracked_file_and_a_strangers_server_is_not_replaced() {
    let sandbox = sandbox!();
    sandbox.write(".claude/settings.local.json", "{}");
    sandbox.sh("git init -q; git add -A");
    sandbox.write(CODEX_CONFIG, "[mcp_servers.bridge]\ncommand = 'my-own'\n");
    assert!(says(
        &sandbox.refused(&["init"], "invalid_input")["message"],
        "another server"
    ));
    sandbox.write(CODEX_CONFIG, "");
    sandbox.ok(&["init"]);
    assert_eq!(sandbox.read(".claude/settings.local.json"), "{}");
    assert!(
        sandbox
            .read("../home/.claude/settings.json")
            .contains("PreToolUse")
    );
}

/// `deinit` finds the notes of an earlier version's `init` by these names.
#[test]
fn undo_notes_keep_their_names() {
    let sandbox = sandbox!().initialised();
    sandbox.ok(&["statusline"]);
    let notes = sandbox.sh("find ../home -path '*/undo/*'");
    let project = &sandbox.project;
    let home = &sandbox.home;
    for (folder, file, key) in [
        (project, ".mcp.json", "Claude's `bridge` server"),
        (
            project,
            ".claude/settings.local.json",
            "Claude's hooks, and leave to use the bridge's tools",
        ),
        (
            project,
            ".git/info/exclude",
            "keeps those settings out of Git",
        ),
        (home, ".claude/settings.json", "Claude's status line"),
        (home, ".codex/config.toml", "Codex's `bridge` server"),
        (home, ".codex/hooks.json", "Codex's hooks"),
    ] {
        let hash = kah_proto::sha256_hex(format!("{}{key}", folder.join(file).display()));
        assert!(notes.contains(&hash[..16]), "{key}: {notes}");
    }
}
