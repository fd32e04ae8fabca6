//! The daemon and the shims are killed at random under load. `KAH_KILLS=1000` makes it a long run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::prelude::*;

const PROJECTS: usize = 50;

struct Pairing<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
    /// A shim is here only while it is ours to reap, so its id cannot be another process's.
    targets: &'a Mutex<Vec<u32>>,
    shims: [Option<Shim>; 2],
    acknowledged: Vec<u64>,
    received: Vec<u64>,
    steps: Vec<(Value, &'static str)>,
    /// The messages that Codex may get once more, because its shim died.
    may_repeat: HashSet<u64>,
}

impl Pairing<'_> {
    /// `None` if the shim died first. No call may be refused.
    fn call(&mut self, agent: usize, tool: &str, arguments: Value) -> Option<Value> {
        let shim = self.shims[agent].get_or_insert_with(|| {
            let shim = self
                .sandbox
                .shim_in(&self.folder, ["claude", "codex"][agent]);
            self.targets.lock().unwrap().push(shim.pid());
            shim
        });
        let result = shim.call_if_alive(tool, arguments);
        if result.is_none() {
            self.targets
                .lock()
                .unwrap()
                .retain(|&pid| pid != shim.pid());
            self.shims[agent] = None;
            self.may_repeat
                .extend(self.received.iter().filter(|_| agent == 1));
        }
        // A step of a shim that died may still be under way, and overtake this one.
        result?.map_or_else(
            |refusal| (refusal["code"] != "wrong_state").then(|| panic!("{tool}: {refusal}")),
            Some,
        )
    }

    fn user(&self, words: &str) -> Value {
        let mut command = self.sandbox.kahctl(&["--json", "task"]);
        serde_json::from_str::<Value>(
            &Ran::of(command.args(words.split(' ')).current_dir(&self.folder)).succeeded(),
        )
        .unwrap()
    }

    /// Returns how many messages came.
    fn read(&mut self, wait_ms: u64) -> Option<usize> {
        let messages =
            self.call(1, "wait_for_messages", json!({"timeout_ms": wait_ms}))?["messages"].take();
        for message in messages
            .as_array()?
            .iter()
            .filter(|message| message["sender"] == "claude")
        {
            let number = message["content"].as_str()?.parse().unwrap();
            if !self.may_repeat.remove(&number) {
                assert!(
                    self.received.last() < Some(&number),
                    "{number} came twice or late, after {:?}",
                    self.received.last()
                );
                self.received.push(number);
            }
        }
        Some(messages.as_array()?.len())
    }

    fn step(&mut self) -> Option<()> {
        let task = self.call(0, "get_active_task", json!({}))?["task"].take();
        let (agent, action, arguments) = match task["state"].as_str().unwrap_or_default() {
            "" => (
                2,
                "create",
                json!("create --type greenfield --title t --goal g"),
            ),
            "discovery" => (0, "begin_design", json!({})),
            "design_draft" => (0, "submit_design", design()),
            "awaiting_review" => (
                1,
                "submit_design_review",
                json!({"design_version": 1, "verdict": "approve", "review": "r"}),
            ),
            "awaiting_approval" => (2, "approve", json!("approve")),
            "approved" => (1, "start_implementation", json!({})),
            "implementing" => (1, "report_implementation", json!({"report": "r"})),
            "awaiting_validation" => (0, "submit_validation", passing()),
            _ => (2, "complete", json!("complete")),
        };
        let mut done = if agent == 2 {
            self.user(arguments.as_str()?)
        } else {
            self.call(agent, action, arguments)?
        };
        self.steps.push((done["task"]["id"].take(), action));
        Some(())
    }

    fn check(&mut self) {
        while self.read(200) != Some(0) {}
        assert!(
            self.acknowledged
                .iter()
                .all(|number| self.received.binary_search(number).is_ok()),
            "a message is lost"
        );
        let logged = Ran::of(
            self.sandbox
                .kahctl(&["--json", "messages"])
                .current_dir(&self.folder),
        )
        .succeeded();
        let logged = serde_json::from_str::<Value>(&logged).unwrap()["messages"].take();
        let spoken = logged
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|message| message["content"].as_str()?.parse().ok());
        assert_eq!(spoken.collect::<Vec<u64>>(), self.received);
        for steps in self.steps.chunk_by(|a, b| a.0 == b.0) {
            let events =
                self.user(&format!("log {}", steps[0].0.as_str().unwrap()))["events"].take();
            let times = |action| {
                events
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|event| event["action"] == action)
                    .count()
            };
            assert!(
                steps.iter().all(|&(_, action)| times(action) == 1),
                "{steps:?} against {events}"
            );
        }
    }
}

#[test]
fn nothing_acknowledged_is_lost_reordered_or_applied_twice() {
    let kills: usize = std::env::var("KAH_KILLS").map_or(40, |kills| kills.parse().unwrap());
    let (sandbox, targets, is_over) = (project(), Mutex::new(Vec::new()), AtomicBool::new(false));
    let folders: Vec<_> = (0..PROJECTS)
        .map(|number| sandbox.add_project(&format!("p{number}")))
        .collect();
    let work = |folder: PathBuf, seed| {
        let (shims, acknowledged, received, steps, may_repeat) = Default::default();
        let (mut pairing, mut dice) = (
            Pairing {
                sandbox: &sandbox,
                folder,
                targets: &targets,
                shims,
                acknowledged,
                received,
                steps,
                may_repeat,
            },
            Dice(seed),
        );
        // Caught, so that the shims stay unreaped until the killing has stopped.
        let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for number in (0..).take_while(|_| !is_over.load(Ordering::SeqCst)) {
                match dice.roll(10) {
                    0 => drop(pairing.step()),
                    1..4 => drop(pairing.read(dice.roll(2) as u64 * 20)),
                    _ => {
                        let sent =
                            pairing.call(0, "send_message", json!({"text": number.to_string()}));
                        pairing.acknowledged.extend(sent.map(|_| number));
                    }
                }
                std::thread::sleep(Duration::from_millis(dice.roll(40) as u64));
            }
            pairing.check();
        }));
        (pairing, ended.is_ok())
    };
    let (ended, mut dice) = (Mutex::new(Vec::new()), Dice(1));
    let mut daemons = 0;
    std::thread::scope(|scope| {
        for (seed, folder) in (0..).zip(folders) {
            let (work, ended) = (&work, &ended);
            scope.spawn(move || {
                let result = work(folder, seed);
                ended.lock().unwrap().push(result);
            });
        }
        eventually("shims run", || targets.lock().unwrap().len() >= PROJECTS);
        for _ in 0..kills {
            std::thread::sleep(Duration::from_millis(dice.roll(200) as u64));
            if dice.roll(4) == 0 {
                daemons += 1;
                sandbox.kill_daemon();
            } else {
                let targets = targets.lock().unwrap();
                signal(targets[dice.roll(targets.len())], libc::SIGKILL);
            }
        }
        is_over.store(true, Ordering::SeqCst);
    });
    let ended = ended.into_inner().unwrap();
    assert!(ended.iter().all(|(_, passed)| *passed));
    let total = |count: fn(&Pairing) -> usize| {
        ended
            .iter()
            .map(|(pairing, _)| count(pairing))
            .sum::<usize>()
    };
    let (messages, steps) = (
        total(|pairing| pairing.acknowledged.len()),
        total(|pairing| pairing.steps.len()),
    );
    assert!(messages > 0 && steps > 0 && !sandbox.log().contains("panic"));
    println!(
        "{kills} kills, {daemons} of them of the daemon; {messages} messages and {steps} steps were acknowledged"
    );
}
