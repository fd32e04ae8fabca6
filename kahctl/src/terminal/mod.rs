//! How tasks, checks, diffs and Markdown are laid out on a terminal.

pub mod checks;
pub mod diff;
pub mod markdown;
pub mod situation;
pub mod task;
mod wrap;

const MIN_WIDTH: usize = 20;
/// Longer lines are hard to read.
const MAX_WIDTH: usize = 100;

/// How many columns a line may take.
fn width() -> usize {
    match terminal_size::terminal_size() {
        Some((width, _)) => usize::from(width.0).clamp(MIN_WIDTH, MAX_WIDTH),
        None => MAX_WIDTH,
    }
}
