//! A designer never sends a text twice: a refused design is kept, and a revision gives only what changes.

use crate::prelude::*;

fn section(pair: &Pair, kind: &str) -> String {
    let task = pair.task();
    let mut artifacts = task["artifacts"].as_array().unwrap().iter();
    let artifact = artifacts.find(|found| found["kind"] == kind).unwrap();
    pair.read(artifact["path"].as_str().unwrap())
}

fn criteria(pair: &Pair) -> Value {
    pair.json(&["task", "review"])["criteria"].take()
}

/// Returns the message of a refusal that says the design is kept.
#[track_caller]
fn refused_and_kept(pair: &mut Pair, arguments: Value, code: &str) -> String {
    let refusal = pair.claude.refused("submit_design", arguments, code);
    assert!(says(&refusal["hint"], "The design is kept"), "{refusal}");
    refusal["message"].as_str().unwrap().into()
}

fn in_revision() -> Pair {
    let mut pair = task_in("awaiting_review");
    pair.review("request_changes");
    pair
}

fn edit(section: &str, old: &str, new: &str) -> Value {
    json!({"section": section, "old": old, "new": new})
}

fn kept_file(pair: &Pair) -> String {
    format!(".bridge/active/{}/refused-design.json", pair.id)
}

#[test]
fn an_invalid_design_needs_only_what_was_wrong() {
    let mut pair = task_in("design_draft");
    let mut draft = design();
    draft["risks"] = Null;
    draft["acceptance_criteria"] = json!([
        {"id": "AC1", "text": "The line is there.", "check": "true", "guard": true},
        {"id": "AC2", "text": "No debris.", "check": "! ls | grep -q tmp"},
    ]);
    draft["repository_facts"] = json!([{"path": "absent.rs", "fact": "f"}]);
    refused_and_kept(&mut pair, draft, "invalid_input");
    pair.kill_daemon();

    let fixed = json!({"id": "AC2", "text": "No debris.", "check": "test ! -e tmp"});
    let fixes = json!({"risks": "Few.", "acceptance_criteria": [{"id": "AC1"}, fixed]});
    let left = refused_and_kept(&mut pair, fixes, "invalid_input");
    assert!(left.contains("absent.rs"), "{left}");
    assert!(!left.contains("risks") && !left.contains("AC2"), "{left}");

    let facts = json!([{"path": "src/lib.txt", "fact": "f"}]);
    let done = pair
        .claude
        .ok("submit_design", json!({"repository_facts": facts}));
    assert_eq!(done["task"]["design_version"], 1);
    assert_eq!(section(&pair, "requirements"), "Add a third line.");
    assert_eq!(section(&pair, "risks"), "Few.");
    let first = json!({"id": "AC1", "text": "The line is there.", "check": "true", "guard": true});
    assert_eq!(criteria(&pair), json!([first, fixed]));
    assert!(!pair.project.join(kept_file(&pair)).exists());
}

#[test]
fn after_a_changed_tree_it_needs_nothing() {
    let mut pair = task_in("design_draft");
    pair.write("stray.txt", "mine");
    refused_and_kept(&mut pair, design(), "tree_changed");
    pair.ok(&["task", "accept-changes"]);
    pair.claude.ok("submit_design", Null);
    assert_eq!(section(&pair, "architecture"), "One file.");
}

#[test]
fn an_argument_of_the_wrong_shape_or_an_empty_one_costs_nothing_else() {
    let mut pair = task_in("design_draft");
    let mut draft = design();
    draft["planned_files"] = "src/**".into();
    draft["rationale"] = "Why.".into();
    let message = refused_and_kept(&mut pair, draft, "invalid_input");
    assert!(message.contains("`planned_files` is dropped"), "{message}");
    assert!(message.contains("`rationale` is dropped"), "{message}");

    let blanks = json!({"risks": " ", "acceptance_criteria": [], "planned_files": ["src/**"]});
    refused_and_kept(&mut pair, blanks, "invalid_input");
    pair.claude.ok("submit_design", Null);
    assert_eq!(section(&pair, "risks"), "None known.");
    assert!(section(&pair, "acceptance-criteria").contains("`src/**`"));
}

#[test]
fn a_revision_gives_edits_and_the_ids_of_the_criteria_that_stay() {
    let mut pair = in_revision();
    let added = json!({"id": "AC2", "text": "It is last."});
    let revision = json!({
        "edits": [
            edit("requirements", "third", "셋째"),
            edit("requirements", "셋째 line", "셋째 줄"),
            edit("test-plan", " for the line", ""),
        ],
        "acceptance_criteria": [{"id": "AC1", "text": "", "check": "", "guard": false}, added],
    });
    pair.claude.ok("submit_design", revision);
    assert_eq!(section(&pair, "requirements"), "Add a 셋째 줄.");
    assert_eq!(section(&pair, "test-plan"), "Look.");
    let first = &design()["acceptance_criteria"][0];
    assert_eq!(criteria(&pair), json!([first, added]));
}

