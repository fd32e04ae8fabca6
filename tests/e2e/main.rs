//! End-to-end tests on the real binaries. They need only Git.

mod attachments;
mod before;
mod briefing;
mod cancel;
mod changed_files;
mod chaos;
mod checks;
mod cli;
mod clients;
mod code_map;
mod daemon;
mod delivery;
mod design_copies;
mod doctor;
mod drafts;
mod dying_daemons;
mod formats;
mod gates;
mod gemini;
mod ignored;
mod messages;
mod notes;
mod nothing_lost;
mod opencode;
mod oracle;
mod page;
mod projects;
mod prompts;
mod read_only;
mod restore;
mod review;
mod roles;
mod runs_that_write;
mod seals;
mod setup;
mod situation;
mod snapshots;
mod stages;
mod statusline;
mod stopping;
mod takeover;
mod unruly;
mod verdicts;
mod waking;
mod ways_on;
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

    /// A client with hooks, which takes its agent's place and begins a turn as `role`.
    pub fn at_work(pair: &Pair, agent: &str, role: &str) -> FakeClient {
        let mut client = FakeClient::start(pair, agent);
        client.read_all();
        assert!(
            client
                .woken_as(role)
                .contains(&format!("You are the {role}"))
        );
        client
    }

    /// A task whose one criterion has `check`.
    pub fn checked_task_in(state: &str, check: &str) -> Pair {
        let mut pair = Pair::new(project());
        pair.design["acceptance_criteria"][0]["check"] = check.into();
        pair.advance_to(state)
    }

    /// The kinds of the task's flags.
    pub fn flags(pair: &Pair) -> Vec<String> {
        let flags = pair.json(&["task", "review"])["flags"].take();
        flags
            .as_array()
            .unwrap()
            .iter()
            .map(|flag| flag["kind"].as_str().unwrap().into())
            .collect()
    }

    /// Whether a JSON string holds `part`.
    #[track_caller]
    pub fn says(text: &Value, part: &str) -> bool {
        text.as_str().unwrap().contains(part)
    }
}
