//! Any agent in any role: choosing the cast, changing it half way, and messages among any number of agents.

use std::collections::BTreeMap;

use crate::prelude::*;

const OWN_REVIEW: &str = "Gemini reviews its own design";
const OWN_VALIDATION: &str = "Gemini validates its own implementation";

/// The shims of any agents. They end before the sandbox does.
pub struct Team {
    shims: BTreeMap<String, Shim>,
    pub sandbox: Sandbox,
}

impl std::ops::Deref for Team {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Team {
    fn new() -> Self {
        Self {
            shims: BTreeMap::new(),
            sandbox: project(),
        }
    }

    /// `options` are more of the options of `task create`.
    pub fn with_task(options: &str) -> Self {
        let team = Self::new();
        team.sh(&create_command(options));
        team
    }

    /// An agent joins when it is first needed.
    pub fn agent(&mut self, name: &str) -> &mut Shim {
        let entry = self.shims.entry(name.into());
        entry.or_insert_with(|| self.sandbox.shim(name))
    }

    fn task(&self) -> Value {
        self.json(&["task", "log"])["task"].take()
    }

    /// Whoever's turn it is takes the agreeable step, until the task is in `wanted`.
    pub fn advance_to(&mut self, wanted: &str) {
        loop {
            let task = self.task();
            match task["state"].as_str().unwrap() {
                state if state == wanted => return,
                "awaiting_approval" => self.json(&["task", "approve"]),
                "awaiting_completion_approval" => self.json(&["task", "complete"]),
                state => {
                    if state == "implementing" {
                        self.write("src/lib.txt", "one\ntwo\nthree\n");
                    }
                    let agent = self.agent(task["waiting_on"].as_str().unwrap());
                    agent.ok("get_active_task", Null);
                    let (tool, arguments) = agreeable_step(state);
                    agent.ok(tool, arguments)
                }
            };
        }
    }

