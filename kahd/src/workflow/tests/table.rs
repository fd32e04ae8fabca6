//! Every stage, with every actor and every action.

use std::collections::HashSet;
use std::mem::discriminant;

use kah_proto::State::*;
use kah_proto::{Action, Code, Party, Role, State, codec};

use super::fixtures::*;
use crate::workflow::table::Owner;
use crate::workflow::task::role_in;
use crate::workflow::{Task, TreeFacts};

/// A position that a task can be in.
pub struct Row {
    /// The steps that lead there.
    pub path: String,
    pub state: State,
    /// Each action that is possible there, with where it leads. Those that are possible in every active stage, or
    /// every read-only one, are left out.
    pub allowed: Vec<(&'static str, State)>,
}

type Allowed<'a> = &'a [(&'static str, State)];

pub fn rows() -> Vec<Row> {
    let row = |path: &str, state, allowed: &[Allowed]| Row {
        path: path.into(),
        state,
        allowed: allowed.concat(),
    };
    let revise: Allowed = &[("send-back", DesignDraft), ("edit", AwaitingReview)];
    let review: Allowed = &[("review-ok", AwaitingApproval), ("skip", AwaitingApproval)];
    let approve: Allowed = &[
        ("approve", Approved),
        ("approve-accepting", Approved),
        ("approve-checking", Approved),
        ("approve-noting", Approved),
    ];
    let build: Allowed = &[("design-change", DesignDraft), ("skip", AwaitingValidation)];
    let decide: Allowed = &[("override", Completed), ("rework", Implementing)];
    let validate: Allowed = &[
        ("pass", AwaitingCompletionApproval),
        ("verify", AwaitingValidation),
    ];

    let rejected_twice = "begin design review-no design review-no";
    let failed_once = format!("{TO_VALIDATION} fail report");
    let failed_twice = format!("{failed_once} fail");
    vec![
        row("", Discovery, &[&[("begin", DesignDraft)]]),
        row(
            "ask",
            Discovery,
            &[&[("begin", DesignDraft), ("answer", Discovery)]],
        ),
        row("ask begin", DesignDraft, &[&[("answer", DesignDraft)]]),
        row("begin", DesignDraft, &[&[("design", AwaitingReview)]]),
        row(
            "begin design review-no",
            DesignDraft,
            &[&[("design", AwaitingReview), ("edit", AwaitingReview)]],
        ),
        row(
            "begin design",
            AwaitingReview,
            &[revise, review, &[("review-no", DesignDraft)]],
        ),
        row(
            "begin design review-no design",
            AwaitingReview,
            &[revise, review, &[("review-no", AwaitingUserDecision)]],
        ),
        row(
            &format!("{rejected_twice} send-back design"),
            AwaitingReview,
            &[revise, review, &[("review-no", DesignDraft)]],
        ),
        row(rejected_twice, AwaitingUserDecision, &[revise, approve]),
        row(TO_APPROVAL, AwaitingApproval, &[revise, approve]),
        row(
            &format!("{TO_APPROVAL} approve"),
            Approved,
            &[revise, build, &[("start", Implementing)]],
        ),
        row(
            &format!("{TO_APPROVAL} approve-checking"),
            Approved,
            &[
                revise,
                &[("checked", Approved), ("skip", AwaitingValidation)],
            ],
        ),
        row(
            TO_WORK,
            Implementing,
            &[
                revise,
                build,
                &[("report", AwaitingValidation), ("verify", Implementing)],
            ],
        ),
        row(
            TO_VALIDATION,
            AwaitingValidation,
            &[revise, decide, validate, &[("fail", Implementing)]],
        ),
        row(
            &failed_once,
            AwaitingValidation,
            &[revise, decide, validate, &[("fail", AwaitingUserDecision)]],
        ),
        row(
            &format!("{failed_twice} rework report"),
            AwaitingValidation,
            &[revise, decide, validate, &[("fail", Implementing)]],
        ),
        row(
            &failed_twice,
            AwaitingUserDecision,
            &[revise, decide, &[("verify", AwaitingUserDecision)]],
        ),
        row(
            &format!("{TO_VALIDATION} pass"),
            AwaitingCompletionApproval,
            &[
                revise,
                decide,
                &[
                    ("complete", Completed),
                    ("verify", AwaitingCompletionApproval),
                    ("accept", AwaitingValidation),
                    ("set-aside", AwaitingValidation),
                    ("note", AwaitingValidation),
                ],
            ],
        ),
        row(&format!("{TO_VALIDATION} pass complete"), Completed, &[]),
        row("cancel", Cancelled, &[]),
    ]
}

impl Row {
    /// Where the action leads here, if it is possible at all.
    fn destination(&self, name: &str, task: &Task) -> Option<State> {
        // A pause ends the run before the work.
        let was_checking = self.path.ends_with("approve-checking");
        match name {
            "checked" if task.paused => return None,
            "start" if was_checking && task.paused => return Some(Implementing),
            _ => {}
        }
        let listed = self.allowed.iter().find(|(allowed, _)| *allowed == name);
        let here = self.state;
        match (name, listed) {
            (_, Some((_, to))) => Some(*to),
            _ if !here.is_active() => None,
            ("cancel", _) => Some(Cancelled),
            ("edit-brief", _) => Some(DesignDraft),
            ("ask", _)
                if role_in(here).is_some()
                    && !was_checking
                    && !self.path.starts_with("ask")
                    && !task.paused =>
            {
                Some(here)
            }
            ("set-aside" | "reviewer=eve" | "note", _) => Some(here),
            ("accept" | "restore", _) if here != Implementing => Some(here),
            ("pause", _) if !task.paused => Some(here),
            ("resume", _) if task.paused => Some(here),
            _ => None,
        }
    }

    fn expected(&self, task: &Task, actor: Party, name: &str, owner: Owner) -> Result<State, Code> {
        let owner = match (owner, role_in(self.state)) {
            (Owner::Worker, Some(role)) => Owner::Role(role),
            _ => owner,
        };
        match owner {
            Owner::User if actor != Party::User => return Err(Code::UserOnly),
            Owner::Role(role) if actor != CAST.agent(role).into() => return Err(Code::WrongRole),
            _ => {}
        }
        match self.destination(name, task) {
            Some(to) if actor == Party::User || !task.paused => Ok(to),
            _ => Err(Code::WrongState),
        }
    }

    fn check(&self, task: &Task) {
        let agents = Role::ALL.iter().map(|&role| CAST.agent(role));
        let actors = agents.chain([OUTSIDER]).map(Party::Agent);
        for actor in actors.chain([Party::User]) {
            for (name, owner) in ACTIONS {
                let action = action(name, task);
                let taken = step(
                    task,
                    actor,
                    &action,
                    &good_facts(task),
                    &TreeFacts::default(),
                );
                if let Err(refusal) = &taken {
                    let says_where = refusal.message.contains(self.state.name());
                    assert!(says_where && refusal.message.contains("turn"), "{refusal}");
                }
                assert_eq!(
                    taken.map(|next| next.task.state()).map_err(|no| no.code),
                    self.expected(task, actor, name, owner),
                    "after [{}], paused {}: {actor} does {name}",
                    self.path,
                    task.paused,
                );
            }
        }
    }
}

#[test]
fn every_stage_actor_and_action() {
    for row in rows() {
        let task = after(new_task(), &row.path);
        assert_eq!(task.state(), row.state, "{}", row.path);
        row.check(&task);
        if row.state.is_active() {
            row.check(&after(task, "pause"));
        }
    }
}

#[test]
fn the_table_leaves_out_no_stage_and_no_action() {
    let tasks: Vec<_> = rows().iter().map(|r| after(new_task(), &r.path)).collect();
    let states: HashSet<_> = tasks.iter().map(|task| task.state().name()).collect();
    assert_eq!(states.len(), State::ALL.len());
    // Two stages share the state `awaiting_user_decision`.
    let stages: HashSet<_> = tasks.iter().map(|task| discriminant(&task.stage)).collect();
    assert_eq!(stages.len(), State::ALL.len() + 1);

    let tags = ACTIONS.map(|(name, _)| discriminant(&action(name, &tasks[0])));
    // On the wire, an action begins with the number of its variant.
    let is_variant = |&number: &u8| match codec::decode::<Action>(&[number]) {
        Ok(_) => true,
        Err(error) => !error.to_string().contains("UnexpectedVariant"),
    };
    assert_eq!(
        HashSet::from(tags).len(),
        (0..200).filter(is_variant).count()
    );
}
