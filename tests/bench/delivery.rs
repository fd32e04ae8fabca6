use std::time::Duration;

use kah_testkit::{Pair, Shim, sandbox};
use serde_json::json;

use crate::floor::Pipeline;
use crate::measure::{faster, race, ratio, timed};
use crate::rivals::{Hcom, Original};

/// Long enough for every process to have gone to sleep.
fn idle() {
    std::thread::sleep(Duration::from_millis(2));
}

/// From writing the send until the blocked wait's result can be read.
pub fn deliver(from: &mut Shim, to: &mut Shim, text: &str) -> Duration {
    let wait = to.begin("wait_for_messages", json!({"timeout_ms": 30_000}));
    to.ok("health_check", json!({}));
    let (arguments, mut send) = (json!({"text": text}), 0);
    idle();
    let taken = timed(|| {
        send = from.begin("send_message", arguments);
        to.await_output();
    });
    assert_eq!(to.finish(wait).unwrap()["messages"][0]["content"], text);
    from.finish(send).unwrap();
    taken
}

/// A hundred in a row, so that no process sleeps.
fn durable_send(from: &mut Shim, to: &mut Shim, text: &str) -> Duration {
    let taken = timed(|| (0..100).for_each(|_| drop(from.send(text))));
    while to.ok("check_messages", json!({"max_messages": 20}))["has_new"] == true {}
    taken / 100
}

pub fn run() {
    let mut pair = Pair::without_task(sandbox!().initialised());
    let (mut floor, Pair { claude, codex, .. }) = (Pipeline::start(&pair), &mut pair);
    let (original, small) = (Original::find(), "x".repeat(200));
    for (size, text) in [
        ("200 bytes", &small),
        ("9,000 Korean characters", &"한".repeat(9000)),
    ] {
        let mut bare = || {
            idle();
            floor.pass(text)
        };
        let times = race(500, &mut [&mut || deliver(claude, codex, text), &mut bare]);
        ratio(
            &format!("send until a blocked wait returns, {size}"),
            times[0],
            ("the floor", times[1]),
            Some(1.5),
        );
    }
    let times = race(
        20,
        &mut [&mut || durable_send(claude, codex, &small), &mut || {
            (0..100).map(|_| floor.pass(&small)).sum::<Duration>() / 100
        }],
    );
    ratio("one durable send", times[0], ("the floor", times[1]), None);
    if let Some(original) = &original {
        let [mut from, mut to] = ["claude", "codex"].map(|agent| original.shim(agent));
        [&mut from, &mut to]
            .into_iter()
            .for_each(|shim| drop(shim.ok("check_messages", json!({}))));
        let times = race(
            300,
            &mut [&mut || deliver(claude, codex, &small), &mut || {
                deliver(&mut from, &mut to, &small)
            }],
        );
        faster(
            "send until a blocked wait returns",
            times[0],
            ("the original", times[1]),
            Some(5.0),
        );
        let times = race(
            10,
            &mut [&mut || durable_send(claude, codex, &small), &mut || {
                durable_send(&mut from, &mut to, &small)
            }],
        );
        faster(
            "one durable send",
            times[0],
            ("the original", times[1]),
            Some(5.0),
        );
    }
    if let Some(hcom) = Hcom::find() {
        let times = race(
            30,
            &mut [&mut || deliver(claude, codex, &small), &mut || {
                hcom.deliver(&small)
            }],
        );
        faster(
            "send until a blocked wait returns",
            times[0],
            ("hcom", times[1]),
            Some(5.0),
        );
    }
}