    /// Both outputs of a command.
    #[track_caller]
    pub fn shows(&self, command_line: &str, parts: &[&str]) {
        let shown = self.sh(&format!("kahctl {command_line} 2>&1"));
        for part in parts {
            assert!(
                shown.contains(part),
                "{command_line}: no {part:?} in\n{shown}"
            );
        }
    }
}

fn create_command(options: &str) -> String {
    format!("kahctl task create --type greenfield --title Third-line --goal Add-it. {options}")
}

/// The options that give every role to `agent`.
pub fn all_roles_to(agent: &str) -> String {
    format!("--designer {agent} --reviewer {agent} --implementer {agent} --validator {agent}")
}

/// The tool that an agent calls in `state`, and its arguments.
fn agreeable_step(state: &str) -> (&'static str, Value) {
    let review = json!({"design_version": 1, "verdict": "approve", "review": "Findings."});
    match state {
        "discovery" => ("begin_design", Null),
        "design_draft" => ("submit_design", design()),
        "awaiting_review" => ("submit_design_review", review),
        "approved" => ("start_implementation", Null),
        "implementing" => ("report_implementation", json!({"report": "Done."})),
        "awaiting_validation" => ("submit_validation", passing()),
        _ => panic!("no agent acts in {state}"),
    }
}

#[test]
fn codex_designs_and_claude_implements() {
    let mut team = Team::with_task(
        "--designer Codex --reviewer claude --implementer claude --validator codex",
    );
    team.agent("claude")
        .refused("begin_design", Null, "wrong_role");
    team.advance_to("approved");
    team.agent("codex")
        .refused("start_implementation", Null, "wrong_role");
    team.advance_to("completed");
    assert_eq!(team.task()["own_work"], Null);
    team.shows(
        "task export",
        &[
            "- Roles: designer codex, reviewer claude, implementer claude, validator codex",
            "## Design review by Claude (reviewer)",
            "## Implementation report by Claude (implementer)",
            "## Validation report by Codex (validator)",
        ],
    );
}

#[test]
fn one_agent_does_all_and_every_view_says_so() {
    let mut team = Team::new();
    let both = [OWN_REVIEW, OWN_VALIDATION];
    let created = team.sh(&create_command(&all_roles_to("gemini")));
    assert!(both.iter().all(|part| created.contains(part)), "{created}");
    let page = Page::start(&team);
    let credential = page.sign_in();

    for state in ["awaiting_approval", "awaiting_completion_approval"] {
        team.advance_to(state);
        for view in [
            "status",
            "status --all",
            "task status",
            "task list",
            "task review",
            "task log",
            "task export",
        ] {
            team.shows(view, &both);
            team.shows(&format!("--json {view}"), &both);
        }
        for view in ["overview", "tasks", "task"] {
            let project = team.project.display();
            let request = format!("GET /api/{view}?project={project}\n{credential}");
            let (_, _, body) = page.send(&request, "");
            assert!(both.iter().all(|part| body.contains(part)), "{body}");
        }
    }
    team.shows("task complete", &both);
    team.shows("task export", &both);
}

#[test]
fn the_policy_gives_a_new_task_its_roles_and_resume_leaves_them() {
    let team = Team::new();
    team.set_policy(
        "roles",
        json!({"reviewer": "gemini", "validator": "gemini"}),
    );
    team.sh(&create_command("--validator opencode"));
    let cast = json!({"designer": "claude", "reviewer": "gemini", "implementer": "codex", "validator": "opencode"});
    assert_eq!(team.task()["roles"], cast);

    team.ok(&["task", "pause"]);
    team.set_policy("roles", json!({"designer": "codex"}));
    team.set_policy("reviewer_model", "careful");
    assert_eq!(
        team.run(&["task", "resume"]).stderr,
        "The policy's reviewer_model changes from null to \"careful\".\n"
    );
    assert_eq!(team.task()["roles"], cast);
}

#[test]
fn a_mistake_in_the_policys_roles_is_named() {
    let team = Team::new();
    for (roles, named) in [
        (json!({"tester": "gemini"}), "tester"),
        (json!({"reviewer": "my agent"}), "my agent"),
        (json!({"reviewer": "user"}), "`user`"),
    ] {
        team.set_policy("roles", roles);
        let ran = Ran::of(team.command("sh").args(["-c", &create_command("")]));
        assert_eq!(ran.code, Some(1), "{ran:?}");
        assert!(ran.stderr.contains("workflow.json"), "{ran:?}");
        assert!(ran.stderr.contains(named), "{ran:?}");
    }
}

#[test]
fn a_new_implementer_goes_on_from_the_work_so_far() {
    let mut team = Team::with_task("");
    team.advance_to("implementing");
    team.write("src/half.txt", "half done\n");
    let before = team.task();
    team.shows("task assign Implementer gemini", &["no Gemini session"]);

    let after = team.task();
    for key in ["state", "approved", "design_hash"] {
        assert_eq!(after[key], before[key], "{key}");
    }
    assert_eq!(team.read("src/half.txt"), "half done\n");
    let told = team.agent("gemini").ok("get_active_task", Null);
    assert!(says(&told["task"]["next_action"], "src/half.txt"), "{told}");

    let codex = team.agent("codex");
    let messages = codex.read_texts();
    assert!(
        messages.last().unwrap().starts_with("Stop."),
        "{messages:?}"
    );
    codex.refused(
        "report_implementation",
        json!({"report": "Mine."}),
        "wrong_role",
    );

    team.advance_to("completed");
    team.shows(
        "task export",
        &[
            "src/half.txt: added",
            "Design review by Codex (reviewer)",
            "Implementation report by Gemini (implementer)",
        ],
    );
}

#[test]
fn own_work_follows_what_was_done_and_not_the_present_cast() {
    let mut team = Team::with_task("--designer gemini");
    team.advance_to("awaiting_review");
    team.ok(&["task", "assign", "designer", "claude"]);
    team.shows("task assign reviewer gemini", &[OWN_REVIEW]);
    team.advance_to("awaiting_approval");
    team.shows("task assign reviewer codex", &[OWN_REVIEW]);
    team.shows(
        "task review",
        &[OWN_REVIEW, "Design review by Gemini (reviewer)"],
    );

    let page = Page::start(&team);
    let project = team.project.display();
    let request = format!("GET /api/task?project={project}\n{}", page.sign_in());
    let shown: Value = serde_json::from_str(&page.send(&request, "").2).unwrap();
    let stages = shown["stages"].as_array().unwrap();
    let by: Vec<_> = stages.iter().map(|stage| &stage["by"]).collect();
    assert_eq!(by, ["gemini", "gemini", "user", "codex", "claude", "user"]);
}

#[test]
fn only_the_user_assigns() {
    let team = Team::with_task("");
    let mut claude = FakeClient::start(&team, "claude");
    let ran = claude.run("kahctl --json task assign reviewer claude");
    ran.refusal("user_only");
    assert_eq!(team.task()["roles"]["reviewer"], "codex");
}

#[test]
fn assign_finds_a_task_by_its_id_or_its_slot() {
    let team = Team::with_task("--slot other");
    let assigned = team.json(&["task", "assign", "reviewer", "a", "--slot", "other"]);
    let id = assigned["task"]["id"].as_str().unwrap();
    let assigned = team.json(&["task", "assign", id, "VALIDATOR", "B"]);
    let cast =
        json!({"designer": "claude", "reviewer": "a", "implementer": "codex", "validator": "b"});
    assert_eq!(assigned["task"]["roles"], cast);
}

#[test]
fn each_role_can_require_a_model() {
    let team = Team::new();
    for role in ["designer", "reviewer", "implementer", "validator"] {
        team.set_policy(&format!("{role}_model"), format!("for-{role}"));
    }
    team.sh(&create_command(&all_roles_to("claude")));
    let mut claude = FakeClient::start(&team, "claude");
    for (state, role) in [
        ("discovery", "designer"),
        ("design_draft", "designer"),
        ("awaiting_review", "reviewer"),
        ("approved", "implementer"),
        ("implementing", "implementer"),
        ("awaiting_validation", "validator"),
    ] {
        if state == "approved" {
            team.ok(&["task", "approve"]);
        }
        let (tool, arguments) = agreeable_step(state);
        claude.ok("get_active_task", Null);
        claude.hook("PostModelSwitch", json!({"to_model": "another"}));
        let refusal = claude.refused(tool, arguments.clone(), "wrong_model");
        assert!(
            says(&refusal["hint"], &format!("`{role}_model`")),
            "{refusal}"
        );
        claude.hook(
            "PostModelSwitch",
            json!({"to_model": format!("for-{role}")}),
        );
        claude.ok(tool, arguments);
    }
    assert_eq!(team.task()["state"], "awaiting_completion_approval");
}

#[test]
fn a_message_needs_a_recipient_only_among_more_than_two_agents() {
    let mut team = Team::new();
    // Alone, it writes to the agent that is expected.
    assert_eq!(team.agent("claude").send("One.")["to"], json!(["codex"]));
    let early = json!({"text": "Early.", "to": "gemini"});
    let sent = team.agent("claude").ok("send_message", early);
    assert!(says(&sent["notice"], "No agent `gemini`"), "{sent}");

    assert_eq!(team.agent("gemini").read_texts(), ["Early."]);
    assert_eq!(team.agent("claude").send("Two.")["to"], json!(["gemini"]));
    let named = json!({"text": "Back.", "to": "claude"});
    team.agent("gemini").ok("send_message", named);
    assert_eq!(team.agent("claude").read_texts(), ["Back."]);

    assert_eq!(team.agent("codex").read_texts(), ["One."]);
    let claude = team.agent("claude");
    let refusal = claude.refused("send_message", json!({"text": "Who?"}), "invalid_input");
    assert!(says(&refusal["hint"], "codex, gemini, user"), "{refusal}");
    claude.ok("send_message", json!({"text": "Three.", "to": "codex"}));
    assert_eq!(team.agent("codex").read_texts(), ["Three."]);
    assert_eq!(team.agent("gemini").read_texts(), ["Two."]);
}

#[test]
fn the_user_and_any_agent_write_to_each_other() {
    let mut team = Team::new();
    team.agent("claude");
    let question = json!({"text": "Which file?", "to": "user"});
    let sent = team.agent("gemini").ok("send_message", question);
    assert_eq!(sent["to"], json!(["user"]));
    team.shows("messages", &["gemini → user", "for you\n  Which file?"]);

    team.shows("send --to Gemini This-one.", &["Sent to gemini"]);
    team.shows("send --to all Thanks.", &["Sent to claude, codex, gemini"]);
    assert_eq!(team.agent("gemini").read_texts(), ["This-one.", "Thanks."]);
    assert_eq!(team.agent("claude").read_texts(), ["Thanks."]);
    team.shows("messages", &["unread by codex\n  Thanks."]);
    team.shows("send --to gemni Hello.", &["No agent `gemni`"]);
    let refusal = team.refused(&["wake", "opencode"], "agent_unreachable");
    assert!(says(&refusal["message"], "Opencode"), "{refusal}");
}
