//! Support for the end-to-end suites and the benchmark. Everything runs from an emptied environment in a scratch home.

mod client;
mod cost;
mod flow;
mod fuzz;
mod page;
mod parent;
mod sandbox;
mod shim;
mod transcript;

use std::time::{Duration, Instant};

pub use client::FakeClient;
pub use cost::{Cost, cost_of_a_clean_task};
pub use flow::{Pair, design, passing};
pub use fuzz::{Dice, fuzz};
pub use page::Page;
pub use parent::Parent;
pub use sandbox::{Ran, Sandbox};
pub use shim::Shim;

/// The arguments that create a task, for tests to which its title and goal do not matter.
pub const CREATE_TASK: [&str; 8] = task_create("t", "g");

pub const fn task_create<'a>(title: &'a str, goal: &'a str) -> [&'a str; 8] {
    [
        "task",
        "create",
        "--type",
        "greenfield",
        "--title",
        title,
        "--goal",
        goal,
    ]
}

/// How long a test waits for an event before it fails. It is never a measure of speed.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// A sandbox around the binaries that Cargo built for the calling target.
#[macro_export]
macro_rules! sandbox {
    () => {
        $crate::Sandbox::new(env!("CARGO_BIN_EXE_kahctl"), "home", "project")
    };
}

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn signal(pid: u32, signal: i32) {
    assert!(pid > 1);
    // SAFETY: `kill` has no memory effects, and callers pass a process that the test started.
    unsafe { libc::kill(pid as i32, signal) };
}

/// False for a zombie too.
pub fn is_running(pid: u32) -> bool {
    if cfg!(target_os = "linux") {
        return std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| !stat.contains(") Z"));
    }
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", &pid.to_string()])
        .output()
        .unwrap();
    state.status.success() && !state.stdout.starts_with(b"Z")
}
