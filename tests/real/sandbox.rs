//! Commands in a sandbox. Claude's puts placeholder files in the project while a command runs, and blocks sockets.

use kah_testkit::Ran;
use serde_json::json;

use crate::rig::Rig;
use crate::waiting::eventually;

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

#[test]
fn kahctl_works_in_a_pid_namespace() {
    let rig = Rig::new();
    let task = rig.create_task();
    let listed = rig.sh("unshare --pid --fork --mount-proc kahctl task list");
    assert!(listed.contains(&task), "{listed}");
}

#[test]
fn verify_in_claudes_sandbox_names_the_setting_that_lets_it_out() {
    let rig = Rig::new();
    rig.set_policy("wake_routes", json!([]));
    let result_of = |command: &str, excluded: &[&str]| {
        let sandbox = json!({"enabled": true, "autoAllowBashIfSandboxed": true, "failIfUnavailable": true, "excludedCommands": excluded});
        let settings = json!({"sandbox": sandbox, "permissions": {"allow": ["Bash"]}});
        let mut claude = rig.command("claude");
        claude.args([
            "--settings",
            &settings.to_string(),
            "-p",
            &format!("RUN {command}"),
        ]);
        Ran::of(&mut claude).succeeded();
        rig.model.requests().pop().unwrap().results.concat()
    };
    let verify = "kahctl task verify";
    let denied = result_of(verify, &[]);
    assert!(
        denied.contains("sandbox.excludedCommands") && denied.contains(verify),
        "{denied}"
    );
    // Only the daemon can say this.
    let answered = result_of(verify, &[verify]);
    assert!(answered.contains("no active task"), "{answered}");
    let other = result_of("kahctl task list", &[verify]);
    assert!(other.contains("is denied"), "{other}");
}