#[test]
fn each_edit_that_does_not_fit_is_named_and_the_others_are_kept() {
    let mut pair = in_revision();
    let revision = json!({
        "edits": [
            edit("architecture", "One", "A single"),
            edit("risks", "Many", "x"),
            edit("risks", "n", "x"),
            edit("risks", "", "x"),
            edit("brief", "Add", "x"),
        ],
        "acceptance_criteria": [{"id": "AC9"}],
    });
    let message = refused_and_kept(&mut pair, revision, "invalid_input");
    for fault in [
        "\"Many\" is dropped: `risks` does not have",
        "more than once",
        "`old` is empty",
        "must be one of requirements",
        "no earlier one has its `id`",
    ] {
        assert!(message.contains(fault), "{fault}: {message}");
    }
    let fixes =
        json!({"edits": [edit("risks", "None", "Few")], "acceptance_criteria": [{"id": "AC1"}]});
    pair.claude.ok("submit_design", fixes);
    assert_eq!(section(&pair, "architecture"), "A single file.");
    assert_eq!(section(&pair, "risks"), "Few known.");

    pair.ok(&["task", "request-changes", "--reason", "Again."]);
    let too_many = json!({"edits": vec![edit("risks", "Few", "Few"); 201]});
    pair.claude.refused("submit_design", too_many, "too_large");
}

#[test]
fn a_refused_call_that_is_repeated_applies_its_edits_once() {
    let mut pair = in_revision();
    let revision = json!({"edits": [edit("risks", "known.", "known. So far.")]});
    pair.write("stray.txt", "mine");
    refused_and_kept(&mut pair, revision.clone(), "tree_changed");
    pair.ok(&["task", "restore"]);
    pair.claude.ok("submit_design", revision);
    assert_eq!(section(&pair, "risks"), "None known. So far.");
}

#[test]
fn a_whole_section_takes_the_place_of_its_kept_edits() {
    let mut pair = in_revision();
    pair.write("stray.txt", "mine");
    let revision = json!({"edits": [edit("risks", "known", "seen")]});
    refused_and_kept(&mut pair, revision, "tree_changed");
    pair.ok(&["task", "restore"]);
    pair.claude
        .ok("submit_design", json!({"risks": "All known."}));
    assert_eq!(section(&pair, "risks"), "All known.");
}

#[test]
fn an_edit_does_not_build_on_a_section_that_was_changed_on_disk() {
    let mut pair = in_revision();
    let file = format!(".bridge/tasks/{}/artifacts/risks-v1.md", pair.id);
    pair.write(file, "None known. Planted.");
    let revision = json!({"edits": [edit("risks", "None", "Few")]});
    pair.claude
        .refused("submit_design", revision, "artifact_changed");
}

#[test]
fn nobody_else_writes_or_inherits_a_kept_design() {
    let mut pair = task_in("design_draft");
    pair.codex.refused("submit_design", design(), "wrong_role");
    let message = refused_and_kept(&mut pair, json!({"risks": "Mine."}), "invalid_input");
    assert!(message.contains("`requirements` is missing"), "{message}");

    pair.ok(&["task", "assign", "designer", "codex"]);
    let refusal = pair.codex.refused("submit_design", Null, "invalid_input");
    assert!(says(&refusal["message"], "`risks` is missing"), "{refusal}");
}

#[test]
fn a_kept_design_that_was_edited_or_is_of_an_earlier_round_is_not_submitted() {
    let mut pair = in_revision();
    pair.write("stray.txt", "mine");
    refused_and_kept(&mut pair, json!({"risks": "Honest."}), "tree_changed");
    pair.ok(&["task", "restore"]);
    let sealed = pair.read(kept_file(&pair));
    pair.write(kept_file(&pair), sealed.replace("Honest", "Planted"));
    let message = refused_and_kept(&mut pair, Null, "invalid_input");
    assert!(message.contains("is damaged"), "{message}");
    pair.claude.ok("submit_design", json!({"risks": "Second."}));

    pair.ok(&["task", "request-changes", "--reason", "Again."]);
    pair.write(kept_file(&pair), sealed);
    pair.claude
        .ok("submit_design", json!({"test_plan": "Run."}));
    assert_eq!(section(&pair, "risks"), "Second.");
}

#[test]
fn a_design_that_cannot_be_kept_is_not_said_to_be() {
    let mut pair = task_in("design_draft");
    let folder = format!(".bridge/active/{}", pair.id);
    pair.sh(&format!("mv {folder} ../moved; touch {folder}"));
    let refusal = pair
        .claude
        .refused("submit_design", json!({"risks": "r"}), "invalid_input");
    assert!(says(&refusal["hint"], "is not kept"), "{refusal}");
    pair.sh(&format!("rm {folder}; mv ../moved {folder}"));
    pair.claude.ok("submit_design", design());
}
