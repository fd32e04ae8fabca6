//! The eleven states as the six stages that people think in.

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

/// A cancelled or unverified task has none.
pub fn of(task: &TaskView) -> Vec<Stage> {
    let current = match task.state {
        _ if task.unverified => return Vec::new(),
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
    let progress = |index| {
        if index < current {
            Progress::Done
        } else if index == current {
            Progress::Current
        } else {
            Progress::Ahead
        }
    };
    STAGES
        .iter()
        .enumerate()
        .map(|(index, &(name, by))| Stage {
            name,
            by,
            progress: progress(index),
        })
        .collect()
}
