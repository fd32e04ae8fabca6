//! Reviewing in a real terminal, and in a real browser.

use kah_testkit::{Page, Pair, Ran, Sandbox, eventually, sandbox};
use serde_json::json;

use crate::rig::{here, leave_the_network};

struct Terminal<'a>(&'a Sandbox);

impl Terminal<'_> {
    fn tmux(&self, words: &[&str]) -> String {
        Ran::of(
            self.0
                .command("tmux")
                .arg("-S")
                .arg(self.0.root.join("tmux"))
                .args(words),
        )
        .stdout
    }

    /// Waits for `text`, then types `keys`.
    #[track_caller]
    fn on(&self, text: &str, keys: &[&str]) {
        eventually(&format!("{text:?} is on screen"), || {
            self.tmux(&["capture-pane", "-p", "-e", "-J"])
                .contains(text)
        });
        self.tmux(&[&["send-keys"], keys].concat());
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        std::thread::panicking().then(|| eprintln!("{}", self.tmux(&["capture-pane", "-p", "-e"])));
        self.tmux(&["kill-server"]);
        // The next server must not meet this one on its way out.
        let _ = std::fs::remove_file(self.0.root.join("tmux"));
    }
}

fn review(sandbox: &Sandbox) -> Terminal<'_> {
    task_command(sandbox, "review")
}

fn task_command<'a>(sandbox: &'a Sandbox, command: &str) -> Terminal<'a> {
    let terminal = Terminal(sandbox);
    terminal.tmux(&[
        "-u",
        "new-session",
        "-d",
        "-x",
        "100",
        "-y",
        "30",
        &format!("kahctl task {command}; echo ended $?; read line"),
    ]);
    terminal
}

#[test]
fn task_review_pages_asks_and_decides() {
    let mut pair = Pair::new(sandbox!().initialised());
    pair.design["requirements"] = "Retry **three** times.\n\n\u{1b}[2J".into();
    pair.design["acceptance_criteria"][0]["check"] = "true".into();
    let mut pair = pair.advance_to("awaiting_approval");
    let terminal = review(&pair);
    terminal.on("Retry \u{1b}[1mthree", &[]);
    terminal.on("\\u{1b}[2J", &["G"]);
    terminal.on("$ true", &["q"]);
    terminal.on("[a]pprove", &["ㄱ", "Enter"]);
    terminal.on("Why?", &["다섯 번으로", "Enter"]);
    terminal.on("ended 0", &[]);
    drop(terminal);
    assert!(
        pair.read(format!(
            ".bridge/tasks/{}/artifacts/design-change-request-v1.md",
            pair.id
        ))
        .contains("다섯 번으로")
    );

    // Version 2 shows as a diff of words, and version 3 arrives while the question is open.
    pair.design["requirements"] = "Retry **five** times.\n\n\u{1b}[2J".into();
    let mut pair = pair.advance_to("awaiting_approval");
    let terminal = review(&pair);
    terminal.on("\u{1b}[7mfive", &[]);
    pair.sh("EDITOR='echo More. >>' kahctl task edit risks; kahctl task skip --reason r");
    terminal.on("[a]pprove", &["a", "Enter"]);
    terminal.on("stale_design", &[]);
    drop(terminal);

    pair.write("pulled.txt", "");
    pair.sandbox.set_env("PAGER", "cat");
    let terminal = review(&pair);
    terminal.on("[a]pprove, accepting the changed files", &["a", "Enter"]);
    terminal.on("passed, although nothing is implemented", &[]);
    terminal.on("ended 0", &[]);
    drop(terminal);
    assert_eq!(pair.task()["state"], "approved");

    let pair = pair.advance_to("awaiting_completion_approval");
    let terminal = review(&pair);
    terminal.on("[c]omplete", &["d", "Enter"]);
    terminal.on("+ three", &["c", "Enter"]);
    terminal.on("ended 0", &[]);
    assert_eq!(pair.task()["state"], "completed");
}

#[test]
fn a_typed_reason_is_kept_if_the_decision_is_refused() {
    let mut pair = Pair::new(sandbox!().initialised()).advance_to("awaiting_approval");
    pair.sandbox.set_env("PAGER", "cat");
    let terminal = review(&pair);
    terminal.on("[a]pprove", &["r", "Enter"]);
    pair.ok(&["task", "cancel"]);
    terminal.on("Why?", &["A long thought.", "Enter"]);
    terminal.on("Your text is kept in", &[]);
    assert_eq!(
        pair.sh("cat ../tmp/kah-edit-*/reason.md"),
        "A long thought."
    );
}

