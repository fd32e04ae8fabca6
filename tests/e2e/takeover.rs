//! What the new agent and the user are told when a role changes hands.

use crate::prelude::*;
use crate::roles::Team;

fn told(team: &mut Team, agent: &str) -> String {
    team.agent(agent).ok("get_active_task", Null).to_string()
}

#[test]
fn an_agent_takes_nothing_over_from_one_that_had_not_begun() {
    let mut team = Team::with_task("");
    team.ok(&["task", "assign", "designer", "gemini"]);
    assert!(!told(&mut team, "gemini").contains("in place of"));

    team.advance_to("approved");
    team.ok(&["task", "assign", "implementer", "gemini"]);
    team.advance_to("implementing");
    let told = told(&mut team, "gemini");
    assert!(!told.contains("in place of") && !told.contains("lost its record"));
}

#[test]
fn an_implementer_that_changed_nothing_has_no_work_of_its_own() {
    let mut team = Team::with_task("");
    team.advance_to("implementing");
    let assign = |team: &Team, agent| team.json(&["task", "assign", "implementer", agent]);
    team.write("src/half.txt", "by codex");
    assign(&team, "claude");
    assert_eq!(assign(&team, "codex")["task"]["own_work"], Null);

    assign(&team, "claude");
    team.write("src/half.txt", "by claude");
    assert_eq!(
        assign(&team, "codex")["task"]["own_work"][0]["agent"],
        "claude"
    );
}

#[test]
fn an_agent_on_another_model_than_its_roles_learns_so_before_it_works() {
    let mut team = Team::with_task("");
    team.set_policy("implementer_model", json!("wanted"));
    team.sh("kahctl task pause && kahctl task resume --yes");
    team.advance_to("implementing");
    let mut newcomer = FakeClient::named(&team, "newcomer", "script");
    newcomer.hook("UserPromptSubmit", json!({"prompt": "", "model": "other"}));
    team.shows("task assign implementer newcomer", &["must be wanted"]);
    let notice = newcomer.ok("get_active_task", Null)["notice"].take();
    assert!(notice.as_str().unwrap().contains("this session runs other"));

    newcomer.hook("UserPromptSubmit", json!({"prompt": "", "model": "wanted"}));
    assert_eq!(newcomer.ok("get_active_task", Null)["notice"], Null);
}

#[test]
fn the_user_is_told_what_an_assignment_leaves_open() {
    let team = Team::with_task("--slot b");
    team.ok(&["send", "--slot", "b", "--to", "claude", "Keep the API."]);
    team.shows(
        "task assign --slot b designer cluade",
        &[
            "Claude has unread messages",
            "knows no client named `cluade`",
        ],
    );
    team.shows("status --slot b", &["`kahctl up --slot b`"]);
    team.shows("wake --slot b 2>&1 || true", &["`kahctl up --slot b`"]);
}

#[test]
fn setting_a_client_up_during_a_task_names_the_way_on() {
    let team = Team::with_task("");
    team.sh("rm -f .mcp.json && kahctl task accept-changes");
    team.shows(
        "init --agent claude",
        &[".mcp.json", "`kahctl task accept-changes`"],
    );
}

#[test]
fn a_message_without_a_recipient_goes_to_no_stranger_to_the_task() {
    let mut team = Team::with_task("--reviewer gemini --implementer opencode");
    let text = json!({"text": "x"});
    let claude = team.agent("claude");
    claude.refused("send_message", text.clone(), "invalid_input");
    let to_role = json!({"text": "x", "to": "reviewer"});
    let refusal = claude.refused("send_message", to_role, "invalid_input");
    assert!(refusal["hint"].as_str().unwrap().contains("gemini"));

    team.agent("codex");
    team.agent("claude")
        .refused("send_message", text, "invalid_input");
}

#[test]
fn status_names_a_message_to_the_user_until_that_is_read() {
    let mut team = Team::with_task("");
    let message = json!({"text": "Look.", "to": "user"});
    team.agent("codex").ok("send_message", message);
    team.shows("status", &["Codex has sent you a message"]);
    team.shows("messages", &["Look."]);
    assert!(!team.ok(&["status"]).contains("sent you a message"));
}
