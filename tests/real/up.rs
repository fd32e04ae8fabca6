//! `kahctl up` with a tmux server that something else has started.

use kah_testkit::Ran;
use serde_json::json;

use crate::hands_free::run_a_task;
use crate::rig::Rig;
use crate::waiting::eventually;
use crate::window::Window;

/// All that tmux or a shell could take for something else.
const ODD_VALUE: &str = "a 'b' \"c\" $HOME ~ #{pane_id} \\n 한글\nsecond line;";

/// Starts the server with a variable of its own, and without any key.
fn start_server_without_keys(rig: &Rig) {
    let mut tmux = rig.command("tmux");
    tmux.env_remove("ANTHROPIC_API_KEY").env_remove("MOCK_KEY");
    tmux.env("OF_THE_SERVER", "stale");
    Ran::of(tmux.args(["new-session", "-d", "cat"])).succeeded();
}

/// Makes each later call of tmux write its arguments to a file.
fn log_arguments_of_tmux(rig: &Rig) {
    rig.sh("mv ../bin/tmux ../bin/real-tmux");
    let root = rig.root.display();
    let script = format!("#!/bin/sh\necho \"$*\" >> {root}/arguments\nexec real-tmux \"$@\"\n");
    rig.write("../bin/tmux", script);
    rig.sh("chmod +x ../bin/tmux");
}

#[test]
fn the_panes_have_the_users_whole_environment() {
    let mut rig = Rig::new().trusting_hooks();
    start_server_without_keys(&rig);
    log_arguments_of_tmux(&rig);
    rig.sandbox.set_env("ODD", ODD_VALUE);
    rig.sandbox.set_env("MOCK_KEY", "onlyexported");
    let session = rig.json(&["up"])["session"].take();
    let session = format!("={}:", session.as_str().unwrap());

    assert!(rig.read("../arguments").contains("split-window"));
    let search = Ran::of(rig.command("grep").args([
        "-rls",
        "onlyexported",
        "../arguments",
        "../tmp",
        "../home/.local",
        ".",
    ]));
    assert_eq!(search.stdout, "");
    let print = r#"printf %s "$ODD${OF_THE_SERVER-}" > ../part && mv ../part ../printed"#;
    rig.tmux(&["send-keys", "-t", &session, print, "Enter"]);
    eventually("the user's shell answers", || {
        rig.root.join("printed").exists()
    });
    assert_eq!(rig.read("../printed"), ODD_VALUE);
    run_a_task(&rig);
}

#[test]
fn an_agent_that_has_crashed_is_started_again_in_its_place() {
    let rig = Rig::new().trusting_hooks();
    rig.ok(&["up"]);
    for window in Window::opened_by_up(&rig) {
        eventually("it has joined", || rig.windows(window.agent) == 1);
        // The pane's process leads the group that its client is in.
        let leader = rig.tmux(&["display-message", "-p", "-t", &window.pane, "#{pane_pid}"]);
        rig.sh(&format!("kill -9 -{}", leader.trim()));
        eventually("it has left", || rig.windows(window.agent) == 0);
    }
    assert_eq!(rig.json(&["up"])["opened"], json!(["claude", "codex"]));
    assert_eq!(
        rig.tmux(&["list-panes", "-a", "-F", "#{pane_dead}"]),
        "0\n0\n0\n"
    );
    run_a_task(&rig);
}
