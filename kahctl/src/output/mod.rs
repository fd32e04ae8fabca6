//! All that reaches the terminal goes through here, where text from agents and
//! files loses its control sequences.

mod ask;
mod format;
mod pager;
mod progress;
mod refusal;
mod safe;
mod stream;
mod text;
mod time;

use anstyle::{AnsiColor, Style};

pub use ask::{ask, confirm, is_interactive};
pub use format::Format;
pub use pager::page;
pub use progress::with_progress;
pub use safe::{clean, json_text};
pub use stream::{finish_write, is_terminal};
pub use text::Text;
pub use time::local_time;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Prints a line of plain text.
macro_rules! say {
    ($($argument:tt)*) => {
        $crate::output::Text::default().line(format!($($argument)*)).print()
    };
}
