//! A spinner for work that takes long.

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use indicatif::ProgressBar;

/// Quicker work shows no spinner, which would only flicker.
const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Runs `work`, and shows a spinner on a terminal if that takes long.
pub fn with_progress<T>(label: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|scope| {
        // Nothing is sent: the channel closes when the work ends, also by a panic.
        let (_working, work_ended) = mpsc::channel();
        scope.spawn(move || spin_until(work_ended, label));
        work()
    })
}

fn spin_until(work_ended: Receiver<()>, label: &str) {
    if work_ended.recv_timeout(DELAY) != Err(RecvTimeoutError::Timeout) {
        return;
    }
    let spinner = ProgressBar::new_spinner().with_message(label.to_owned());
    spinner.enable_steady_tick(TICK);
    let _ = work_ended.recv();
    spinner.finish_and_clear();
}
