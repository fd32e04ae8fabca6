//! Every view gives the same true answer to "what now?".

use crate::prelude::*;
use crate::waking::{is_told_once, with_desktop};

fn situation(pair: &Pair) -> Value {
    pair.task()["situation"].take()
}

fn offer(pair: &Pair, choice: &str) -> Value {
    let choices = situation(pair)["choices"].take();
    let mut offers = choices.as_array().unwrap().iter();
    offers
        .find(|offer| offer["choice"] == choice)
        .expect(choice)
        .clone()
}

/// The status line, the page and the commands all show `words`, and none says that nothing is needed.
#[track_caller]
fn all_views_say(pair: &Pair, words: &str) {
    let page = Page::start(pair);
    let (_, _, overview) = page.send(&format!("GET /api/overview\n{}", page.sign_in()), "");
    let commands = [&["status"][..], &["task", "status"], &["task", "review"]];
    for shown in commands
        .map(|words| pair.ok(words))
        .into_iter()
        .chain([overview])
    {
        assert!(
            shown.contains(words) && !shown.contains("Nothing is needed"),
            "{shown}"
        );
    }
    eventually("the status line has it", || {
        pair.sh("NO_COLOR=1 kahctl statusline render --segment")
            .contains(words)
    });
}

#[test]
fn nothing_is_needed_only_while_an_agent_works_or_is_being_woken() {
    let mut pair = task_in("awaiting_approval");
    pair.codex.kill();
    eventually("it has left", || {
        pair.ok(&["status"]).contains("not connected")
    });
    assert!(
        pair.ok(&["task", "approve"])
            .contains("Codex is not connected")
    );
    all_views_say(&pair, "Codex is not connected");

    let mut codex = at_work(&pair, "codex", "implementer");
    assert!(
        pair.ok(&["task", "status"])
            .contains("Nothing is needed from you")
    );
    codex.hook("PermissionRequest", json!({}));
    all_views_say(&pair, "Codex is waiting for your answer in a dialog");
    codex.hook("Interrupt", json!({}));
    all_views_say(&pair, "Codex is idle");
    codex.ok("health_check", Null);
    pair.ok(&["daemon", "restart"]);
    assert_eq!(situation(&pair)["cause"], "stalled");
    codex.ok("ask_user", json!({"question": "Which?"}));
    all_views_say(&pair, "Codex has a question for you");
}

