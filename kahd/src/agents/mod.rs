//! Who is connected.

mod sessions;

pub use sessions::Sessions;
