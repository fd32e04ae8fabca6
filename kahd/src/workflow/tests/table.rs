use kah_proto::State::*;
use kah_proto::{Action, ArtifactKind, Code, Draft, State};

use super::fixtures::*;
use crate::workflow::{Facts, Role, decide, view};

/// How to reach a position, its state, and every action that is allowed there with where it leads.
/// `cancel`, `pause`, `restore` and `verify` follow from the state, and are not repeated here.
type Row = (String, State, Vec<(&'static str, State)>);

fn rows() -> Vec<Row> {
    let reviewing = "begin design";
    let approved = format!("{reviewing} review-ok approve");
    let validating = format!("{approved} start report");
    let revisable = |more: &[(&'static str, State)]| {
        [
            more,
            &[("send-back", DesignDraft), ("edit", AwaitingReview)],
        ]
        .concat()
    };
    let in_review = |rejected| {
        revisable(&[
            ("review-ok", AwaitingApproval),
            ("review-no", rejected),
            ("skip", AwaitingApproval),
            ("accept", AwaitingReview),
        ])
    };
    let in_validation = |failed| {
        let decided = [
            ("pass", AwaitingCompletionApproval),
            ("fail", failed),
            ("override", Completed),
            ("rework", Implementing),
        ];
        revisable(&[&decided[..], &[("accept", AwaitingValidation)]].concat())
    };
    let approvable = |here| {
        revisable(&[
            ("approve", Approved),
            ("approve-accepting", Approved),
            ("accept", here),
        ])
    };
    let ending = [("override", Completed), ("rework", Implementing)];
    let building = [("design-change", DesignDraft), ("skip", AwaitingValidation)];
    vec![
        (
            String::new(),
            Discovery,
            vec![("begin", DesignDraft), ("accept", Discovery)],
        ),
        (
            "begin".into(),
            DesignDraft,
            vec![("design", AwaitingReview), ("accept", DesignDraft)],
        ),
        (
            format!("{reviewing} review-no"),
            DesignDraft,
            vec![
                ("design", AwaitingReview),
                ("edit", AwaitingReview),
                ("accept", DesignDraft),
            ],
        ),
        (reviewing.into(), AwaitingReview, in_review(DesignDraft)),
        (
            format!("{reviewing} review-no design"),
            AwaitingReview,
            in_review(AwaitingUserDecision),
        ),
        (
            format!("{reviewing} review-no design review-no send-back design"),
            AwaitingReview,
            in_review(DesignDraft),
        ),
        (
            format!("{reviewing} review-no design review-no"),
            AwaitingUserDecision,
            approvable(AwaitingUserDecision),
        ),
        (
            format!("{reviewing} review-ok"),
            AwaitingApproval,
            approvable(AwaitingApproval),
        ),
        (
            approved.clone(),
            Approved,
            revisable(
                &[
                    &building[..],
                    &[("start", Implementing), ("accept", Approved)],
                ]
                .concat(),
            ),
        ),
        (
            format!("{approved} start"),
            Implementing,
            revisable(&[&building[..], &[("report", AwaitingValidation)]].concat()),
        ),
        (
            validating.clone(),
            AwaitingValidation,
            in_validation(Implementing),
        ),
        (
            format!("{validating} fail report"),
            AwaitingValidation,
            in_validation(AwaitingUserDecision),
        ),
        (
            format!("{validating} fail report fail rework report"),
            AwaitingValidation,
            in_validation(Implementing),
        ),
        (
            format!("{validating} fail report fail"),
            AwaitingUserDecision,
            revisable(&[&ending[..], &[("accept", AwaitingUserDecision)]].concat()),
        ),
        (
            format!("{validating} pass"),
            AwaitingCompletionApproval,
            revisable(
                &[
                    &ending[..],
                    &[("complete", Completed), ("accept", AwaitingValidation)],
                ]
                .concat(),
            ),
        ),
        (format!("{validating} pass complete"), Completed, vec![]),
        ("cancel".into(), Cancelled, vec![]),
    ]
}

#[test]
fn every_state_actor_and_action() {
    let rows = rows();
    assert!(
        State::ALL
            .iter()
            .all(|state| rows.iter().any(|row| row.1 == *state))
    );
    for (path, state, allowed) in rows {
        for paused in [false, true]
            .into_iter()
            .filter(|paused| !paused || state.is_active())
        {
            let task = after(
                new_task(),
                &format!("{path} {}", if paused { "pause" } else { "" }),
            );
            assert_eq!(task.state, state, "{path}");
            let mut allowed = allowed.clone();
            if state.is_active() {
                allowed.extend([
                    ("cancel", Cancelled),
                    (if paused { "resume" } else { "pause" }, state),
                ]);
            }
            allowed.extend(state.is_read_only().then_some(("restore", state)));
            allowed
                .extend((state.is_active() && path.contains("start")).then_some(("verify", state)));
            for (name, role) in ACTIONS
                .iter()
                .flat_map(|name| ROLES.map(|role| (name, role)))
            {
                let (owner, action) = action(name, &task);
                let listed = allowed
                    .iter()
                    .find(|(allowed, _)| allowed == name)
                    .map(|(_, to)| *to);
                let expected = match listed {
                    _ if role != owner && *name != "verify" => Err(if owner == Role::User {
                        Code::UserOnly
                    } else {
                        Code::WrongRole
                    }),
                    Some(to) if role == Role::User || !paused => Ok(to),
                    _ => Err(Code::WrongState),
                };
                let result = decide(
                    &task,
                    role,
                    action,
                    &Facts {
                        validator_has_read: usize::MAX,
                        ..Facts::default()
                    },
                );
                if let Err(refusal) = &result {
                    assert!(
                        refusal.message.contains(state.name()) && refusal.message.contains("turn"),
                        "{refusal}"
                    );
                }
                let result = result
                    .map(|next| next.task.state)
                    .map_err(|refusal| refusal.code);
                assert_eq!(
                    result, expected,
                    "after [{path}], paused {paused}: {role:?} does {name}"
                );
            }
        }
    }
}

#[test]
fn an_agent_is_told_its_step_or_to_stop() {
    for (path, state, allowed) in rows().into_iter().filter(|row| row.1.is_active()) {
        let task = after(new_task(), &path);
        for role in [Role::Designer, Role::Implementer] {
            let told = view(&task, role, "/project").next_action;
            let mut own_tools = allowed
                .iter()
                .map(|(name, _)| action(name, &task))
                .filter(|(owner, _)| *owner == role);
            if task.turn() == Some(role) {
                assert!(
                    own_tools.all(|(_, tool)| told.contains(tool.name())),
                    "{state}: {told}"
                );
                assert!(
                    told.contains("brief-v1.md") && told.contains("language of the brief"),
                    "{told}"
                );
                assert_eq!(
                    told.contains("This stage is read-only"),
                    state.is_read_only()
                );
            } else {
                assert!(
                    told.contains("end your turn") && told.contains("Do not poll"),
                    "{told}"
                );
            }
        }
    }
}

#[test]
fn an_objection_is_quoted_until_an_approval_settles_it() {
    let told = |steps, role| view(&after(new_task(), steps), role, "/project").next_action;
    assert!(
        told("begin design review-no", Role::Designer)
            .contains("codex-review-v1.md. It begins:\n> why")
    );
    assert!(told("begin design send-back", Role::Designer).contains("The user objected"));
    assert!(
        !told(
            "begin design review-no design review-ok approve start",
            Role::Implementer
        )
        .contains("objected")
    );
    assert!(
        told(
            "begin design review-ok approve start report fail",
            Role::Implementer
        )
        .contains("validation-report-v1.md")
    );
}

#[test]
fn an_incomplete_design_is_refused_with_every_missing_part() {
    let mut task = after(new_task(), "begin");
    task.kind = kah_proto::TaskType::ExistingChange;
    let draft = Draft {
        requirements: Some("r".into()),
        risks: Some(" \n".into()),
        ..Draft::default()
    };
    let refusal = decide(
        &task,
        Role::Designer,
        Action::SubmitDesign(draft.into()),
        &Facts::default(),
    )
    .unwrap_err();
    for part in [
        "architecture",
        "implementation_plan",
        "test_plan",
        "risks",
        "acceptance_criteria",
        "repository_facts",
    ] {
        assert!(refusal.message.contains(part), "{refusal}");
    }
    assert!(!refusal.message.contains("requirements"));
}

#[test]
fn a_revision_carries_over_and_the_hash_covers_every_part() {
    let task = after(new_task(), "begin design review-no");
    let revise = |draft: Draft| {
        decide(
            &task,
            Role::Designer,
            Action::SubmitDesign(draft.into()),
            &Facts::default(),
        )
        .unwrap()
        .task
    };
    let mut checked = task.criteria().to_vec();
    checked[0].check = Some("true".into());
    let revisions = [
        revise(Draft::default()),
        revise(Draft {
            risks: Some("new".into()),
            ..Draft::default()
        }),
        revise(Draft {
            acceptance_criteria: Some(checked),
            ..Draft::default()
        }),
        revise(Draft {
            planned_files: Some(vec!["a".into()]),
            ..Draft::default()
        }),
    ];
    let hashes: std::collections::HashSet<_> = revisions
        .iter()
        .map(|task| &task.design.as_ref().unwrap().hash)
        .collect();
    assert_eq!(hashes.len(), 4);
    assert!(hashes.contains(&task.design.as_ref().unwrap().hash));
    let version = |kind| revisions[1].newest(kind).unwrap().version;
    assert_eq!(
        (
            version(ArtifactKind::Risks),
            version(ArtifactKind::Architecture)
        ),
        (2, 1)
    );
}
