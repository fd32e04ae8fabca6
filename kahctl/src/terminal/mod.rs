//! Long texts on a terminal: Markdown, diffs and the pager.

pub mod checks;
pub mod diff;
pub mod markdown;
pub mod task;

use std::io::{IsTerminal, Write};
use std::process::Stdio;

use crate::output::Text;

/// Longer lines are hard to read.
const WIDEST: usize = 100;

pub fn is_terminal() -> bool {
    std::io::stdout().is_terminal()
}

pub fn width() -> usize {
    terminal_size::terminal_size()
        .map_or(WIDEST, |(width, _)| usize::from(width.0).clamp(20, WIDEST))
}

/// Through `PAGER`, else `less`, if the output is a terminal and the text does not fit it.
pub fn page(text: &Text) {
    let fits = terminal_size::terminal_size().is_none_or(|(_, height)| {
        text.with_styles()
            .lines()
            .nth(usize::from(height.0).saturating_sub(3))
            .is_none()
    });
    let pager = || {
        std::env::var("PAGER")
            .ok()
            .or_else(|| which::which("less").is_ok().then(|| "less".into()))
    };
    let Some(pager) = (is_terminal() && !fits)
        .then(pager)
        .flatten()
        .filter(|pager| !pager.trim().is_empty())
    else {
        return text.print();
    };
    let mut command = crate::shell::command(&pager);
    // R lets the colours through, and X leaves the text on screen for a question that follows.
    command
        .env(
            "LESS",
            std::env::var("LESS").unwrap_or_else(|_| "-FX".into()) + " -R",
        )
        .stdin(Stdio::piped());
    // Ctrl-C is the pager's while it runs.
    let _paging = crate::interrupt::defer();
    let shown = command.spawn().and_then(|mut pager| {
        let _ = pager
            .stdin
            .take()
            .map(|mut input| input.write_all(text.for_stdout().as_bytes()));
        pager.wait()
    });
    // The shell's codes for a program that it could not run.
    if !shown.is_ok_and(|status| !matches!(status.code(), Some(126 | 127 | 9009))) {
        text.print();
    }
}
