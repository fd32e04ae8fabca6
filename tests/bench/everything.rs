//! Each tool, command and request of the page, in the course of whole tasks: a small one, and a large one with 1 MB
//! sections and 2,000 changed files.

use std::time::Duration;

use kah_testkit::{Page, Pair, design, passing, sandbox};
use serde_json::{Value, json};

use crate::floor::{empty_process, run_time};
use crate::measure::{ms, percentile, timed};

struct Tour {
    pair: Pair,
    page: Page,
    credential: String,
    times: Vec<(String, Vec<Duration>)>,
}

impl Tour {
    fn note(&mut self, name: &str, time: Duration) {
        match self.times.iter_mut().find(|(known, _)| known == name) {
            Some((_, times)) => times.push(time),
            None => self.times.push((name.into(), vec![time])),
        }
    }

    fn tool(&mut self, agent: &str, name: &str, arguments: Value) {
        let shim = if agent == "claude" {
            &mut self.pair.claude
        } else {
            &mut self.pair.codex
        };
        let time = timed(|| shim.ok(name, arguments));
        self.note(name, time);
    }

    fn commands(&mut self, lines: &[&str]) {
        for line in lines {
            let mut command = self.pair.kahctl(&Vec::from_iter(line.split(' ')));
            let time = run_time(command.env("EDITOR", "echo More. >>"), b"");
            self.note(
                &format!("kahctl {}", line.split(" --type").next().unwrap()),
                time,
            );
        }
    }

    fn task(&mut self, round: usize, text: &str, files: usize) {
        let write_files = |pair: &Pair, word: &str| {
            (0..files).for_each(|n| {
                pair.write(
                    format!("src/{}/{n}.txt", n / 50),
                    format!("{}{word} {round}\n", "same line\n".repeat(40)),
                )
            })
        };
        self.note("an empty process", empty_process(&self.pair));
        self.tool("claude", "join_slot", json!({"slot": "default"}));
        self.tool("claude", "reset_session", json!({"confirm": true}));
        self.tool("claude", "health_check", json!({}));
        for read in ["check_messages", "wait_for_messages"] {
            self.tool("claude", "send_message", json!({"text": text}));
            self.tool("codex", read, json!({}));
        }
        write_files(&self.pair, "old");
        self.pair.write("../brief", text);
        self.commands(&[
            "send --to codex hello",
            "messages",
            "init",
            "task create --type greenfield --title t --brief ../brief",
        ]);
        let mut design = design();
        (
            design["architecture"],
            design["acceptance_criteria"][0]["check"],
        ) = (text.into(), "true".into());
        self.tool("claude", "get_active_task", json!({}));
        self.tool("claude", "begin_design", json!({}));
        self.tool("claude", "submit_design", design.clone());
        self.tool(
            "codex",
            "submit_design_review",
            json!({"design_version": 1, "verdict": "approve", "review": text}),
        );
        self.commands(&[
            "task request-changes --reason r",
            "task edit architecture",
            "task skip --reason r",
            "task pause",
            "task resume",
        ]);
        write_files(&self.pair, "stray");
        self.commands(&[
            "task restore",
            "task accept-changes",
            "task show",
            "task diff",
            "task review",
            "task approve",
        ]);
        self.tool("codex", "request_design_change", json!({"reason": text}));
        self.tool("claude", "submit_design", design);
        self.commands(&["task skip --reason r", "task approve"]);
        self.tool("codex", "start_implementation", json!({}));
        write_files(&self.pair, "new");
        self.tool("codex", "report_implementation", json!({"report": text}));
        self.commands(&["task verify"]);
        self.tool("claude", "submit_validation", passing());
        for request in [
            "overview",
            "task",
            "design",
            "design-diff",
            "code",
            "messages",
        ] {
            let head = format!(
                "GET /api/{request}?project={}&version=3&from=2&last=100\n{}",
                self.pair.project.display(),
                self.credential
            );
            self.note(
                &format!("page: {request}"),
                timed(|| assert_eq!(self.page.send(&head, "").0, 200)),
            );
        }
        self.commands(&[
            "task diff --implementation",
            "task log",
            "task export",
            "task status",
            "task list",
            "status",
            "status --all",
        ]);
        self.commands(&[
            "task complete",
            "task create --type greenfield --title t --brief ../brief",
            "task cancel",
            "daemon status",
            "daemon logs",
            "completions bash",
        ]);
    }
}

pub fn run() {
    let paragraph = "## Retry\n\nA failed upload is **retried** five times; 실패한 업로드는 `withRetry`로 다시 시도한다.\n\n";
    let [small, large] = [(10, 3, 15), (10_000, 2000, 3)].map(|(paragraphs, files, rounds)| {
        let pair = Pair::without_task(sandbox!().initialised());
        let page = Page::start(&pair);
        let mut tour = Tour {
            credential: page.sign_in(),
            pair,
            page,
            times: Vec::new(),
        };
        let text: String = (0..paragraphs)
            .map(|number| paragraph.replace("five", &number.to_string()))
            .collect();
        (0..rounds).for_each(|round| tour.task(round, &text, files));
        // The page's watcher must not outlive the daemon that the sandbox ends.
        drop(tour.page);
        tour.times
    });
    println!("  {:<44}{:>14}{:>14}", "", "small", "large");
    for ((name, mut small), (_, mut large)) in small.into_iter().zip(large) {
        println!(
            "  {name:<44}{:>14}{:>14}",
            ms(percentile(&mut small, 50)),
            ms(percentile(&mut large, 50))
        );
    }
}
