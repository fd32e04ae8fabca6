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

pub fn run() {
    let mut pair = Pair::without_task(sandbox!().initialised());
    for number in 0..1000 {
        pair.claude.send(&format!("{number:0200}"));
        assert_eq!(pair.codex.read_all().len(), 1);
    }
    let processes = [
        pair.daemon_pid().unwrap(),
        pair.claude.pid(),
        pair.codex.pid(),
    ];
    let total = processes.into_iter().map(pss_mib).sum::<Option<f64>>();
    let total = total.map_or("not on this system".into(), |mib| format!("{mib:.1} MiB"));
    figure(
        "daemon and two shims after 1,000 messages, PSS",
        total,
        "aim ≤ 14 MiB",
    );

    let Some(before) = pss_mib(processes[0]) else {
        return;
    };
    for number in 0..50 {
        pair.shim_in(&pair.add_project(&format!("p{number}")), "claude")
            .send("hello");
    }
    // Until the last spare thread has ended.
    std::thread::sleep(Duration::from_secs(12));
    let growth = (pss_mib(processes[0]).unwrap() - before) / 50.0;
    figure(
        "the daemon's growth for each idle project",
        format!("{growth:.3} MiB"),
        "aim ≤ 0.2 MiB",
    );
    let before = cpu_time(processes[0]);
    std::thread::sleep(Duration::from_secs(60));
    figure(
        "the idle daemon's CPU time in a minute",
        ms(cpu_time(processes[0]) - before),
        "aim 0",
    );
}