#[test]
fn a_turn_that_ends_with_no_hook_is_seen_in_the_clients_status_file() {
    let pair = task_in("discovery");
    let claude = at_work(&pair, "claude", "designer");
    let file = pair
        .home
        .join(format!(".claude/sessions/{}.json", claude.pid()));
    pair.write(&file, r#"{"status": "busy"}"#);
    assert_eq!(situation(&pair)["cause"], "working");
    pair.write(&file, r#"{"status": "idle"}"#);
    eventually("it is seen", || situation(&pair)["cause"] == "stalled");
}

#[test]
fn a_block_ends_and_the_agent_is_woken_when_the_branch_is_switched_back() {
    let sandbox = with_desktop();
    sandbox.sh("git checkout -qb other; echo other > src/lib.txt");
    sandbox.git("commit -qam other");
    sandbox.git("checkout -q -");
    let pair = Pair::new(sandbox).advance_to("awaiting_review");
    let mut codex = at_work(&pair, "codex", "reviewer");
    pair.git("checkout -q other");
    let review = json!({"design_version": 1, "verdict": "approve", "review": "Fine."});
    codex.refused("submit_design_review", review.clone(), "tree_changed");
    codex.end_turn();
    is_told_once(&pair, "Codex is blocked by a changed working tree");
    assert_eq!(offer(&pair, "restore")["blocked"]["code"], "tree_changed");

    pair.ok(&["task", "assign", "validator", "codex"]);
    codex.ok("health_check", Null);
    pair.ok(&["daemon", "restart"]);
    assert_eq!(situation(&pair)["cause"], "blocked");
    pair.write("../wake-ups", "");
    pair.git("checkout -q -");
    // Nobody asks for the status meanwhile.
    eventually("it is woken", || {
        pair.read("../wake-ups").contains("Your turn")
    });
    assert_ne!(situation(&pair)["cause"], "blocked");
    codex.ok("submit_design_review", review);
}

#[test]
fn a_suggested_command_acts_on_its_own_task_from_any_slot() {
    let pair = task_in("discovery");
    let mut claude = FakeClient::start(&pair, "claude --slot feat");
    let created = pair.json(&[&CREATE_TASK[..], &["--slot", "feat"]].concat());
    let id = created["task"]["id"].as_str().unwrap();
    pair.write("mine.txt", "mine");
    let accept = format!("kahctl task accept-changes {id}");
    assert!(says(
        &claude.refused("begin_design", Null, "tree_changed")["hint"],
        &accept
    ));
    let shown = pair.ok(&["status", "--slot", "feat"]);
    assert!(shown.contains(&format!("Next: {accept}\n")), "{shown}");

    pair.commit();
    let refusal = pair.refused(&["task", "restore", id], "tree_changed");
    assert!(says(&refusal["hint"], &accept), "{refusal}");

    pair.sh(&format!("BRIDGE_SLOT=third {accept}"));
    claude.ok("begin_design", Null);
    assert_eq!(pair.json(&["task", "log"])["events"][1], Null);
}

#[test]
fn a_decision_is_blocked_for_as_long_as_its_cause_lasts() {
    let pair = checked_task_in("awaiting_completion_approval", "test ! -e ../broken");
    pair.write("stray.txt", "x");
    assert_eq!(offer(&pair, "complete")["blocked"]["code"], "tree_changed");
    pair.sh("rm stray.txt; touch ../broken");
    eventually(
        "the status line, which does not wait for a look, has it",
        || {
            pair.sh("NO_COLOR=1 kahctl statusline render --segment")
                .contains("kahctl task review")
        },
    );
    assert_eq!(offer(&pair, "complete")["blocked"], Null);

    pair.run(&["task", "verify"]);
    assert_eq!(
        offer(&pair, "complete")["blocked"]["code"],
        "evidence_missing"
    );
    assert!(!says(&situation(&pair)["headline"], "passed"));
    pair.sh("rm ../broken");
    pair.sh(situation(&pair)["choices"][0]["command"].as_str().unwrap());
    pair.sh(offer(&pair, "complete")["command"].as_str().unwrap());
}

#[test]
fn a_usage_limit_shows_its_reset_and_who_can_take_over() {
    let pair = Pair::new(with_desktop()).advance_to("implementing");
    let mut codex = at_work(&pair, "codex", "implementer");
    let request = |status, error| json!({"status": status, "kind": "sampling", "error": error});
    codex.hook("PostModelRequest", request("failed", "status 500".into()));
    assert_eq!(situation(&pair)["cause"], "request_failed");
    codex.hook("PostModelRequest", request("completed", Null));
    assert_eq!(situation(&pair)["cause"], "working");

    let error = "You’ve hit your usage limit. Try again at Jan 8th, 2099 1:52 PM.";
    codex.hook("PostModelRequest", request("failed", error.into()));
    all_views_say(&pair, "usage limit, which resets at 2099-01-08 13:52");
    is_told_once(&pair, "2099-01-08 13:52");
    pair.sh(situation(&pair)["choices"][0]["command"].as_str().unwrap());
    assert_eq!(pair.task()["roles"]["implementer"], "claude");
}

#[test]
fn a_failed_login_shows_until_the_agent_works_again() {
    let pair = task_in("discovery");
    let mut claude = at_work(&pair, "claude", "designer");
    let failure = json!({"error": "authentication_failed", "last_assistant_message": "Run /login"});
    claude.hook("StopFailure", failure);
    all_views_say(&pair, "Claude is not logged in");
    claude.hook("UserPromptSubmit", json!({"prompt": "Go on."}));
    assert_eq!(situation(&pair)["cause"], "working");
}

#[test]
fn the_page_takes_an_answer_only_to_the_question_that_it_showed() {
    let mut pair = task_in("discovery");
    pair.claude.ok("ask_user", json!({"question": "Which?"}));
    let page = Page::start(&pair);
    let head = format!(
        "POST /api/decide?project={}&id={}\n{}\nOrigin: http://{}\nContent-Type: application/json",
        pair.project.display(),
        pair.id,
        page.sign_in(),
        page.host
    );
    let answer = |question| {
        let body = json!({"choice": "answer", "question": question, "reason": "This."});
        page.send(&head, &body.to_string()).0
    };
    assert_ne!(answer("An older one?"), 200);
    assert_eq!(answer("Which?"), 200);
    assert!(pair.ok(&["task", "show", "note"]).contains("This."));
}
