//! The eleven states as the six stages that people think in.

use std::cmp::Ordering;

use kah_proto::{EventView, Party, Role, State, TaskView};
use serde::Serialize;

use super::authors::last_to_act_as;

/// A stage without a role is the user's.
const STAGES: [(&str, Option<Role>); 6] = [
    ("Design", Some(Role::Designer)),
    ("Review", Some(Role::Reviewer)),
    ("Approve", None),
    ("Implement", Some(Role::Implementer)),
    ("Validate", Some(Role::Validator)),
    ("Complete", None),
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
    pub role: Option<Role>,
    /// Who did it, or who will. `None` for a stage that is done, unless an event says who did it.
    pub by: Option<Party>,
    pub progress: Progress,
}

/// The stages of `task`. A cancelled or unverified task has none.
pub fn of(task: &TaskView, events: &[EventView]) -> Vec<Stage> {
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
    for (index, (name, role)) in STAGES.into_iter().enumerate() {
        let progress = match index.cmp(&current) {
            Ordering::Less => Progress::Done,
            Ordering::Equal => Progress::Current,
            Ordering::Greater => Progress::Ahead,
        };
        let by = match role {
            None => Some(Party::User),
            Some(role) if progress == Progress::Done => last_to_act_as(role, events),
            Some(role) => Some(task.roles.agent(role).into()),
        };
        stages.push(Stage {
            name,
            role,
            by,
            progress,
        });
    }
    stages
}
