//! What `init` writes into the clients' configuration.

use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

const CODEX_CONFIG: &str = "../home/.codex/config.toml";

fn all_files(sandbox: &Sandbox) -> String {
    sandbox.sh("cd ..; find . -type f ! -path '*/state/kah/*' ! -path '*/.git/*' -exec cksum {} + | sort")
}

#[test]
fn init_registers_both_clients_and_a_second_run_changes_nothing() {
    let mut sandbox = sandbox!();
    sandbox.set_env("KAH_HOME", sandbox.root.join("elsewhere/state/kah"));
    sandbox.ok(&["init", "--fable5", "--dry-run"]);
    assert_eq!((all_files(&sandbox).as_str(), sandbox.daemon_pid()), ("", None));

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
    assert!(!codex.contains("project") && !codex.contains("\"main\""), "{codex}");
    assert_eq!(sandbox.project.join(".bridge").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(sandbox.shim("codex").ok("health_check", Null)["slot"], "main");

    let before = all_files(&sandbox);
    let policy = sandbox.json(&["init"])["bridge"]["policy"].take();
    assert_eq!((&policy["enabled"], &policy["designer_model"]), (&json!(true), &json!("claude-fable-5")));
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
        codex.starts_with("\u{feff}# mine\r\nmodel = 'x'   # note\r\n\r\n[mcp_servers.bridge]\r\ncommand = \"/"),
        "{codex}"
    );
    assert!(codex.ends_with("\r\n\r\n[z]\nk=1\r\n") && !codex.contains("old"), "{codex}");
    assert_eq!(sandbox.root.join("dotfiles/codex.toml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let claude = sandbox.read(".mcp.json");
    assert!(
        claude.starts_with("{\r\n\t// ours\r\n\t\"mcpServers\": {\"a\": {\"command\":\"x\"},")
            && !claude.contains("bun"),
        "{claude}"
    );
}

#[test]
fn a_file_that_does_not_parse_is_named_with_the_place_and_nothing_is_written() {
    for (file, text) in [(".mcp.json", "{\n\"a\": 1\n\"b\": 2}"), (CODEX_CONFIG, "a = 1\nb = = 2")] {
        let sandbox = sandbox!();
        sandbox.write(file, text);
        let before = all_files(&sandbox);
        let message = sandbox.refused(&["init"], "invalid_input")["message"].take();
        assert!(says(&message, file.rsplit('/').next().unwrap()) && says(&message, "line "), "{message}");
        assert_eq!(all_files(&sandbox), before);
    }
}
