use std::time::Duration;

use kah_testkit::{Pair, sandbox};
use serde_json::json;

use crate::floor::Pipeline;
use crate::measure::{race, ratio, timed};

/// Long enough for every process to have gone to sleep.
fn idle() {
    std::thread::sleep(Duration::from_millis(2));
}

pub fn run() {
    let mut pair = Pair::without_task(sandbox!().initialised());
    let mut floor = Pipeline::start(&pair);
    for (size, text) in [("200 bytes", "x".repeat(200)), ("9,000 Korean characters", "한".repeat(9000))] {
        let mut ours = || {
            let wait = pair.codex.begin_wait();
            let (arguments, mut send) = (json!({"text": text}), 0);
            idle();
            let taken = timed(|| {
                send = pair.claude.begin("send_message", arguments);
                pair.codex.await_output();
            });
            assert_eq!(pair.codex.finish(wait).unwrap()["messages"][0]["content"], text);
            pair.claude.finish(send).unwrap();
            taken
        };
        let mut bare = || {
            idle();
            floor.pass(&text)
        };
        let times = race(500, &mut [&mut ours, &mut bare]);
        ratio(&format!("send until a blocked wait returns, {size}"), times[0], ("the floor", times[1]), Some(1.5));
    }
}
