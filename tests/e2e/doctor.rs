//! `doctor` finds each fault and gives its fix. Hook trust is in the suite with the real clients.

use std::io::{Read, Write};

use kah_proto::handshake::{Greeting, Version};

use crate::prelude::*;

fn check(sandbox: &Sandbox, name: &str) -> Value {
    let ran = sandbox.run(&["doctor", "--json"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(ran.code, Some(i32::from(report["ok"] == false)));
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == name)
        .unwrap()
        .clone()
}

#[track_caller]
fn finds(sandbox: &Sandbox, name: &str, detail: &str, fix: &str) {
    let found = check(sandbox, name);
    assert!(
        found["ok"] == false && says(&found["detail"], detail) && says(&found["fix"], fix),
        "{found}"
    );
}

#[test]
fn a_moved_binary_and_a_missing_registration() {
    let sandbox = project();
    let program = sandbox.kahctl.to_str().unwrap();
    for file in [
        "../home/.codex/config.toml",
        "../home/.codex/hooks.json",
        ".claude/settings.local.json",
    ] {
        sandbox.write(file, sandbox.read(file).replace(program, "/moved/kahctl"));
    }
    sandbox.write(".mcp.json", "{}");
    let faults = [
        ("Codex's bridge", "/moved/kahctl"),
        ("Codex's hooks", "moved"),
        ("Claude's hooks", "moved"),
        ("Claude's bridge", "no `bridge`"),
    ];
    faults
        .iter()
        .for_each(|(name, detail)| finds(&sandbox, name, detail, "kahctl init"));
    sandbox.ok(&["init"]);
    assert!(
        faults
            .iter()
            .all(|(name, _)| check(&sandbox, name)["ok"] == true)
    );
}

#[test]
fn a_broken_policy_a_tracked_bridge_and_the_original_on_path() {
    let sandbox = project();
    sandbox.sh("rm -r .bridge/.git; git add -f .bridge");
    sandbox.write(".bridge/workflow.json", "{\n\"enabled\": maybe}");
    sandbox.ok(&["daemon", "stop"]);
    sandbox.sh("printf '#!/bin/sh\\n' > ../bin/kah; chmod +x ../bin/kah");
    finds(&sandbox, "policy", "line 2", "Fix the file");
    finds(&sandbox, "Git", "tracks", "git rm");
    finds(&sandbox, "kah on PATH", "bin/kah", "npm uninstall");
}

#[test]
fn a_daemon_of_another_version() {
    let sandbox = project();
    let socket = sandbox.json(&["daemon", "status"])["socket"].take();
    sandbox.ok(&["daemon", "stop"]);
    let listener = std::os::unix::net::UnixListener::bind(socket.as_str().unwrap()).unwrap();
    let old_daemon = std::thread::spawn(move || {
        let ours = Greeting {
            version: Version {
                protocol: 0,
                release: [0, 0, 1],
            },
            pid: 1,
            stop: false,
        };
        for mut stream in listener.incoming().flatten() {
            let mut theirs = [0; Greeting::BYTES];
            if stream
                .read_exact(&mut theirs)
                .and_then(|()| stream.write_all(&ours.to_bytes()))
                .is_ok()
                && Greeting::from_bytes(theirs).unwrap().stop
            {
                return;
            }
        }
    });
    finds(&sandbox, "daemon", "0.0.1", "kahctl daemon restart");
    sandbox.ok(&["task", "list"]);
    old_daemon.join().unwrap();
    assert_eq!(check(&sandbox, "daemon")["ok"], true);
}
