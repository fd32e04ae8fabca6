use kah_proto::{Action, State};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::fixtures::*;
use crate::workflow::{Facts, Role, admit, decide};

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Half of the moves are anything by anyone; the others are admitted ones, so that runs reach the late states.
    #[test]
    fn nothing_reaches_implementing_without_the_users_approval_of_this_design(
        moves in prop::collection::vec((any::<bool>(), 0..1000usize, 0..3usize), 0..120),
    ) {
        let mut task = new_task();
        let mut approved_hash = None;
        for (admitted, pick, role) in moves {
            let mut choices: Vec<_> = ACTIONS.iter().filter(|name| **name != "cancel").map(|name| action(name, &task)).collect();
            choices.retain(|(role, action)| !admitted || admit(&task, *role, action).is_ok());
            let Some((owner, action)) = choices.get(pick % choices.len().max(1)).cloned() else { break };
            let role = if admitted { owner } else { ROLES[role] };
            let is_approval = role == Role::User && matches!(action, Action::Approve { .. });
            let Ok(next) = decide(&task, role, action, &Facts { validator_has_read: usize::MAX, ..Facts::default() }) else { continue };
            task = next.task;
            let hash = task.design.as_ref().map(|design| design.hash.clone());
            if is_approval {
                approved_hash = hash.clone();
            } else if matches!(task.state, State::DesignDraft | State::AwaitingReview) {
                approved_hash = None;
            }
            if matches!(task.state, State::Implementing | State::Completed) {
                prop_assert!(hash.is_some());
                prop_assert_eq!(&approved_hash, &hash);
            }
        }
    }
}
