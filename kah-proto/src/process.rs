//! Who a process is, and whom it descends from.

#[cfg_attr(target_os = "linux", path = "process/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "process/portable.rs")]
mod os;
#[cfg(windows)]
mod windows;

use std::time::Duration;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

pub use os::{
    all, command_line, current_folder, executable, listening_on, owns_terminal_of, variable,
};

#[cfg(windows)]
pub use windows::{require_same_user, user_of};

const DEEPEST_ANCESTRY: usize = 256;
const BETWEEN_LOOKS_AT_A_PROCESS: Duration = Duration::from_secs(1);

/// With its start time, a process id is never taken for a later process's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub started: u64,
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        lineage(pid).next()
    }

    pub fn is_alive(self) -> bool {
        Self::find(self.pid) == Some(self)
    }

    /// Blocks until the process has ended. It need not be a child.
    pub fn wait_for_exit(self) {
        #[cfg(target_os = "linux")]
        os::wait_for_exit(self);
        while self.is_alive() {
            std::thread::sleep(BETWEEN_LOOKS_AT_A_PROCESS);
        }
    }
}

/// The process, then its parent, and so on. Each is looked up only when it is asked for.
pub fn lineage(pid: u32) -> impl Iterator<Item = Process> {
    let mut next = pid;
    let mut child_started = u64::MAX;
    let step = move || {
        let (process, parent) = os::with_parent(next)?;
        // Windows goes on naming a dead parent, whose id a younger process may have by now.
        if process.started > child_started {
            return None;
        }
        next = parent;
        child_started = process.started;
        Some(process)
    };
    std::iter::from_fn(step).take(DEEPEST_ANCESTRY)
}

pub fn children(parent: u32) -> Vec<u32> {
    os::all()
        .into_iter()
        .filter(|&pid| os::with_parent(pid).is_some_and(|(_, found)| found == parent))
        .collect()
}
