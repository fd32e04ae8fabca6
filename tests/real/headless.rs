//! `claude -p` and `codex exec`.

use kah_testkit::Ran;

use crate::rig::Rig;

pub fn claude(rig: &Rig, prompt: &str) -> String {
    Ran::of(
        rig.command("claude")
            .args(["--model", "fable", "-p", prompt]),
    )
    .succeeded()
}

pub fn codex(rig: &Rig, prompt: &str) -> String {
    Ran::of(
        rig.command("codex")
            .args(["exec", "--sandbox", "workspace-write", prompt]),
    )
    .succeeded()
}

#[test]
fn the_real_clients_take_a_task_to_completed() {
    let rig = Rig::new().trusting_hooks();
    // The prompts below stand in for wake-ups.
    rig.set_policy("wake_routes", serde_json::json!([]));
    rig.create_task();
    let work = |agent: fn(&Rig, &str) -> String, state: &str| {
        let said = agent(&rig, "[kah] Your turn.");
        assert_eq!(
            rig.state(),
            state,
            "{said}\n{:#?}",
            rig.model.requests().last()
        );
    };
    work(claude, "awaiting_review");
    work(codex, "design_draft");
    work(claude, "awaiting_review");
    work(codex, "awaiting_approval");
    rig.ok(&["task", "approve"]);
    work(codex, "awaiting_validation");
    work(claude, "awaiting_completion_approval");
    rig.ok(&["task", "complete"]);
    assert_eq!(rig.read("src/third.txt"), "three\n");
}
