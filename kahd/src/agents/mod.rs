//! Who is connected, and each way to wake them.

mod claude;
mod codex;
pub mod desktop;
pub mod keys;
mod program;
mod registry;
mod screen;
mod sessions;
pub mod tmux;
pub mod waker;

pub use registry::{Member, Registry};
pub use sessions::{Session, Sessions};
