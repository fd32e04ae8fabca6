//! The lock, the listener and the connections.

mod connection;
mod frames;
mod listener;
mod logging;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod project_thread;
mod startup;
mod threads;

pub use startup::run;
