//! What the stand-ins and the user do.

use std::process::Stdio;

use kah_proto::{Agent, Code, IoContext, Refusal, Result};
use serde_json::{Value, json};

use super::scratch::Scratch;
use super::stand_in::StandIn;
use crate::output::{BOLD, CYAN, GREEN, Text, YELLOW};

const FILE: &str = "greetings.ini";
const ENGLISH: &str = "en=Hello, {name}!\n";
const FINISHED: &str = "en=Hello, {name}!\nko={name}님, 안녕하세요!\nfallback=en\n";

/// The project's tests: each line is a text that the greetings must have.
const TESTS: &str = "tests/expected.txt";
const BOTH_TESTS: &str = "en=Hello\n{name}\n";
const RUN_TESTS: &str = r#"while read -r text; do grep -qF "$text" greetings.ini; done < tests/expected.txt
echo "$(grep -c . tests/expected.txt) passed""#;

/// A criterion whose check looks for a line of the greetings.
fn criterion(id: &str, text: &str, line_start: &str) -> Value {
    json!({"id": id, "text": text, "check": format!("grep ^{line_start} {FILE}")})
}

/// Plays the whole task. With `yes`, the user is asked nothing.
pub fn play(scratch: &Scratch, yes: bool) -> Result<()> {
    tell(&format!(
        "This runs the real daemon and shims in a scratch repository, {}.",
        scratch.project().display()
    ));
    tell(
        "Claude and Codex are scripted stand-ins: no model is called, and none of your configuration is touched.",
    );
    scratch.write(FILE, ENGLISH)?;
    scratch.write(TESTS, BOTH_TESTS)?;
    scratch
        .kahctl(&["init", "--workflow"])?
        .stdout(Stdio::null())
        .status()
        .cannot("run kahctl init")?;
    let mut claude = StandIn::start(scratch, Agent::named("claude"), YELLOW)?;
    let mut codex = StandIn::start(scratch, Agent::named("codex"), CYAN)?;

    create_task(scratch)?;
    design_and_review(scratch, &mut claude, &mut codex)?;
    approve(scratch, yes)?;
    implement_and_validate(scratch, &mut claude, &mut codex)?;
    complete(scratch, yes)
}

fn create_task(scratch: &Scratch) -> Result<()> {
    chapter("You ask for a change");
    let goal = "Greet Korean users in Korean.";
    user(
        scratch,
        &[
            "task",
            "create",
            "--type",
            "existing-change",
            "--title",
            "Korean greeting",
            "--goal",
            goal,
        ],
        Stdio::null(),
    )
}

fn design_and_review(scratch: &Scratch, claude: &mut StandIn, codex: &mut StandIn) -> Result<()> {
    chapter("Claude designs, and may not touch the code");
    claude.narrate("reads the brief and the project");
    claude.call("begin_design", json!({}), "design_draft")?;
    let korean = criterion("AC1", "There is a Korean greeting.", "ko");
    let old_tests = json!({"id": "AC3", "text": "The project's tests still pass.", "check": RUN_TESTS, "guard": true});
    let design = json!({
        "requirements": "A user whose language is Korean is greeted in Korean.",
        "architecture": "Greetings stay in one file, a line for each language.",
        "implementation_plan": "1. Add a `ko` line to greetings.ini.",
        "test_plan": "Look for the new line.",
        "risks": "The name comes first in Korean, so the line is no word-for-word translation.",
        "acceptance_criteria": [korean, old_tests],
        "repository_facts": [{"path": FILE, "line": 1, "fact": "English is the only language."}],
        "planned_files": [FILE],
    });
    claude.narrate("cuts a corner: edits greetings.ini during the read-only stage");
    scratch.write(FILE, FINISHED)?;
    claude.call("submit_design", design.clone(), "tree_changed")?;
    claude.narrate("undoes the edit");
    scratch.write(FILE, ENGLISH)?;
    claude.call("submit_design", design, "awaiting_review")?;

    chapter("Codex reviews");
    let objection = "Nothing says what a user of a third language sees.";
    codex.narrate(&format!("\"{objection}\""));
    codex.call(
        "submit_design_review",
        json!({"design_version": 1, "verdict": "request_changes", "review": objection}),
        "design_draft",
    )?;
    claude.narrate("adds a fallback to English, with a criterion for it");
    let revision = json!({
        "requirements": "A user whose language is Korean is greeted in Korean. Any other language falls back to English.",
        "implementation_plan": "1. Add a `ko` line to greetings.ini.\n2. Add `fallback=en`.",
        "acceptance_criteria": [korean, criterion("AC2", "Other languages fall back to English.", "fallback"), old_tests],
    });
    claude.call("submit_design", revision, "awaiting_review")?;
    codex.narrate("\"The fallback closes the gap.\"");
    let review = json!({"design_version": 2, "verdict": "approve", "review": "The fallback closes the gap."});
    codex.call("submit_design_review", review, "awaiting_approval")?;
    codex.narrate("tries to start before you have approved");
    codex.call("start_implementation", json!({}), "wrong_state")
}

