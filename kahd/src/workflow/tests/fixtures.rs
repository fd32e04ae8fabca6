//! Tasks for tests, reached by real steps.

use kah_proto::process::Process;
use kah_proto::*;

use crate::workflow::table::{Owner, owner};
use crate::workflow::{Decision, Facts, Task, TreeFacts, create, decide, plan};

/// One agent for each role, so that no role can pass for another.
pub const CAST: Cast = Cast {
    designer: Agent::named("ann"),
    reviewer: Agent::named("bob"),
    implementer: Agent::named("cyd"),
    validator: Agent::named("dee"),
};
/// It holds no role in [`CAST`].
pub const OUTSIDER: Agent = Agent::named("eve");
/// The command that approves, and runs the checks before the work.
pub const APPROVER: Process = Process { pid: 7, started: 1 };

/// Every action, with each variant that leads somewhere else, and who may take it.
pub const ACTIONS: [(&str, Owner); 32] = [
    ("begin", Owner::Role(Role::Designer)),
    ("design", Owner::Role(Role::Designer)),
    ("review-ok", Owner::Role(Role::Reviewer)),
    ("review-no", Owner::Role(Role::Reviewer)),
    ("start", Owner::Role(Role::Implementer)),
    ("design-change", Owner::Role(Role::Implementer)),
    ("report", Owner::Role(Role::Implementer)),
    ("pass", Owner::Role(Role::Validator)),
    ("fail", Owner::Role(Role::Validator)),
    ("ask", Owner::Worker),
    ("verify", Owner::Anyone),
    ("answer", Owner::User),
    ("note", Owner::User),
    ("edit-brief", Owner::User),
    ("approve-noting", Owner::User),
    ("approve", Owner::User),
    ("approve-accepting", Owner::User),
    ("approve-checking", Owner::User),
    ("checked", Owner::User),
    ("send-back", Owner::User),
    ("rework", Owner::User),
    ("complete", Owner::User),
    ("override", Owner::User),
    ("edit", Owner::User),
    ("skip", Owner::User),
    ("accept", Owner::User),
    ("set-aside", Owner::User),
    ("restore", Owner::User),
    ("pause", Owner::User),
    ("resume", Owner::User),
    ("cancel", Owner::User),
    ("reviewer=eve", Owner::User),
];

pub fn new_task() -> Task {
    task_with(Policy {
        roles: CAST,
        ..Policy::default()
    })
}

pub fn task_with(policy: Policy) -> Task {
    let new = NewTask {
        kind: TaskType::Greenfield,
        title: "t".into(),
        brief: "b".into(),
        roles: CastChoices::default(),
        slot: None,
    };
    let facts = Facts {
        policy,
        ..Facts::default()
    };
    let id = "task_000000000000".into();
    create(id, "default".into(), new, &facts).unwrap().task
}

/// A whole design with one check. Two with different markers have different hashes.
pub fn draft(marker: usize) -> Draft {
    let text = || Some(format!("text {marker}"));
    Draft {
        requirements: text(),
        architecture: text(),
        implementation_plan: text(),
        test_plan: text(),
        risks: text(),
        acceptance_criteria: Some(vec![Criterion {
            id: "A".into(),
            text: "a".into(),
            check: Some("test -e a".into()),
            guard: false,
        }]),
        ..Draft::default()
    }
}

/// A run of that design's check.
pub fn run(outcome: CheckOutcome) -> Run {
    let check = CheckRun {
        id: "A".into(),
        command: "test -e a".into(),
        outcome,
        exit_code: Some(i32::from(outcome != CheckOutcome::Passed)),
        duration_ms: 1,
        output: String::new(),
    };
    Run {
        checks: vec![check],
        ..Run::default()
    }
}

