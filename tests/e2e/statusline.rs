//! Claude's status line.

use crate::prelude::*;

const SETTINGS: &str = "../home/.claude/settings.json";

fn input() -> String {
    let limits =
        json!({"five_hour": {"used_percentage": 23.5}, "seven_day": {"used_percentage": 91}});
    json!({"model": {"display_name": "Fable 5.2"}, "context_window": {"used_percentage": 42}, "rate_limits": limits})
        .to_string()
}

fn run(sandbox: &Sandbox, command: &str, input: &str) -> String {
    Ran::with_input(
        sandbox
            .command("sh")
            .args(["-c", command])
            .env("NO_COLOR", "1"),
        input.as_bytes(),
    )
    .succeeded()
}

/// The line gives up on a daemon after 70 ms, which a busy machine can take.
#[track_caller]
fn shows(sandbox: &Sandbox, command: &str, input: &str, wanted: &str) {
    let mut lines = (0..100).map(|_| run(sandbox, command, input));
    assert_eq!(
        lines
            .find(|line| !line.contains("no answer") && !line.is_empty())
            .unwrap(),
        wanted
    );
}

fn installed(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read(SETTINGS)).unwrap()["statusLine"].take()
}

#[test]
fn the_line_follows_the_task_and_fits() {
    let mut pair = task_in("awaiting_review");
    pair.codex.ok("get_active_task", Null);
    pair.ok(&["send", "--to", "claude", "Hello."]);
    let whole = "Fable 5.2 · ctx 42% · 5h 24% · 7d 91% · kah: awaiting review · Codex's turn · Codex connected · 1 unread\n";
    shows(&pair, "kahctl statusline render", &input(), whole);
    let pair = pair.advance_to("awaiting_approval");
    shows(
        &pair,
        "COLUMNS=44 kahctl statusline render",
        &input(),
        "kah: awaiting approval ·  YOUR TURN \n",
    );
    eventually("it stands out", || {
        run(&pair, "NO_COLOR= kahctl statusline render --segment", "").contains("\x1b[7m")
    });
    let nulls = json!({"model": {"id": "한\n\u{1b}[2J"}, "context_window": {"used_percentage": null}, "rate_limits": null, "cwd": "/"});
    shows(
        &pair,
        "kahctl statusline render",
        &nulls.to_string(),
        "한 \\u{1b}[2J\n",
    );
    shows(
        &pair,
        "COLUMNS=8 kahctl statusline render",
        &nulls.to_string(),
        "한 \\\n",
    );
}

#[test]
fn it_starts_no_daemon_and_waits_for_none() {
    let sandbox = project();
    let daemon = sandbox.daemon_pid().unwrap();
    signal(daemon, libc::SIGSTOP);
    let lines: Vec<_> = std::thread::scope(|scope| {
        let renders = || {
            (0..100)
                .map(|_| run(&sandbox, "exec kahctl statusline render", &input()))
                .collect::<Vec<_>>()
        };
        [(); 10]
            .map(|()| scope.spawn(renders))
            .into_iter()
            .flat_map(|renders| renders.join().unwrap_or_default())
            .collect()
    });
    signal(daemon, libc::SIGCONT);
    assert_eq!(
        lines
            .iter()
            .filter(|line| line.ends_with("kah: no answer\n"))
            .count(),
        1000
    );
    sandbox.ok(&["daemon", "stop"]);
    shows(
        &sandbox,
        "kahctl statusline render --segment",
        "not json",
        "kah: daemon off\n",
    );
    assert_eq!(sandbox.daemon_pid(), None);
}

#[test]
fn a_status_line_of_the_users_own_is_kept_and_comes_back() {
    let sandbox = project();
    sandbox.ok(&["daemon", "stop"]);
    let theirs = r#"echo "it's $(wc -c | tr -d ' ') bytes" # mine"#;
    let before = format!(
        "{{\r\n  // keep\r\n  \"statusLine\": {{\"type\": \"command\", \"command\": {}}}\r\n}}\r\n",
        json!(theirs)
    );
    sandbox.write(SETTINGS, &before);
    sandbox.ok(&["statusline"]);
    assert_eq!(
        sandbox.json(&["statusline"])["files"][0]["outcome"],
        "unchanged"
    );
    sandbox.ok(&["statusline", "--uninstall"]);
    assert_eq!(sandbox.read(SETTINGS), before);

    sandbox.ok(&["statusline"]);
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace("// keep", ""));
    shows(
        &sandbox,
        installed(&sandbox)["command"].as_str().unwrap(),
        "{}",
        "it's 2 bytes\nkah: daemon off\n",
    );
    sandbox.ok(&["statusline", "--uninstall"]);
    assert_eq!(
        installed(&sandbox),
        json!({"type": "command", "command": theirs})
    );
}

#[test]
fn the_originals_string_is_repaired_wherever_it_is_found() {
    let sandbox = sandbox!();
    let broken =
        json!({"model": "opus", "statusLine": "bash /lib/kyw agent/scripts/statusline-hud.sh"})
            .to_string();
    let files = [
        SETTINGS,
        ".claude/settings.json",
        ".claude/settings.local.json",
    ];
    for command in ["init", "statusline"] {
        files.iter().for_each(|file| sandbox.write(file, &broken));
        sandbox.ok(&[command]);
        assert!(
            files
                .iter()
                .all(|file| sandbox.read(file).contains("\"command\"")),
            "{command}"
        );
    }
    let line = installed(&sandbox);
    assert!(
        says(&line["command"], "kahctl statusline render")
            && !says(&line["command"], "hud")
            && line["refreshInterval"] == 2
    );
    sandbox.ok(&["statusline", "--uninstall"]);
    assert_eq!(
        serde_json::from_str::<Value>(&sandbox.read(SETTINGS)).unwrap(),
        json!({"model": "opus"})
    );
}
