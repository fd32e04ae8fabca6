//! Claude's sandbox, which puts placeholder files in the project while a command runs.

use kah_testkit::{Ran, eventually};
use serde_json::json;

use crate::rig::Rig;

#[test]
fn a_command_in_claudes_sandbox_blocks_no_step() {
    let rig = Rig::new();
    rig.set_policy("wake_routes", json!([]));
    rig.write(".gitignore", "/started\n/done\n");
    rig.write(
        "job.sh",
        "touch started; until test -e done; do sleep 0.05; done",
    );
    rig.create_task();
    let settings = json!({"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true, "failIfUnavailable": true}});
    let mut claude = rig.command("claude");
    claude.args([
        "--model",
        "fable",
        "--settings",
        &settings.to_string(),
        "-p",
        "RUN sh job.sh",
    ]);
    let running = std::thread::spawn(move || Ran::of(&mut claude));
    eventually("the command runs", || rig.project.join("started").exists());

    assert!(
        rig.project.join(".bashrc").exists(),
        "the sandbox has made its placeholders"
    );
    assert_eq!(rig.json(&["task", "review"])["tree_changes"], json!([]));
    rig.write("done", "");
    running.join().unwrap().succeeded();
}
