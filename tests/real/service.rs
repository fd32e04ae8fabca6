//! The service files against their own tools, and the service against a stand-in for systemd.

use kah_testkit::{Pair, Sandbox, eventually, is_running, sandbox};

const UNIT: &str = "../home/.config/systemd/user/kahd.service";

/// Notes each call, and starts what the unit names.
const SYSTEMCTL: &str = r#"#!/bin/sh
echo "$2" >> "$HOME/calls"
test ! -e "$HOME/no-manager" || { echo 'Failed to connect to bus' >&2; exit 1; }
case $2 in
restart|start) eval "exec $(sed -n 's/^ExecStart=//p' "$HOME/.config/systemd/user/kahd.service")" >/dev/null 2>&1 & ;;
disable) kahctl daemon stop ;;
esac"#;

fn with_stand_in(sandbox: Sandbox) -> Sandbox {
    sandbox.write("../bin/systemctl", SYSTEMCTL);
    sandbox.sh("chmod +x ../bin/systemctl");
    sandbox
}

#[test]
fn without_a_manager_the_file_is_written_and_systemd_accepts_it() {
    let mut sandbox = with_stand_in(sandbox!());
    sandbox.set_env("KAH_HOME", sandbox.root.join("100% \"한글\" $home"));
    sandbox.write("../home/no-manager", "");
    assert!(
        sandbox
            .ok(&["service", "install"])
            .contains("systemctl --user enable --now kahd")
    );
    assert_eq!(
        sandbox.sh(&format!(
            "XDG_RUNTIME_DIR=$TMPDIR systemd-analyze --user verify {UNIT} 2>&1"
        )),
        ""
    );
    assert_eq!(sandbox.json(&["daemon", "start"])["running"], true);
    sandbox.sh(&format!("kahctl service install; echo Nice=5 >> {UNIT}"));
    sandbox.refused(&["service", "install"], "io_error");
    sandbox.ok(&["service", "install", "--force"]);
    assert_eq!(sandbox.json(&["service", "uninstall"])["removed"], true);

    let plist = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/service/kahd.plist");
    let read = format!(
        "python3 -c 'import plistlib, sys; print(plistlib.load(sys.stdin.buffer)[\"KeepAlive\"])' < '{plist}'"
    );
    assert_eq!(sandbox.sh(&read), "{'SuccessfulExit': False}\n");
}

#[test]
fn the_service_takes_over_under_a_wait_and_is_what_clients_start() {
    let mut pair = Pair::without_task(with_stand_in(sandbox!()).initialised());
    let (on_demand, wait) = (pair.daemon_pid().unwrap(), pair.codex.begin_wait());
    assert_eq!(pair.json(&["service", "install"])["running"], true);
    eventually("the first daemon has gone", || !is_running(on_demand));
    pair.claude.send("across");
    assert_eq!(
        pair.codex.finish(wait).unwrap()["messages"][0]["content"],
        "across"
    );

    let is_the_service = |pair: &Pair| {
        kah_proto::process::command_line(pair.daemon_pid().unwrap())[1] == "--service"
    };
    pair.ok(&["daemon", "stop"]);
    pair.claude.send("again");
    assert!(
        is_the_service(&pair)
            && pair
                .read("../home/calls")
                .starts_with("daemon-reload\nenable\nrestart\nstart\n")
    );
    pair.ok(&["service", "uninstall"]);
    pair.claude.send("and again");
    assert!(!is_the_service(&pair));
}
