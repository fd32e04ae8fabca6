//! Claude Code's status line: its input, what it says, and the setting that installs it.

mod input;
pub mod layout;
pub mod parts;
pub mod setting;

pub use input::Input;
