use crate::rig::Rig;

#[test]
fn doctor_asks_codex_whether_it_trusts_the_hooks() {
    let rig = Rig::new();
    let failures = |rig: &Rig| {
        rig.run(&["doctor"])
            .stdout
            .lines()
            .filter(|line| line.starts_with("FAIL"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        failures(&rig),
        ["FAIL  Codex's hook trust  kah's hooks are not trusted, so Codex does not run them."]
    );
    let rig = rig.trusting_hooks();
    rig.ok(&["doctor"]);
    rig.ok(&["init"]);
    rig.ok(&["doctor"]);
}

#[test]
fn up_opens_a_worktree_as_a_project_of_its_own() {
    let rig = Rig::new();
    rig.set_policy("max_review_rounds", 5);
    let opened = rig.json(&["up", "--slot", "fix", "--worktree"]);
    let worktree = rig.root.join("project-fix");
    assert_eq!(opened["project"], worktree.to_str().unwrap());
    let policy: serde_json::Value =
        serde_json::from_str(&rig.read(worktree.join(".bridge/workflow.json"))).unwrap();
    assert_eq!(
        (
            policy["default_slot"].as_str(),
            policy["max_review_rounds"].as_u64()
        ),
        (Some("fix"), Some(5))
    );
    assert!(rig.git("worktree list").contains("[kah/fix]"));
    assert_eq!(
        rig.json(&["up", "--slot", "fix", "--worktree"])["created"],
        false
    );
}
