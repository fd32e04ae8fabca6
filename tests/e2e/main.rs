//! End-to-end tests on the real binaries. They need only Git.

mod attachments;
mod cli;
mod daemon;
mod delivery;
mod doctor;
mod messages;
mod projects;
mod read_only;
mod setup;
mod waking;
mod workflow;

mod prelude {
    pub use kah_testkit::*;
    pub use serde_json::Value::Null;
    pub use serde_json::{Value, json};

    pub fn project() -> Sandbox {
        sandbox!().initialised()
    }

    pub fn chat() -> Pair {
        Pair::without_task(project())
    }

    pub fn task_in(state: &str) -> Pair {
        Pair::new(project()).advance_to(state)
    }

    /// Whether a JSON string holds `part`.
    #[track_caller]
    pub fn says(text: &Value, part: &str) -> bool {
        text.as_str().unwrap().contains(part)
    }
}
