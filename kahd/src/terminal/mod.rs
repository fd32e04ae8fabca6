//! The user's screen: typing into an agent's tmux pane, and showing notifications.

pub mod desktop;
mod input_box;
pub mod keys;
mod program;
mod screen;
mod tmux;

pub use input_box::presence_in_file;
