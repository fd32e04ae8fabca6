//! What `kahd` and `kahctl` say to each other, and where they meet.
//!
//! Frames use bincode's own derives and JSON uses serde's, so a serde attribute cannot corrupt the wire.
//! Any change to a type that crosses the socket needs a new [`handshake::PROTOCOL`].

#[macro_use]
mod named;

pub mod client_files;
pub mod codec;
pub mod files;
pub mod handshake;
pub mod home;
pub mod limits;
pub mod process;
pub mod text;

mod agent;
mod client;
mod diff;
mod event;
mod evidence;
mod hook;
mod message;
mod policy;
mod refusal;
mod request;
mod roles;
mod session;
mod situation;
mod stages;
mod step;
mod task;
mod wake;

pub use agent::*;
pub use client::*;
pub use diff::*;
pub use event::*;
pub use evidence::*;
pub use hook::*;
pub use message::*;
pub use policy::*;
pub use refusal::*;
pub use request::*;
pub use roles::*;
pub use session::*;
pub use situation::*;
pub use stages::*;
pub use step::*;
pub use task::*;
pub use wake::*;

/// The folder that marks a project and holds its state.
pub const BRIDGE_DIR: &str = ".bridge";

/// The SHA-256 of `bytes` in lower-case hex.
pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}
