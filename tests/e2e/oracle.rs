//! The promise of `task complete`, with Git as the judge. Agents, checks and the user do things at random. Whenever the
//! task completes, `git add -A` in a copy of the tree must take what was checked, validated and shown.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::prelude::*;

/// Few names, so that moves keep meeting. `notes` is in the policy's `ignore`, and `src` is planned.
const FILES: [&str; 12] = [
    "src/lib.txt",
    "src/new.py",
    "src/sub/a.txt",
    "top.txt",
    "out/a.txt",
    "out/run.log",
    "notes/tracked.txt",
    "notes/loose.txt",
    ".env",
    "build/b.txt",
    ".DS_Store",
    "한 글.txt",
];
const RULES: [&str; 7] = [
    ".env", "/build/", "out/", "*.py", "top.txt", "sub/", "!b.txt",
];
const RULE_FILES: [&str; 3] = [".gitignore", ".git/info/exclude", "src/.gitignore"];
const SECRET: &str = "secret-from-before";

/// What the check does is in a file outside the project. Its last act is to copy the tree for the judge.
const CHECK: &str = "bash ../script; rm -rf ../checked; cp -Rp . ../checked";

#[derive(Clone, Debug)]
enum Move {
    Edit(&'static str),
    Delete(&'static str),
    Rename(&'static str, &'static str),
    AddRule(&'static str, &'static str),
    RemoveRule(&'static str, &'static str),
    Stage(&'static str),
    CheckCreates(&'static str),
    CheckFormats(&'static str),
    CheckLogs(&'static str),
    User(&'static [&'static str]),
    Verify,
    Restart,
    /// The agreeable step of whoever's turn it is.
    Advance,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    const COMMANDS: [&[&str]; 7] = [
        &["pause"],
        &["resume"],
        &["accept-changes"],
        &["accept-changes", "--ignore", "out"],
        &["accept-changes", "--ignore", "src/lib.txt"],
        &["restore"],
        &["request-changes", "--implementation", "--reason", "r"],
    ];
    let file = || select(&FILES[..]);
    let rule = || (select(&RULE_FILES[..]), select(&RULES[..]));
    let one = prop_oneof![
        6 => file().prop_map(Move::Edit),
        1 => file().prop_map(Move::Delete),
        2 => (file(), file()).prop_map(|(from, to)| Move::Rename(from, to)),
        2 => rule().prop_map(|(file, rule)| Move::AddRule(file, rule)),
        2 => rule().prop_map(|(file, rule)| Move::RemoveRule(file, rule)),
        1 => file().prop_map(Move::Stage),
        2 => file().prop_map(Move::CheckCreates),
        1 => file().prop_map(Move::CheckFormats),
        1 => file().prop_map(Move::CheckLogs),
        4 => select(&COMMANDS[..]).prop_map(Move::User),
        2 => Just(Move::Verify),
        1 => Just(Move::Restart),
        7 => Just(Move::Advance),
    ];
    prop::collection::vec(one, 4..30)
}

/// By path: the mode and the blob.
type Commit = BTreeMap<String, String>;

/// What `git add -A` would commit in a copy of `folder`.
fn commit_of(pair: &Pair, folder: &str) -> Commit {
    let listed = pair.sh(&format!(
        "rm -rf ../copy; cp -Rp {folder} ../copy; cd ../copy; git add -A; git ls-files -sz"
    ));
    let entries = listed
        .split_terminator('\0')
        .map(|entry| entry.split_once('\t').unwrap());
    entries
        .map(|(content, path)| (path.into(), content.into()))
        .collect()
}

fn differences(before: &Commit, after: &Commit) -> BTreeSet<String> {
    before
        .keys()
        .chain(after.keys())
        .filter(|path| before.get(*path) != after.get(*path))
        .cloned()
        .collect()
}

/// The tree and the diff when the validator passed them.
#[derive(Default)]
struct Validated {
    commit: Commit,
    shown: Value,
}

struct Game {
    pair: Pair,
    start: Commit,
    /// The paths that the user has set aside.
    globs: Vec<&'static str>,
    /// The files that the check adds a line to in each run.
    logs: BTreeSet<&'static str>,
    validated: Validated,
    /// Each path that has held one of the two files that were ignored at the start.
    secret_paths: BTreeSet<&'static str>,
    moves: usize,
}

impl Game {
    fn new() -> Self {
        let sandbox = project();
        sandbox
            .sh("mkdir notes build; echo 1 > notes/tracked.txt; echo 2 > top.txt; touch ../script");
        sandbox.commit();
        sandbox.sh(&format!("echo {SECRET} | tee .env > build/b.txt"));
        sandbox.set_policy("ignore", json!(["notes"]));
        let mut pair = Pair::new(sandbox);
        pair.design["acceptance_criteria"][0]["check"] = CHECK.into();
        let pair = pair.advance_to("implementing");
        let start = commit_of(&pair, ".");
        Self {
            pair,
            start,
            globs: vec!["notes"],
            logs: BTreeSet::new(),
            validated: Validated::default(),
            secret_paths: [".env", "build/b.txt"].into(),
            moves: 0,
        }
    }

    fn play(&mut self, next: &Move) {
        self.moves += 1;
        let number = self.moves;
        let at = |path: &str| format!("mkdir -p \"$(dirname '{path}')\";");
        let in_check = |line: String| {
            self.pair
                .write("../script", self.pair.read("../script") + &line + "\n")
        };
        match *next {
            Move::Edit(path) => {
                _ = self
                    .pair
                    .sh(&format!("{} echo 'edit {number}  ' >> '{path}'", at(path)))
            }
            Move::Delete(path) => _ = self.pair.sh(&format!("rm -f '{path}'")),
            Move::Rename(from, to) => {
                if std::fs::read_to_string(self.pair.project.join(from))
                    .is_ok_and(|text| text.contains(SECRET))
                {
                    self.secret_paths.insert(to);
                }
                self.pair.sh(&format!(
                    "{} mv '{from}' '{to}' 2>/dev/null || true",
                    at(to)
                ));
            }
            Move::AddRule(file, rule) => {
                _ = self
                    .pair
                    .sh(&format!("{} echo '{rule}' >> {file}", at(file)))
            }
            Move::RemoveRule(file, rule) => {
                self.pair.sh(&format!(
                    "test -e {file} || exit 0; grep -vxF '{rule}' {file} > ../rest || true; cp ../rest {file}"
                ));
            }
            Move::Stage(path) => {
                _ = self
                    .pair
                    .sh(&format!("git add -f '{path}' 2>/dev/null || true"))
            }
            Move::CheckCreates(path) => in_check(format!(
                "{} test -e '{path}' || echo 'made {number}' > '{path}'",
                at(path)
            )),
            Move::CheckFormats(path) => in_check(format!(
                "if sed 's/ *$//' '{path}' > ../clean; then cp ../clean '{path}'; fi"
            )),
            Move::CheckLogs(path) => {
                in_check(format!("{} echo $$ >> '{path}'", at(path)));
                self.logs.insert(path);
            }
            Move::User(command) => {
                if self.user(command) && command.contains(&"--ignore") {
                    self.globs.push(command[2]);
                }
            }
            Move::Verify => _ = self.user(&["verify"]),
            Move::Restart => self.pair.kill_daemon(),
            Move::Advance => self.advance(),
        }
    }

    fn user(&self, command: &[&str]) -> bool {
        self.pair.run(&[&["task"], command].concat()).code == Some(0)
    }

    /// A step that is refused is left at that.
    fn advance(&mut self) {
        match self.pair.task()["state"].as_str().unwrap() {
            "implementing" => {
                _ = self
                    .pair
                    .codex
                    .call("report_implementation", json!({"report": "r"}))
            }
            "awaiting_validation" => {
                if !self.try_to_pass() && self.user(&["verify"]) {
                    self.try_to_pass();
                }
            }
            _ => _ = self.user(&["complete"]),
        }
    }

    fn try_to_pass(&mut self) -> bool {
        self.pair.told_to_validator();
        let shown = self.pair.json(&["task", "diff", "--implementation"]);
        let has_passed = self
            .pair
            .claude
            .call("submit_validation", passing())
            .is_ok();
        if has_passed {
            self.validated = Validated {
                commit: commit_of(&self.pair, "."),
                shown,
            };
        }
        has_passed
    }

    fn is_completed(&self) -> bool {
        self.pair.task()["state"] == "completed"
    }

    /// What a user would do to get it done.
    fn finish(&mut self) {
        for _ in 0..8 {
            let before = self.pair.task()["state"].take();
            if before == "completed" {
                return;
            }
            self.advance();
            if self.pair.task()["state"] == before && !self.user(&["resume"]) {
                self.user(&["accept-changes"]);
                for log in &self.logs {
                    self.user(&["accept-changes", "--output", log]);
                }
            }
        }
    }

    fn judge(&self) -> Result<(), TestCaseError> {
        let committed = commit_of(&self.pair, ".");
        let tracked = self.pair.git("ls-files -z");
        let is_tracked = |path: &str| tracked.split('\0').any(|other| other == path);
        let is_passing_file = |path: &str| path == ".DS_Store" && !is_tracked(path);
        let is_set_aside = |path: &str| {
            !path.starts_with("src/") && self.globs.iter().any(|glob| path.starts_with(glob))
        };

        let since_the_run = differences(&commit_of(&self.pair, "../checked"), &committed);
        let mut since_the_verdict = differences(&self.validated.commit, &committed);
        // A later run may rewrite its output. That nothing else did is shown by the line above.
        since_the_verdict.retain(|path| !self.logs.contains(path.as_str()));
        for path in since_the_run.union(&since_the_verdict) {
            prop_assert!(
                is_set_aside(path) || is_passing_file(path),
                "{path} changed after the run or the verdict"
            );
        }

        let shown_to_the_user = self.pair.json(&["task", "diff", "--implementation"]);
        for path in differences(&self.start, &committed) {
            let was_tracked = ["notes/tracked.txt", "top.txt"].contains(&path.as_str());
            if is_passing_file(&path) || (is_set_aside(&path) && !is_tracked(&path) && !was_tracked)
            {
                continue;
            }
            for shown in [&self.validated.shown, &shown_to_the_user] {
                let mut files = shown["files"].as_array().unwrap().iter();
                let listed =
                    files.find(|file| file["path"] == path || file["renamed_from"] == path);
                prop_assert!(listed.is_some(), "{path} is not in {}", shown["files"]);
            }
            let is_private = || self.secret_paths.contains(path.as_str());
            if committed.contains_key(&path) && !is_private() && !is_set_aside(&path) {
                self.judge_diff(&path, shown_to_the_user["patch"].as_str().unwrap())?;
            }
        }
        let leaks = self.pair.sh(&format!("grep -rl {SECRET} .bridge || true"));
        // Only by its time of birth can a file be recognised that was both edited and moved.
        let may_have_lost_track =
            self.secret_paths.len() > 2 && self.pair.project.metadata().unwrap().created().is_err();
        prop_assert!(leaks.is_empty() || may_have_lost_track, "{leaks}");
        Ok(())
    }

    /// Each line that a move wrote has that move's number, so the start of the implementation had none of them.
    fn judge_diff(&self, path: &str, patch: &str) -> Result<(), TestCaseError> {
        let part = patch.split("diff --git ").find(|part| {
            part.lines()
                .next()
                .is_some_and(|line| line.ends_with(&format!(" b/{path}")))
        });
        for line in self
            .pair
            .read(path)
            .lines()
            .filter(|line| line.starts_with("edit ") || line.starts_with("made "))
        {
            prop_assert!(
                part.is_some_and(|part| part.contains(&format!("\n+{line}\n"))),
                "{path}: {line} is not in {patch}"
            );
        }
        Ok(())
    }
}

fn run(seed: u64) {
    let cases = std::env::var("KAH_ORACLE_CASES").map_or(12, |cases| cases.parse().unwrap());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Default::default()
    };
    let result = TestRunner::new(config).run(&moves(), |moves| {
        let mut game = Game::new();
        for next in &moves {
            game.play(next);
            if matches!(next, Move::Advance) && game.is_completed() {
                break;
            }
        }
        game.finish();
        prop_assert!(
            game.is_completed(),
            "trapped in {}",
            game.pair.ok(&["task", "log"])
        );
        game.judge()
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

// Two tests, so that they run side by side.
#[test]
fn a_completed_task_commits_what_was_checked_and_shown() {
    run(1);
}

#[test]
fn the_same_from_another_seed() {
    run(2);
}
