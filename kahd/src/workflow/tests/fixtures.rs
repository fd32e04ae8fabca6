use kah_proto::*;

use crate::workflow::{Facts, Role, Task, create, decide};

pub const ROLES: [Role; 3] = [Role::Designer, Role::Implementer, Role::User];

/// Every action, with each variant that leads somewhere else.
pub const ACTIONS: [&str; 23] = [
    "begin",
    "design",
    "review-ok",
    "review-no",
    "start",
    "design-change",
    "report",
    "pass",
    "fail",
    "approve",
    "approve-accepting",
    "send-back",
    "rework",
    "complete",
    "override",
    "edit",
    "skip",
    "accept",
    "verify",
    "restore",
    "pause",
    "resume",
    "cancel",
];

pub fn new_task() -> Task {
    let new = NewTask {
        kind: TaskType::Greenfield,
        title: "t".into(),
        brief: "b".into(),
        slot: None,
    };
    create(
        "task_000000000000".into(),
        "default".into(),
        new,
        &Facts::default(),
    )
    .unwrap()
    .task
}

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
            check: None,
            guard: false,
        }]),
        ..Draft::default()
    }
}

/// The well-formed action of that name, and whose it is.
pub fn action(name: &str, task: &Task) -> (Role, Action) {
    let reason = || "why".to_owned();
    let review = |verdict| {
        Action::SubmitReview(Review {
            design_version: task.design_version(),
            verdict,
            review: reason(),
        })
    };
    let validation = |verdict| {
        let finding = |criterion: &Criterion| Judgement {
            id: criterion.id.clone(),
            met: true,
            evidence: reason(),
        };
        Action::SubmitValidation(Validation {
            verdict,
            report: reason(),
            criteria: task.criteria().iter().map(finding).collect(),
        })
    };
    match name {
        "begin" => (Role::Designer, Action::BeginDesign),
        "design" => (
            Role::Designer,
            Action::SubmitDesign(draft(task.events.len()).into()),
        ),
        "pass" => (Role::Designer, validation(ValidationVerdict::Pass)),
        "fail" => (Role::Designer, validation(ValidationVerdict::Fail)),
        "review-ok" => (Role::Implementer, review(ReviewVerdict::Approve)),
        "review-no" => (Role::Implementer, review(ReviewVerdict::RequestChanges)),
        "start" => (Role::Implementer, Action::StartImplementation),
        "design-change" => (
            Role::Implementer,
            Action::RequestDesignChange { reason: reason() },
        ),
        "report" => (
            Role::Implementer,
            Action::ReportImplementation { report: reason() },
        ),
        "approve" => (
            Role::User,
            Action::Approve {
                accept_changes: false,
                check_before: false,
            },
        ),
        "approve-accepting" => (
            Role::User,
            Action::Approve {
                accept_changes: true,
                check_before: false,
            },
        ),
        "send-back" => (
            Role::User,
            Action::RequestChanges {
                reason: reason(),
                implementation: false,
            },
        ),
        "rework" => (
            Role::User,
            Action::RequestChanges {
                reason: reason(),
                implementation: true,
            },
        ),
        "complete" => (
            Role::User,
            Action::Complete {
                override_reason: None,
            },
        ),
        "override" => (
            Role::User,
            Action::Complete {
                override_reason: Some(reason()),
            },
        ),
        "edit" => (
            Role::User,
            Action::Edit {
                kind: ArtifactKind::Risks,
                text: format!("edit {}", task.events.len()),
            },
        ),
        "skip" => (Role::User, Action::Skip { reason: reason() }),
        "accept" => (
            Role::User,
            Action::AcceptChanges {
                ignore: vec![],
                outputs: vec![],
            },
        ),
        "verify" => (
            Role::User,
            Action::Verify {
                tree_hash: String::new(),
                run: Run::default(),
            },
        ),
        "restore" => (Role::User, Action::Restore { paths: vec![] }),
        "pause" => (Role::User, Action::Pause),
        "resume" => (Role::User, Action::Resume),
        "cancel" => (Role::User, Action::Cancel { reason: None }),
        _ => panic!("no action {name}"),
    }
}

/// Takes the named steps, separated by spaces.
pub fn after(mut task: Task, steps: &str) -> Task {
    for name in steps.split_whitespace() {
        let (role, action) = action(name, &task);
        let facts = Facts {
            validator_has_read: task.events.len(),
            ..Facts::default()
        };
        task = decide(&task, role, action, &facts)
            .unwrap_or_else(|refusal| panic!("{name}: {refusal}"))
            .task;
    }
    task
}
