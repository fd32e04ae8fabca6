//! What holds after any steps, for any cast.

use kah_proto::{Action, Agent, Cast, Party, Policy, Role, State};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::fixtures::*;
use crate::workflow::table::{Owner, admit, owner};
use crate::workflow::{Task, TreeFacts, handover};

const AGENTS: [Agent; 4] = [
    CAST.designer,
    CAST.reviewer,
    CAST.implementer,
    CAST.validator,
];

#[derive(Clone, Debug)]
enum Move {
    /// One of the steps that are possible, so that runs reach the late stages.
    Possible(Index),
    /// Any step by anyone.
    Any(Index, Party),
    Assign(Party, Role, Agent),
}

fn any_agent() -> impl Strategy<Value = Agent> {
    prop::sample::select(&AGENTS)
}

fn any_move() -> impl Strategy<Value = Move> {
    let party = || prop_oneof![Just(Party::User), any_agent().prop_map(Party::Agent)];
    let assignment = (party(), prop::sample::select(Role::ALL), any_agent());
    prop_oneof![
        3 => any::<Index>().prop_map(Move::Possible),
        2 => (any::<Index>(), party()).prop_map(|(pick, actor)| Move::Any(pick, actor)),
        1 => assignment.prop_map(|(actor, role, agent)| Move::Assign(actor, role, agent)),
    ]
}

/// `None` once the task is finished.
fn actor_and_action(task: &Task, chosen: Move) -> Option<(Party, Action)> {
    let names = ACTIONS.iter().filter(|(name, _)| *name != "cancel");
    let mut actions: Vec<_> = names.map(|(name, _)| action(name, task)).collect();
    match chosen {
        _ if !task.state().is_active() => None,
        Move::Assign(actor, role, agent) => Some((actor, Action::Assign { role, agent })),
        Move::Any(pick, actor) => Some((actor, pick.get(&actions).clone())),
        Move::Possible(pick) => {
            actions.retain(|action| admit(task, usual_actor(task, action), action).is_ok());
            // The user always has ways back, which would otherwise keep most runs in the first stages.
            let by_agents = actions.iter().filter(|a| owner(a) != Owner::User).cloned();
            let by_agents: Vec<_> = by_agents.collect();
            for _ in 0..8 {
                actions.extend_from_slice(&by_agents);
            }
            let action = pick.get(&actions).clone();
            Some((usual_actor(task, &action), action))
        }
    }
}

/// Plays the moves, checks each step that is taken, and returns the states that the task went through.
fn play(cast: Cast, moves: Vec<Move>) -> Vec<State> {
    let mut task = task_with(Policy {
        roles: cast,
        ..Policy::default()
    });
    let mut approved_hash = None;
    let mut states = Vec::new();
    for chosen in moves {
        let Some((actor, action)) = actor_and_action(&task, chosen) else {
            break;
        };
        let tree = TreeFacts::default();
        let Ok(next) = step(&task, actor, &action, &good_facts(&task), &tree) else {
            continue;
        };
        let before = std::mem::replace(&mut task, next.task);
        states.push(task.state());

        if actor != Party::User {
            assert_eq!(task.cast, before.cast, "only the user changes the cast");
            let is_its_turn = before.worker().map(|(agent, _)| agent) == actor.agent();
            assert!(is_its_turn || matches!(action, Action::Verify { .. }));
        }
        if matches!(action, Action::Assign { .. }) {
            assert_eq!(task.stage, before.stage, "the approval and the work stay");
        }
        assert_eq!(handover(&task).map(|it| it.to), task.agent_on_turn());

        let hash = task.design_hash().map(String::from);
        if actor == Party::User && matches!(action, Action::Approve { .. }) {
            approved_hash = hash.clone();
        } else if matches!(task.state(), State::DesignDraft | State::AwaitingReview) {
            approved_hash = None;
        }
        let needs_approval = matches!(task.state(), State::Implementing | State::Completed);
        if needs_approval || task.stage.work().is_some() {
            assert!(hash.is_some());
            assert_eq!(approved_hash, hash);
        }
    }
    states
}

#[test]
fn for_every_cast_nothing_is_implemented_without_the_users_approval_of_this_design() {
    let config = ProptestConfig {
        cases: 3,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let reached = std::cell::RefCell::new(Vec::new());
    // Four agents in four roles give every way in which roles can be shared.
    for number in 0..AGENTS.len().pow(4) {
        let mut cast = CAST;
        for (place, &role) in Role::ALL.iter().enumerate() {
            cast.set(role, AGENTS[number >> (2 * place) & 3]);
        }
        let config = ProptestConfig {
            rng_seed: RngSeed::Fixed(number as u64),
            ..config.clone()
        };
        proptest!(config, |(moves in prop::collection::vec(any_move(), 0..60))| {
            reached.borrow_mut().extend(play(cast, moves));
        });
    }
    for state in State::ALL
        .iter()
        .filter(|&&state| state != State::Cancelled)
    {
        assert!(reached.borrow().contains(state), "no run reached {state}");
    }
}
