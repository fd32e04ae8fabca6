//! The lock, the listener and the connections.

mod connection;
mod frames;
mod listener;
mod logging;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod owner;
mod owners;
mod startup;

pub use startup::run;