#[test]
fn both_questions_point_out_own_work() {
    let mut pair = Pair::new(sandbox!().initialised()).advance_to("awaiting_approval");
    pair.ok(&["task", "assign", "validator", "codex"]);
    let warning = "Codex validates its own implementation";
    let terminal = task_command(&pair, "approve");
    terminal.on(warning, &[]);
    terminal.on("Approve version 1", &["y", "Enter"]);
    terminal.on("ended 0", &[]);
    drop(terminal);

    pair = pair.advance_to("awaiting_validation");
    pair.codex.ok("get_active_task", serde_json::Value::Null);
    pair.codex.ok("submit_validation", kah_testkit::passing());
    let terminal = task_command(&pair, "complete");
    terminal.on(warning, &[]);
    terminal.on("Complete the task?", &["y", "Enter"]);
    terminal.on("ended 0", &[]);
}

#[test]
fn cancel_asks_before_it_restores_and_again_when_the_paths_have_changed() {
    let pair = Pair::new(sandbox!().initialised()).advance_to("implementing");
    pair.write("first.txt", "work");
    let terminal = task_command(&pair, "cancel --restore");
    terminal.on("Restore 1 path, and cancel", &["n", "Enter"]);
    terminal.on("ended 1", &[]);
    drop(terminal);
    assert_eq!(pair.task()["paused"], false);

    let terminal = task_command(&pair, "cancel --restore");
    terminal.on("Restore 1 path, and cancel", &[]);
    pair.write("second.txt", "more work");
    terminal.on("first.txt", &["y", "Enter"]);
    terminal.on("Restore 2 paths, and cancel", &["y", "Enter"]);
    terminal.on("ended 0", &[]);
    assert_eq!(pair.task()["state"], "cancelled");
    assert!(!pair.project.join("second.txt").exists());
}

/// With `KAH_SCREENSHOTS=FOLDER` it saves a picture of each view.
fn with_a_question(sandbox: Sandbox) -> Pair {
    let mut pair = Pair::new(sandbox.initialised());
    let question = json!({"question": "<b>Which</b> one?", "options": ["left", "right"]});
    pair.claude.ok("ask_user", question);
    pair
}

#[test]
fn task_review_takes_an_answer() {
    let pair = with_a_question(sandbox!());
    let terminal = review(&pair);
    terminal.on("2. right", &[]);
    terminal.on("Your answer,", &["2", "Enter"]);
    terminal.on("Your answer: right", &[]);
}

#[test]
fn the_page_takes_an_answer_and_a_note() {
    leave_the_network();
    let mut sandbox = sandbox!();
    if let Some(folder) = std::env::var_os("KAH_SCREENSHOTS") {
        sandbox.set_env("KAH_SCREENSHOTS", folder);
    }
    let mut pair = with_a_question(sandbox);
    let page = Page::start(&pair);
    let script = here("node/question.mjs");
    Ran::of(pair.command("node").arg(script).arg(&page.link)).succeeded();
    let told = pair.claude.ok("get_active_task", json!({})).to_string();
    assert!(
        told.contains("> right") && told.contains("> 탭은 쓰지 마세요."),
        "{told}"
    );
}

#[test]
fn a_task_is_reviewed_and_completed_in_the_browser() {
    leave_the_network();
    let mut sandbox =
        Sandbox::new(env!("CARGO_BIN_EXE_kahctl"), "home", "photo-sync").initialised();
    std::env::var_os("KAH_SCREENSHOTS")
        .into_iter()
        .for_each(|folder| sandbox.set_env("KAH_SCREENSHOTS", folder));
    let page = Page::start(&sandbox);
    Ran::of(
        sandbox
            .command("node")
            .arg(here("node/page.mjs"))
            .arg(&page.link),
    )
    .succeeded();
    assert_eq!(
        sandbox.json(&["task", "list"])["tasks"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["state"],
        "completed"
    );
}

/// Run it with `--release -- --ignored --nocapture`.
#[test]
#[ignore = "a measurement"]
fn opening_times() {
    leave_the_network();
    let mut pair = Pair::new(sandbox!().initialised());
    let paragraph = |number| {
        format!(
            "Paragraph {number} has **bold** words and `code`; 실패한 업로드는 다섯 번까지 다시 시도한다.\n\n"
        )
    };
    pair.design["architecture"] = String::from_iter((0..10_000).map(paragraph)).into();
    let pair = pair.advance_to("implementing");
    (0..2000).for_each(|number| {
        pair.write(
            format!("src/{number}.txt"),
            "a new line of some length\n".repeat(40),
        )
    });
    let pair = pair.advance_to("awaiting_completion_approval");
    let page = Page::start(&pair);
    print!(
        "{}",
        Ran::of(
            pair.command("node")
                .arg(here("node/large.mjs"))
                .arg(&page.link)
        )
        .succeeded()
    );
    for (command, text) in [
        ("show architecture", "Paragraph 0"),
        ("diff --implementation", "src/0.txt"),
    ] {
        let (terminal, start) = (Terminal(&pair), std::time::Instant::now());
        terminal.tmux(&["new-session", "-d", &format!("kahctl task {command}")]);
        terminal.on(text, &["q"]);
        println!("task {command}: {:?}", start.elapsed());
    }
}