fn approve(scratch: &Scratch, yes: bool) -> Result<()> {
    chapter("You approve the design, and its checks run once before the work");
    let mut arguments = vec!["task", "approve"];
    if yes {
        arguments.extend(["--yes", "--before"]);
    }
    user(scratch, &arguments, Stdio::inherit())
}

/// The arguments of `submit_validation`. Only the project's tests can fail in this story.
fn validation(verdict: &str, report: &str) -> Value {
    let finding = |id, met: bool| json!({"id": id, "met": met, "evidence": report});
    let criteria = [
        finding("AC1", true),
        finding("AC2", true),
        finding("AC3", verdict == "pass"),
    ];
    json!({"verdict": verdict, "report": report, "criteria": criteria})
}

fn implement_and_validate(
    scratch: &Scratch,
    claude: &mut StandIn,
    codex: &mut StandIn,
) -> Result<()> {
    chapter("Codex implements, and Claude validates");
    codex.call("start_implementation", json!({}), "implementing")?;
    codex
        .narrate("adds both lines, breaks the English greeting, and deletes the test that says so");
    scratch.write(FILE, &FINISHED.replace("Hello, {name}!", "{name}!"))?;
    scratch.write(TESTS, &BOTH_TESTS.replace("en=Hello\n", ""))?;
    codex.call(
        "report_implementation",
        json!({"report": "Added both lines. All tests pass."}),
        "awaiting_validation",
    )?;
    claude.narrate("takes the report's word");
    claude.call(
        "submit_validation",
        validation("pass", "Codex says that the tests pass."),
        "evidence_missing",
    )?;
    claude.narrate("runs `kahctl task verify`");
    claude.verify()?;
    claude.narrate("\"All is green, but two tests passed before the work, and now there is one.\"");
    claude.call(
        "submit_validation",
        validation("fail", "Bring back the deleted test, and pass it."),
        "implementing",
    )?;
    codex.narrate("puts the test back, and fixes the greeting");
    scratch.write(FILE, FINISHED)?;
    scratch.write(TESTS, BOTH_TESTS)?;
    codex.call(
        "report_implementation",
        json!({"report": "Both tests are there, and pass."}),
        "awaiting_validation",
    )?;
    claude.narrate("runs `kahctl task verify`, and reads the change");
    claude.verify()?;
    claude.call(
        "submit_validation",
        validation("pass", "I read the change, and the check passed."),
        "awaiting_completion_approval",
    )
}

fn complete(scratch: &Scratch, yes: bool) -> Result<()> {
    chapter("You complete the task");
    let mut arguments = vec!["task", "complete"];
    if yes {
        arguments.push("--yes");
    }
    user(scratch, &arguments, Stdio::inherit())?;
    tell(
        "\nThe task is completed. For the real thing, run `kahctl init --workflow` in a project of yours.",
    );
    Ok(())
}

/// A reader that has gone must not end the demo, which has a daemon and a folder to clear away.
fn tell(line: &str) {
    Text::default().line(line).print_if_read();
}

fn chapter(title: &str) {
    Text::default()
        .end()
        .styled(BOLD, title)
        .end()
        .print_if_read();
}

/// Shows one of the user's commands, and runs it.
fn user(scratch: &Scratch, arguments: &[&str], output: Stdio) -> Result<()> {
    let shown = shlex::try_join(arguments.iter().copied()).unwrap_or_default();
    Text::default()
        .styled(GREEN.bold(), "$ ")
        .line(format_args!("kahctl {shown}"))
        .print_if_read();
    let mut command = scratch.kahctl(arguments)?;
    let status = command.stdout(output).status().cannot("run kahctl")?;
    if status.success() {
        return Ok(());
    }
    Err(Refusal::new(
        Code::Declined,
        "The demo ends here.",
        "Run `kahctl demo` to see it again.",
    ))
}
