use kah_testkit::{Pair, sandbox};

use crate::measure::figure;

/// Proportional set size, in which a shared page counts once among those who share it. Linux only.
pub fn pss_mib(pid: u32) -> Option<f64> {
    let totals = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let kib: f64 =
        totals.lines().find_map(|line| line.strip_prefix("Pss:"))?.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}

pub fn run() {
    let mut pair = Pair::without_task(sandbox!().initialised());
    for number in 0..1000 {
        pair.claude.send(&format!("{number:0200}"));
        assert_eq!(pair.codex.read_all().len(), 1);
    }
    let processes = [pair.daemon_pid().unwrap(), pair.claude.child.id(), pair.codex.child.id()];
    let total = processes.into_iter().map(pss_mib).sum::<Option<f64>>();
    let total = total.map_or("not on this system".into(), |mib| format!("{mib:.1} MiB"));
    figure("daemon and two shims after 1,000 messages, PSS", total, "aim ≤ 14 MiB");
}
