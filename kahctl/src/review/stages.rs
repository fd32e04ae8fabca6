//! The eleven states as the six stages that people think in.

use std::cmp::Ordering;

use kah_proto::{Party, State, TaskView};
use serde::Serialize;

const STAGES: [(&str, Party); 6] = [
    ("Design", Party::Claude),
    ("Review", Party::Codex),
    ("Approve", Party::User),
    ("Implement", Party::Codex),
    ("Validate", Party::Claude),
    ("Complete", Party::User),
];

/// Where a stage is, compared with the task's present state.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Done,
    Current,
    Ahead,
}

#[derive(Serialize)]
pub struct Stage {
    pub name: &'static str,
    pub by: Party,
    pub progress: Progress,
}

/// The stages of `task`. A cancelled or unverified task has none.
pub fn of(task: &TaskView) -> Vec<Stage> {
    if task.unverified {
        return Vec::new();
    }
    // An index into `STAGES`.
    let current = match task.state {
        State::Discovery | State::DesignDraft => 0,
        State::AwaitingReview => 1,
        State::AwaitingApproval => 2,
        State::AwaitingUserDecision if !task.approved => 2,
        State::Approved | State::Implementing => 3,
        State::AwaitingValidation => 4,
        State::AwaitingCompletionApproval | State::AwaitingUserDecision => 5,
        State::Completed => 6,
        State::Cancelled => return Vec::new(),
    };
    let mut stages = Vec::new();
    for (index, (name, by)) in STAGES.into_iter().enumerate() {
        let progress = match index.cmp(&current) {
            Ordering::Less => Progress::Done,
            Ordering::Equal => Progress::Current,
            Ordering::Greater => Progress::Ahead,
        };
        stages.push(Stage { name, by, progress });
    }
    stages
}
