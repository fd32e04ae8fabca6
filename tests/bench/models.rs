//! The models' time: what kah gives them to read in a clean task, and the requests that only fetch it.

use kah_testkit::{cost_of_a_clean_task, sandbox};

use crate::measure::figure;

pub fn run() {
    for (name, has_hooks, aim) in [("with hooks", true, 15), ("without hooks", false, 20)] {
        let cost = cost_of_a_clean_task(&sandbox!().initialised(), has_hooks);
        let size = format!("{:.1} KB", cost.bytes as f64 / 1000.0);
        let remark = format!("aim ≤ {aim} KB");
        figure(
            &format!("tool results and hook texts, {name}"),
            size,
            &remark,
        );
        let remark = format!("of {} calls", cost.calls);
        figure(
            &format!("calls that only fetch instructions, {name}"),
            cost.fetches,
            &remark,
        );
    }
}
