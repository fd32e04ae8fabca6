//! Replacing the programs under open shims, with later versions that are really built from this source.

use std::path::{Path, PathBuf};
use std::process::Command;

use kah_testkit::{Pair, Ran, Sandbox, sandbox};
use serde_json::{Value, json};

/// Builds a copy of the source as version 99.0.0 with this protocol number, and returns the folder of its programs.
fn build_later(protocol: u32) -> PathBuf {
    let script = r#"
        mkdir -p "$1/source" && git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -cf - | tar -xmf - -C "$1/source"
        # The dependencies that are built already save most of the time.
        test -e "$1/debug" || cp -a "$1/../../debug" "$1"
        cd "$1/source"
        sed -i "s/version = \"$2\"/version = \"99.0.0\"/" Cargo.toml
        sed -i "s/PROTOCOL: u32 = .*/PROTOCOL: u32 = $3;/" kah-proto/src/handshake.rs
        CARGO_TARGET_DIR=$1 "$CARGO" build --offline --bin kahd --bin kahctl --example man"#;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("later");
    let mut build = Command::new("sh");
    build
        .args(["-ec", script, "build"])
        .arg(&folder)
        .args([env!("CARGO_PKG_VERSION"), &protocol.to_string()]);
    Ran::of(build.current_dir(env!("CARGO_MANIFEST_DIR"))).succeeded();
    folder.join("debug")
}

/// As a package manager does it: new files take the names of the old.
fn install(sandbox: &Sandbox, from: &Path) {
    sandbox.sh(&format!(
        "cd ../bin; for name in kahd kahctl; do cp '{}'/$name new; mv new $name; done",
        from.display()
    ));
}

#[test]
fn an_upgrade_under_a_wait_loses_nothing() {
    let mut sandbox = sandbox!();
    install(&sandbox, sandbox.kahctl.parent().unwrap());
    sandbox.kahctl = sandbox.root.join("bin/kahctl");
    let mut pair = Pair::new(sandbox.initialised()).advance_to("approved");
    let later = build_later(kah_proto::handshake::PROTOCOL);
    pair.codex.read_all();
    let wait = pair.codex.begin_wait();
    install(&pair, &later);
    pair.ok(&["send", "--to", "codex", "across"]);
    assert_eq!(
        pair.codex.finish(wait).unwrap()["messages"][0]["content"],
        "across"
    );
    assert_eq!(
        pair.claude.ok("health_check", Value::Null)["daemon"]["version"],
        "99.0.0"
    );
    pair.codex.ok("start_implementation", Value::Null);

    // Where the frames have changed too, an old shim says what to restart, and its successor finds everything.
    let later = build_later(kah_proto::handshake::PROTOCOL + 1);
    let wait = pair.codex.begin_wait();
    install(&pair, &later);
    pair.ok(&["send", "--to", "codex", "kept"]);
    assert!(
        pair.codex.finish(wait).unwrap_err()["hint"]
            .as_str()
            .unwrap()
            .contains("/mcp reconnect bridge")
    );
    pair.claude
        .refused("send_message", json!({"text": "x"}), "version_mismatch");
    (pair.claude, pair.codex) = (pair.shim("claude"), pair.shim("codex"));
    assert_eq!(pair.codex.read_texts(), ["kept"]);
    pair.advance_to("completed");
}
