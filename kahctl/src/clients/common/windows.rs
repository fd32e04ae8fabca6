//! Finding a client's windows among the running processes.

use std::path::Path;

use kah_proto::process::{self, Process};

/// The processes of `program` that are in the foreground of a terminal. One that has an argument in `without_window`
/// is doing something else.
pub fn open_windows(program: &str, without_window: &[&str]) -> Vec<Process> {
    let mut windows = Vec::new();
    for pid in process::all() {
        let words = process::command_line(pid);
        let Some((first, arguments)) = words.split_first() else {
            continue;
        };
        let is_program = Path::new(first)
            .file_stem()
            .is_some_and(|name| name == program);
        let is_other_job = arguments
            .iter()
            .any(|word| without_window.contains(&word.as_str()));
        if is_program && !is_other_job && process::owns_terminal_of(pid, pid) {
            windows.extend(Process::find(pid));
        }
    }
    windows
}
