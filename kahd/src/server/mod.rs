//! The lock, the listener and the connections.

mod connection;
mod daemon;
mod frames;
mod listener;
mod logging;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod owner;
mod startup;

pub use daemon::Daemon;
pub use frames::Share;
pub use startup::run;