/// The well-formed action of that name. `ROLE=AGENT` is an assignment.
pub fn action(name: &str, task: &Task) -> Action {
    let why = || "why".to_owned();
    let review = |verdict| {
        Action::SubmitDesignReview(Review {
            design_version: task.design_version(),
            verdict,
            review: why(),
        })
    };
    let validation = |verdict| {
        let finding = Judgement {
            id: "A".into(),
            met: true,
            evidence: why(),
        };
        Action::SubmitValidation(Validation {
            verdict,
            report: why(),
            criteria: vec![finding],
        })
    };
    match name {
        "begin" => Action::BeginDesign,
        "design" => Action::SubmitDesign(draft(task.events.len()).into()),
        "review-ok" => review(ReviewVerdict::Approve),
        "review-no" => review(ReviewVerdict::RequestChanges),
        "start" => Action::StartImplementation,
        "design-change" => Action::RequestDesignChange { reason: why() },
        "report" => Action::ReportImplementation { report: why() },
        "pass" => validation(ValidationVerdict::Pass),
        "fail" => validation(ValidationVerdict::Fail),
        "verify" => Action::Verify {
            tree_hash: task.tree_hash.clone(),
            run: run(CheckOutcome::Passed),
        },
        "verify-failing" => Action::Verify {
            tree_hash: task.tree_hash.clone(),
            run: run(CheckOutcome::Failed),
        },
        "approve" | "approve-accepting" | "approve-checking" | "approve-noting" => {
            Action::Approve {
                accept_changes: name == "approve-accepting",
                check_before: name == "approve-checking",
                note: (name == "approve-noting").then(|| "with approval".into()),
            }
        }
        "ask" => Action::AskUser(Question {
            question: "Which?".into(),
            options: vec!["this".into(), "that".into()],
        }),
        "answer" => Action::Answer {
            text: "2".into(),
            in_window: false,
        },
        "note" => Action::Note {
            text: format!("note {}", task.events.len()),
        },
        "edit-brief" => Action::Edit {
            kind: ArtifactKind::Brief,
            text: format!("brief {}", task.events.len()),
        },
        "checked" => Action::CheckBefore(run(CheckOutcome::Failed)),
        "send-back" | "rework" => Action::RequestChanges {
            reason: why(),
            implementation: name == "rework",
        },
        "complete" | "override" => Action::Complete {
            override_reason: (name == "override").then(why),
        },
        "edit" => Action::Edit {
            kind: ArtifactKind::Risks,
            text: format!("edit {}", task.events.len()),
        },
        "skip" => Action::Skip { reason: why() },
        "accept" | "set-aside" => Action::AcceptChanges {
            ignore: Vec::from_iter((name == "set-aside").then(|| "logs/**".into())),
            outputs: Vec::new(),
        },
        "restore" => Action::Restore { paths: Vec::new() },
        "pause" => Action::Pause,
        "resume" => Action::Resume,
        "cancel" => Action::Cancel {
            reason: None,
            restore: false,
        },
        _ => {
            let (role, agent) = name.split_once('=').expect(name);
            Action::Assign {
                role: role.parse().unwrap(),
                agent: agent.parse().unwrap(),
            }
        }
    }
}

/// Whom the action is meant for.
pub fn usual_actor(task: &Task, action: &Action) -> Party {
    match owner(action) {
        Owner::Role(role) => task.cast.agent(role).into(),
        Owner::Worker => task
            .worker()
            .map_or(CAST.designer, |(agent, _)| agent)
            .into(),
        Owner::User | Owner::Anyone => Party::User,
    }
}

/// Facts with which every gate passes.
pub fn good_facts(task: &Task) -> Facts {
    Facts {
        process: Some(APPROVER),
        validator_has_read: task.events.len(),
        policy: task.policy.clone(),
        ..Facts::default()
    }
}

/// Both halves of a step.
pub fn step(
    task: &Task,
    actor: Party,
    action: &Action,
    facts: &Facts,
    tree: &TreeFacts,
) -> Result<Decision> {
    decide(plan(task, actor, action, facts)?, tree)
}

/// The named step by its usual actor.
pub fn try_step(task: &Task, name: &str, facts: &Facts, tree: &TreeFacts) -> Result<Task> {
    let action = action(name, task);
    let actor = usual_actor(task, &action);
    Ok(step(task, actor, &action, facts, tree)?.task)
}

/// Takes the named steps, which are separated by spaces, in a tree that does not change.
pub fn after(mut task: Task, steps: &str) -> Task {
    for name in steps.split_whitespace() {
        let taken = try_step(&task, name, &good_facts(&task), &TreeFacts::default());
        task = taken.unwrap_or_else(|refusal| panic!("{name}: {refusal}"));
    }
    task
}

pub const TO_APPROVAL: &str = "begin design review-ok";
pub const TO_WORK: &str = "begin design review-ok approve start";
pub const TO_VALIDATION: &str = "begin design review-ok approve start report verify";

pub fn changed(path: &str) -> TreeFacts {
    TreeFacts {
        changes: vec![Change::new(path.into(), ChangeKind::Modified)],
        ..TreeFacts::default()
    }
}
