//! Fifty projects at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kah_testkit::{Pair, Shim};
use serde_json::{Value, json};

use crate::delivery::deliver;
use crate::measure::{figure, ms, percentile, timed};
use crate::rivals::Original;

const PROJECTS: usize = 50;

/// Each shim has one send open at any time.
fn sends_a_second(shims: &mut [Shim], rounds: usize) -> f64 {
    let arguments = json!({"text": "x".repeat(200)});
    let mut round = || {
        let sends: Vec<_> = shims
            .iter_mut()
            .map(|shim| shim.begin("send_message", arguments.clone()))
            .collect();
        shims
            .iter_mut()
            .zip(sends)
            .for_each(|(shim, send)| assert_eq!(shim.finish(send).unwrap()["sent"], true));
    };
    (0..rounds / 4).for_each(|_| round());
    (PROJECTS * rounds) as f64 / timed(|| (0..rounds).for_each(|_| round())).as_secs_f64()
}

pub fn run() {
    let mut large = Pair::new(crate::tree::repository(50_000, false));
    large.write("stray", "");
    let folders: Vec<_> = (0..PROJECTS)
        .map(|number| large.add_project(&format!("p{number}")))
        .collect();
    let [mut senders, mut readers] = ["claude", "codex"]
        .map(|agent| Vec::from_iter(folders.iter().map(|folder| large.shim_in(folder, agent))));
    large.sh("sync");

    let is_over = AtomicBool::new(false);
    let mut times: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                large
                    .claude
                    .refused("begin_design", Value::Null, "tree_changed");
            }
        });
        let talk = |(seed, (from, to)): (u64, (&mut Shim, &mut Shim))| {
            let mut dice = kah_testkit::Dice(seed);
            let pause_and_send = |_| {
                std::thread::sleep(Duration::from_millis(dice.roll(200) as u64));
                deliver(from, to, "hello")
            };
            (0..61).map(pause_and_send).skip(1).collect::<Vec<_>>()
        };
        let talking: Vec<_> = (0..)
            .zip(senders.iter_mut().zip(&mut readers))
            .map(|pair| scope.spawn(move || talk(pair)))
            .collect();
        let times = talking
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_default())
            .collect();
        is_over.store(true, Ordering::Relaxed);
        times
    });
    assert_eq!(times.len(), 60 * PROJECTS);
    let median = ms(percentile(&mut times, 50));
    figure(
        "p99 delivery at 500 a second, beside scans of 50,000 files",
        ms(percentile(&mut times, 99)),
        &format!("median {median}, aim < 10 ms"),
    );

    drop(readers);
    let ours = sends_a_second(&mut senders, 200);
    figure("sends a second from 50 projects", format!("{ours:.0}"), "");
    if let Some(original) = Original::find() {
        let start = |number| {
            original.sandbox.sh(&format!("git init -q ../p{number}"));
            let mut shim =
                original.shim_in(&original.sandbox.root.join(format!("p{number}")), "claude");
            shim.send("It has started its broker.");
            shim
        };
        let theirs = sends_a_second(&mut Vec::from_iter((0..PROJECTS).map(start)), 100);
        figure(
            "the same, by the original",
            format!("{theirs:.0}"),
            &format!("ours is {:.1}× that, aim ≥ 10×", ours / theirs),
        );
    }
}
