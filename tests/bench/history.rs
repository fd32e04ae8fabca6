//! A project with a long past, against a new one.

use kah_testkit::{Pair, sandbox};
use serde_json::json;

use crate::floor::run_time;
use crate::measure::{figure, ms, race, ratio, timed};
use crate::memory::pss_mib;

pub fn run() {
    let [mut old, mut new] = [(), ()].map(|()| Pair::without_task(sandbox!().initialised()));
    for _ in 0..1000 {
        old.create_task();
        old.ok(&["task", "cancel"]);
    }
    for _ in 0..10_000 {
        let sends: Vec<_> = (0..100)
            .map(|_| {
                old.claude
                    .begin("send_message", json!({"text": "x".repeat(100)}))
            })
            .collect();
        sends
            .into_iter()
            .for_each(|send| drop(old.claude.finish(send).unwrap()));
        old.codex.read_all();
    }
    old.claude.read_all();
    [&mut old, &mut new].into_iter().for_each(Pair::create_task);
    let [old, new] = [old, new].map(|pair| pair.sandbox);
    println!("  1,000,000 read messages and 1,000 finished tasks");
    for (name, is_cold, command) in [
        ("start-up, to the answer of `status`", true, &["status"][..]),
        ("task status", false, &["task", "status"]),
    ] {
        let time = |sandbox: &kah_testkit::Sandbox| {
            is_cold.then(|| sandbox.ok(&["daemon", "stop"]));
            run_time(&mut sandbox.kahctl(command), b"")
        };
        let times = race(50, &mut [&mut || time(&old), &mut || time(&new)]);
        ratio(name, times[0], ("a new project", times[1]), Some(2.0));
    }
    if let [Some(old), Some(new)] = [&old, &new].map(|sandbox| pss_mib(sandbox.daemon_pid()?)) {
        figure(
            "the daemon's PSS",
            format!("{old:.1} MiB"),
            &format!("{:.2}× a new project ({new:.1} MiB), aim ≤ 2×", old / new),
        );
    }
    for command in [
        &["task", "list"][..],
        &["messages", "--last", "100"],
        &["messages"],
    ] {
        figure(
            &command.join(" "),
            ms(timed(|| {
                old.kahctl(command)
                    .stdout(std::process::Stdio::null())
                    .status()
            })),
            "",
        );
    }
}
