use std::time::Duration;

use kah_testkit::{Pair, sandbox};

use crate::measure::{figure, ms};

/// Of all its threads, to the nanosecond. Linux only.
fn cpu_time(pid: u32) -> Duration {
    // SAFETY: all zeros is a valid `timespec`, and it outlives the call. The clock's id is how Linux names a process's.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        assert_eq!(
            libc::clock_gettime((!pid << 3 | 2) as libc::clockid_t, &mut time),
            0
        );
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Proportional set size, in which a shared page counts once among those who share it. Linux only.
pub fn pss_mib(pid: u32) -> Option<f64> {
    let totals = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let kib: f64 = totals
        .lines()
        .find_map(|line| line.strip_prefix("Pss:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kib / 1024.0)
}

pub const AFTER_MESSAGES: &str = "daemon and two shims after 1,000 messages, PSS";

/// In MiB.
pub fn after_1000_messages(pair: &mut Pair) -> Option<f64> {
    for number in 0..1000 {
        pair.claude.send(&format!("{number:0200}"));
        assert_eq!(pair.codex.read_all().len(), 1);
    }
    let processes = [pair.daemon_pid()?, pair.claude.pid(), pair.codex.pid()];
    processes.into_iter().map(pss_mib).sum()
}

pub fn run() {
    let mut pair = Pair::without_task(sandbox!().initialised());
    let total = after_1000_messages(&mut pair);
    let total = total.map_or("not on this system".into(), |mib| format!("{mib:.1} MiB"));
    figure(AFTER_MESSAGES, total, "aim ≤ 14 MiB");

    let daemon = pair.daemon_pid().unwrap();
    let Some(before) = pss_mib(daemon) else {
        return;
    };
    for number in 0..50 {
        pair.shim_in(&pair.add_project(&format!("p{number}")), "claude")
            .send("hello");
    }
    // Until the last spare thread has ended.
    std::thread::sleep(Duration::from_secs(12));
    let growth = (pss_mib(daemon).unwrap() - before) / 50.0;
    figure(
        "the daemon's growth for each idle project",
        format!("{growth:.3} MiB"),
        "aim ≤ 0.2 MiB",
    );
    let before = cpu_time(daemon);
    std::thread::sleep(Duration::from_secs(60));
    figure(
        "the idle daemon's CPU time in a minute",
        ms(cpu_time(daemon) - before),
        "aim 0",
    );
}
