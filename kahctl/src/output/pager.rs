//! Showing a long text one screen at a time.

use std::io::Write;
use std::process::Stdio;

use super::{Text, is_terminal};

/// Rows that stay free for a question or the shell's prompt.
const SPARE_ROWS: usize = 3;
/// The exit codes with which `sh` and `cmd` say that they could not run a program.
const COULD_NOT_RUN: [i32; 3] = [126, 127, 9009];

/// Prints `text`, through the pager if the output is a terminal that is too small for it.
pub fn page(text: &Text) {
    if is_terminal()
        && !fits_on_screen(text)
        && let Some(pager) = find_pager()
        && run_pager(&pager, text)
    {
        return;
    }
    text.print();
}

fn fits_on_screen(text: &Text) -> bool {
    let Some((_, height)) = terminal_size::terminal_size() else {
        return true;
    };
    let rows = usize::from(height.0).saturating_sub(SPARE_ROWS);
    text.with_styles().lines().nth(rows).is_none()
}

/// `PAGER`, else `less`. An empty `PAGER` turns paging off.
fn find_pager() -> Option<String> {
    match std::env::var("PAGER") {
        Ok(pager) if pager.trim().is_empty() => None,
        Ok(pager) => Some(pager),
        Err(_) if which::which("less").is_ok() => Some("less".into()),
        Err(_) => None,
    }
}

/// Returns false if the pager could not be run.
fn run_pager(pager: &str, text: &Text) -> bool {
    // R lets the colours through, and X leaves the text on screen for a question that follows.
    let less_options = std::env::var("LESS").unwrap_or_else(|_| "-FX".into());
    let mut command = crate::shell::command(pager);
    command.env("LESS", less_options + " -R");
    command.stdin(Stdio::piped());

    // While the pager runs, Ctrl-C is meant for it.
    let _paging = crate::interrupt::defer();
    let Ok(mut child) = command.spawn() else {
        return false;
    };
    if let Some(mut input) = child.stdin.take() {
        // This fails if the user quits before the end, which is no fault.
        let _ = input.write_all(text.for_stdout().as_bytes());
    }
    let Ok(status) = child.wait() else {
        return false;
    };
    status
        .code()
        .is_none_or(|code| !COULD_NOT_RUN.contains(&code))
}
