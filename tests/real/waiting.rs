//! Waiting for the clients without taking the processor from them.

use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// Most conditions here start a process, so each look is followed by a rest of four times its length.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    kah_testkit::eventually(what, || {
        let start = Instant::now();
        let holds = condition();
        if !holds {
            std::thread::sleep(LONGEST_PAUSE.min(4 * start.elapsed()));
        }
        holds
    });
}
