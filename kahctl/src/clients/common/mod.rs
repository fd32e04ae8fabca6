//! Parts that several clients share.

pub mod doctor;
pub mod history;
pub mod hook;
pub mod outage;
pub mod screen;
pub mod servers;
pub mod talk;
pub mod windows;
