//! The eleven states as the six stages that people think in.

use std::cmp::Ordering;

use kah_proto::{EventView, Party, Role, StageName, StageOutcome, State, TaskView};
use serde::Serialize;

use super::authors::last_to_act_as;

/// In the order of [`StageName`]. A stage without a role is the user's.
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
    /// It has passed.
    Done,
    Current,
    Ahead,
    #[serde(untagged)]
    NotPassed(StageOutcome),
}

#[derive(Serialize)]
pub struct Stage {
    pub name: &'static str,
    pub role: Option<Role>,
    /// Who did it, or who will. `None` for a stage that has ended, unless an event says who did it.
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
            Ordering::Less => match outcome_of(StageName::ALL[index], task) {
                Some(outcome) => Progress::NotPassed(outcome),
                None => Progress::Done,
            },
            Ordering::Equal => Progress::Current,
            Ordering::Greater => Progress::Ahead,
        };
        let by = match role {
            None => Some(Party::User),
            // Only the user can skip a stage. An agent may have acted in an earlier round.
            Some(_) if progress == Progress::NotPassed(StageOutcome::Skipped) => Some(Party::User),
            Some(role) if index < current => last_to_act_as(role, events),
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

/// `None` if the stage has passed, or has not ended.
pub fn outcome_of(stage: StageName, task: &TaskView) -> Option<StageOutcome> {
    let found = task.not_passed.iter().find(|found| found.stage == stage)?;
    Some(found.outcome)
}

/// "review skipped, validation failed". `None` if every stage so far has passed.
pub fn not_passed_in_words(task: &TaskView) -> Option<String> {
    let phrases: Vec<_> = task.not_passed.iter().map(ToString::to_string).collect();
    (!phrases.is_empty()).then(|| phrases.join(", "))
}
