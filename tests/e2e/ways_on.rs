//! No gate is a trap: from any state, in any trouble, doing what each refusal says ends in `completed`.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::prelude::*;

const TROUBLES: [&str; 12] = [
    "edit",
    "commit",
    "artifact",
    "criteria",
    "seal",
    "record",
    "other slot",
    "failing check",
    "formatter",
    "log",
    "ignore rule",
    "pause",
];

/// Files beside the project make it fail, rewrite a planned file once, or add to a tracked file in each run.
const CHECK: &str = "if test -e ../format; then echo formatted > src/lib.txt; fi
if test -e ../log; then echo '# run' >> .gitignore; fi
test ! -e ../broken";

fn cause(pair: &Pair, trouble: &str) {
    let artifacts = format!(".bridge/tasks/{}/artifacts", pair.id);
    match trouble {
        "edit" => drop(pair.sh("echo x >> src/lib.txt; echo y >> stray")),
        "commit" => {
            pair.sh("echo z >> pulled");
            pair.commit();
        }
        "artifact" => drop(pair.sh(&format!(
            "for f in {artifacts}/risks-*.md; do test ! -e $f || echo edited >> $f; done"
        ))),
        "criteria" => drop(pair.sh(&format!("rm -f {artifacts}/acceptance-criteria-*"))),
        "seal" => pair.forge(|task| task["seal"] = "00".into()),
        "record" => drop(pair.sh(&format!(
            "rm -f .bridge/active/{}/record-*; kahctl daemon restart",
            pair.id
        ))),
        "other slot" => drop(pair.run(&[
            "task",
            "create",
            "--slot",
            "b",
            "--type",
            "greenfield",
            "--title",
            "t",
            "--goal",
            "g",
        ])),
        "failing check" => pair.write("../broken", ""),
        "formatter" => pair.write("../format", ""),
        "log" => pair.write("../log", ""),
        "ignore rule" => drop(pair.sh("echo .mcp.json >> .git/info/exclude")),
        _ => drop(pair.run(&["task", "pause"])),
    }
}

/// The `kahctl task` commands that `text` names, but for those that give the task up.
fn commands(text: &Value) -> Vec<Vec<String>> {
    let named = text
        .as_str()
        .unwrap()
        .split('`')
        .filter_map(|part| part.strip_prefix("kahctl "));
    let named = named.filter(|command| {
        command.starts_with("task") && !command.contains("cancel") && !command.contains("PATH…")
    });
    named
        .map(|command| {
            command
                .replace("PATH", ".gitignore")
                .split(' ')
                .map(String::from)
                .collect()
        })
        .collect()
}

fn as_user(pair: &Pair, words: &[String]) -> Result<Value, Value> {
    let mut command = pair.kahctl(&["--json"]);
    // The editor keeps what it finds, and writes a criterion into an empty file.
    command.args(words).env(
        "EDITOR",
        "f() { test -s \"$1\" || printf '## AC1\\ntext\\n' > \"$1\"; }; f",
    );
    let ran = Ran::of(&mut command);
    if ran.code == Some(0) {
        Ok(Null)
    } else {
        Err(serde_json::from_str(&ran.stderr).unwrap())
    }
}

/// The agreeable step of whoever's turn it is. The user's is the likeliest that leads on, even if it is blocked.
fn step(pair: &mut Pair, task: &Value) -> Result<Value, Value> {
    match task["state"].as_str().unwrap() {
        _ if task["waiting_on"] == "user" => {
            let choices = task["situation"]["choices"].as_array().unwrap();
            let is_forward = |offer: &&Value| {
                ["resume", "approve", "complete", "override"]
                    .contains(&offer["choice"].as_str().unwrap())
            };
            let command = choices.iter().find(is_forward).unwrap()["command"]
                .as_str()
                .unwrap();
            as_user(
                pair,
                &Vec::from_iter(command.split(' ').skip(1).map(String::from)),
            )
        }
        "discovery" => pair.claude.call("begin_design", Null),
        "design_draft" => pair.claude.call("submit_design", pair.design.clone()),
        "awaiting_review" => pair.codex.call(
            "submit_design_review",
            json!({"design_version": task["design_version"], "verdict": "approve", "review": "r"}),
        ),
        "approved" => pair.codex.call("start_implementation", Null),
        "implementing" => {
            pair.sh("rm -f ../broken");
            pair.codex
                .call("report_implementation", json!({"report": "r"}))
        }
        _ => {
            pair.told_to_validator();
            match pair.claude.call("submit_validation", passing()) {
                Err(refusal) if says(&refusal["hint"], "verdict `fail`") => {
                    pair.claude.call("submit_validation", failing())
                }
                other => other,
            }
        }
    }
}

fn failing() -> Value {
    let mut validation = passing();
    validation["verdict"] = "fail".into();
    validation
}

fn reach(position: &str) -> Pair {
    let checked = |state| checked_task_in(state, CHECK);
    let (mut pair, again) = match position {
        "reviews" => (checked("awaiting_review"), "awaiting_review"),
        "validations" => (checked("awaiting_validation"), "awaiting_validation"),
        state => return checked(state),
    };
    while pair.task()["state"] != "awaiting_user_decision" {
        pair = pair.advance_to(again);
        if position == "reviews" {
            pair.review("request_changes")
        } else {
            pair.claude.ok("submit_validation", failing())
        };
    }
    pair
}

fn finish(position: &str, troubles: &[&str], choices: &[usize]) {
    let mut pair = reach(position);
    troubles.iter().for_each(|trouble| cause(&pair, trouble));
    let (mut choices, mut trail) = (choices.iter().cycle(), Vec::new());
    for _ in 0..40 {
        let task = pair.task();
        if task["state"] == "completed" {
            return;
        }
        let mut result = step(&mut pair, &task);
        // A way on may itself be refused, and must then name the next.
        for _ in 0..3 {
            let Some(refusal) = result
                .err()
                .filter(|refusal| refusal["code"] != "check_failed")
            else {
                break;
            };
            let ways = commands(&refusal["hint"]);
            assert!(
                !ways.is_empty(),
                "no way on from {refusal} after {trail:#?}"
            );
            let way = &ways[choices.next().unwrap() % ways.len()];
            trail.push(format!(
                "{}: {} → {}",
                task["state"],
                refusal["message"],
                way.join(" ")
            ));
            result = as_user(&pair, way);
        }
    }
    panic!("trapped: {trail:#?}");
}

fn from(position: &str) {
    finish(position, &TROUBLES, &[0]);
    let seed = RngSeed::Fixed(position.bytes().map(u64::from).sum());
    let config = ProptestConfig {
        cases: 5,
        rng_seed: seed,
        failure_persistence: None,
        max_shrink_iters: 8,
        ..Default::default()
    };
    let cases = (
        prop::collection::vec(prop::sample::select(&TROUBLES[..]), 1..5),
        0..6usize,
    );
    TestRunner::new(config)
        .run(&cases, |(troubles, first)| {
            finish(position, &troubles, &Vec::from_iter(first..first + 7));
            Ok(())
        })
        .unwrap();
}

macro_rules! from_each {
    ($($position:ident),+) => { $(#[test] fn $position() { from(stringify!($position)); })+ };
}

from_each!(
    discovery,
    design_draft,
    awaiting_review,
    reviews,
    awaiting_approval,
    approved,
    implementing,
    awaiting_validation,
    validations,
    awaiting_completion_approval
);
