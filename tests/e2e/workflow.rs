//! Tasks through the real binaries.

use crate::prelude::*;

fn events(pair: &Pair) -> Vec<Value> {
    serde_json::from_str::<Value>(&pair.read(pair.task_file())).unwrap()["events"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_task_goes_from_discovery_to_completed_across_restarts() {
    let mut pair = Pair::new(project());
    let states = [
        "design_draft",
        "awaiting_review",
        "awaiting_approval",
        "approved",
        "implementing",
        "awaiting_validation",
    ];
    for state in states
        .into_iter()
        .chain(["awaiting_completion_approval", "completed"])
    {
        pair.kill_daemon();
        pair = pair.advance_to(state);
    }
    let task = pair.task();
    assert_eq!(
        (
            &task["approved"],
            &task["waiting_on"],
            &task["design_version"]
        ),
        (&json!(true), &Null, &json!(1))
    );
    for artifact in task["artifacts"].as_array().unwrap() {
        assert_eq!(
            artifact["sha256"],
            kah_proto::sha256_hex(pair.read(artifact["path"].as_str().unwrap()))
        );
    }
    let actors: Vec<_> = events(&pair)
        .iter()
        .map(|event| event["actor"].clone())
        .collect();
    assert_eq!(
        actors,
        [
            "user", "claude", "claude", "codex", "user", "codex", "codex", "claude", "user"
        ]
    );
    assert_eq!(
        (pair.claude.read_all().len(), pair.codex.read_all().len()),
        (0, 0),
        "acting on a task clears its hand-over"
    );
    assert_eq!(
        pair.claude.ok("get_active_task", Null),
        json!({"task": null})
    );
    assert_eq!(pair.sh("ls .bridge/active"), "");
    assert!(
        pair.sh("cat .bridge/tasks/*/implementation-*.diff")
            .contains("\n two\n+three\n")
    );
    assert_eq!(pair.git("status --porcelain .bridge"), "");
}

#[test]
fn a_review_of_an_older_version_is_refused() {
    let mut pair = task_in("awaiting_review");
    pair.ok(&["task", "request-changes", "--reason", "이름을 바꿔 주세요"]);
    assert!(says(
        &pair.claude.ok("get_active_task", Null)["task"]["next_action"],
        "> 이름을 바꿔 주세요"
    ));
    pair.claude
        .ok("submit_design", json!({"risks": "Renamed."}));
    let late = json!({"design_version": 1, "verdict": "approve", "review": "Fine."});
    pair.codex
        .refused("submit_design_review", late, "stale_design");
    assert_eq!(pair.task()["state"], "awaiting_review");
}

#[test]
fn a_step_that_is_repeated_takes_effect_once() {
    use std::io::{Read, Write};

    use kah_proto::handshake::Greeting;
    use kah_proto::{Action, Call, FromDaemon, Opening, Request, Selector, Step, codec};

    let pair = task_in("awaiting_review");
    let step = Step {
        task: Selector::default(),
        action: Action::Skip {
            reason: "quota".into(),
        },
        seen: Default::default(),
        model: None,
    };
    let call = codec::encode(&Call {
        number: 1,
        request: Request::Step(step),
    })
    .unwrap();
    let opening = codec::encode(&Opening {
        project: pair.project.to_str().map(Into::into),
        origin: 7,
        marks: Default::default(),
        client_files: Default::default(),
    })
    .unwrap();
    for _ in 0..2 {
        let socket = pair.json(&["daemon", "restart"])["socket"].take();
        let mut stream = std::os::unix::net::UnixStream::connect(socket.as_str().unwrap()).unwrap();
        stream
            .write_all(&[&Greeting::ours(false).to_bytes()[..], &opening, &call].concat())
            .unwrap();
        stream.read_exact(&mut [0; Greeting::BYTES]).unwrap();
        assert!(
            matches!(codec::read(&mut stream).unwrap(), FromDaemon::Reply { result, .. } if result.is_ok())
        );
    }
    assert_eq!(
        events(&pair)
            .iter()
            .filter(|event| event["action"] == "skip")
            .count(),
        1
    );
}

#[test]
fn tasks_need_the_workflow_a_free_slot_and_the_right_role() {
    let sandbox = sandbox!();
    let create = kah_testkit::CREATE_TASK;
    sandbox.refused(&create, "not_initialised");
    sandbox.ok(&["init"]);
    sandbox.refused(&create, "workflow_off");
    sandbox.ok(&["init", "--workflow"]);
    sandbox.refused(&["task", "approve"], "no_task");
    assert!(
        sandbox
            .ok(&create)
            .contains("has no Claude or Codex session")
    );
    sandbox.refused(&create, "task_active");
    let other = sandbox.json(&[&create[..], &["--slot", "b"]].concat())["task"]["id"].take();
    assert_eq!(
        sandbox.json(&["task", "status", &other.as_str().unwrap()[..13]])["task"]["slot"],
        "b"
    );
    sandbox.refused(&["task", "status", "task_"], "invalid_input");
    sandbox.refused(&["task", "status", "../.."], "no_task");
    sandbox
        .shim("codex")
        .refused("begin_design", Null, "wrong_role");
    sandbox
        .shim("claude")
        .refused("begin_design", json!({"task_id": other}), "no_task");
}

#[test]
fn citations_must_exist() {
    let mut pair = chat();
    pair.ok(&[
        "task",
        "create",
        "--type",
        "existing-change",
        "--title",
        "t",
        "--goal",
        "g",
    ]);
    pair.claude.ok("begin_design", Null);
    let mut draft = design();
    let fact = |path, line| json!({"path": path, "line": line, "fact": "f"});
    draft["repository_facts"] = json!([
        fact("src/lib.txt", 3),
        fact("absent.rs", 1),
        fact("/etc/passwd", 1)
    ]);
    let message = pair
        .claude
        .refused("submit_design", draft.clone(), "invalid_input")["message"]
        .take();
    assert!(
        says(&message, "no line 3")
            && says(&message, "absent.rs")
            && says(&message, "outside the project")
    );
    draft["repository_facts"] =
        json!([{"path": pair.project.join("src/lib.txt"), "line": 2, "fact": "f"}]);
    pair.claude.ok("submit_design", draft);
}

#[test]
fn a_task_keeps_its_policy_until_it_is_resumed() {
    let mut pair = task_in("awaiting_review");
    pair.set_policy("max_review_rounds", 1);
    assert_eq!(
        pair.review("request_changes")["task"]["state"],
        "design_draft"
    );
    pair.set_policy("max_review_rounds", 3);
    pair.ok(&["task", "pause"]);
    pair.claude
        .refused("submit_design", design(), "wrong_state");
    pair.write("by-hand.txt", "mine");
    let resumed = pair.run(&["task", "resume"]);
    assert!(
        resumed.stderr.contains("by-hand.txt") && resumed.stderr.contains("from 2 to 3"),
        "{resumed:?}"
    );
    for expected in ["design_draft", "awaiting_user_decision"] {
        pair = pair.advance_to("awaiting_review");
        assert_eq!(pair.review("request_changes")["task"]["state"], expected);
    }
    pair.ok(&["task", "approve"]);
    assert!(says(&events(&pair).last().unwrap()["note"], "overruling"));
}

#[test]
fn a_broken_policy_is_named_with_its_line_and_stops_no_message() {
    let mut pair = chat();
    pair.write(
        ".bridge/workflow.json",
        "{\n\"enabled\": true,\n\"max_review_rounds\": two\n}",
    );
    let refusal = pair.refused(&kah_testkit::CREATE_TASK, "invalid_input");
    assert!(says(&refusal["message"], "line 3"));
    pair.ok(&["send", "--to", "codex", "hello"]);
    assert_eq!(pair.codex.read_texts(), ["hello"]);
}

#[test]
fn the_users_edit_is_a_new_version_and_voids_the_approval() {
    let pair = task_in("approved");
    let edit = |editor: &str, kind| {
        Ran::of(
            pair.kahctl(&["--json", "task", "edit", kind])
                .env("EDITOR", editor),
        )
    };
    edit("true", "risks").refusal("invalid_input");
    let kept = edit("echo nonsense >", "acceptance-criteria").refusal("invalid_input");
    assert!(says(&kept["hint"], "Your text is kept"));
    edit(
        "printf '## AC1\\nnew\\n```\\nexit 0\\n```\\n' >",
        "acceptance-criteria",
    )
    .succeeded();
    let task = pair.task();
    assert_eq!(
        (&task["state"], &task["approved"], &task["design_version"]),
        (&json!("awaiting_review"), &json!(false), &json!(2))
    );
    assert!(
        pair.read(pair.task_file())
            .contains("\"check\": \"exit 0\"")
    );
    assert!(
        pair.sh("cat .bridge/tasks/*/artifacts/acceptance-criteria-v1.md")
            .contains("The line is there.")
    );
}

#[test]
fn the_validator_sees_what_really_changed() {
    let mut pair = task_in("approved");
    pair.write("src/new.txt", "planned\n");
    pair.write("surprise.txt", "unplanned\n");
    pair.ok(&["task", "skip", "--reason", "did it myself"]);
    let told = pair.claude.ok("get_active_task", Null)["task"]["next_action"].take();
    assert!(
        says(&told, "2 files change: src/new.txt, surprise.txt")
            && says(&told, "(1): surprise.txt"),
        "{told}"
    );
    pair.claude.refused(
        "submit_validation",
        json!({"verdict": "pass", "report": "r", "criteria": []}),
        "evidence_missing",
    );
    pair.refused(&["task", "complete"], "wrong_state");
    pair.ok(&["task", "complete", "--override", "--reason", "good enough"]);
    assert!(says(
        &events(&pair).last().unwrap()["note"],
        "override: good enough"
    ));
}
