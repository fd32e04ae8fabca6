//! Each gate, with facts that close it and facts that open it.

use kah_proto::process::Process;
use kah_proto::{
    Action, ArtifactKind, Code, EventKind, Party, Policy, Refusal, Review, ReviewVerdict, State,
};

use super::fixtures::*;
use crate::workflow::{
    Facts, Findings, NewRecord, Observation, Stage, Task, TreeFacts, TreeUse, plan,
};

fn with_facts(task: &Task, name: &str, change: impl Fn(&mut Facts)) -> Result<Task, Refusal> {
    let mut facts = good_facts(task);
    change(&mut facts);
    try_step(task, name, &facts, &TreeFacts::default())
}

fn with_tree(task: &Task, name: &str, tree: &TreeFacts) -> Result<Task, Refusal> {
    try_step(task, name, &good_facts(task), tree)
}

fn code(result: Result<Task, Refusal>) -> Option<Code> {
    result.err().map(|refusal| refusal.code)
}

/// The user accepts an edit of `a`, which gives the tree another hash.
fn edited_tree() -> TreeFacts {
    let record = NewRecord {
        id: "record".into(),
        tree_hash: "edited".into(),
        implementation: None,
    };
    TreeFacts {
        new_record: Some(record),
        ..changed("a")
    }
}

#[test]
fn a_changed_tree_blocks_each_agent_and_the_two_decisions() {
    let passed = format!("{TO_VALIDATION} pass");
    let approved = format!("{TO_APPROVAL} approve");
    for (path, name) in [
        ("", "begin"),
        ("begin", "design"),
        ("begin design", "review-ok"),
        (TO_APPROVAL, "approve"),
        (&approved, "start"),
        (&approved, "design-change"),
        (TO_VALIDATION, "pass"),
        (TO_VALIDATION, "fail"),
        (&passed, "complete"),
        (&passed, "override"),
    ] {
        let refusal = with_tree(&after(new_task(), path), name, &changed("a")).unwrap_err();
        assert_eq!(refusal.code, Code::TreeChanged, "{name}");
        assert_eq!(refusal.changed.unwrap().paths[0].path, "a");
    }
}

#[test]
fn the_users_ways_out_do_not_even_look_at_the_tree() {
    let task = after(new_task(), TO_VALIDATION);
    for name in [
        "send-back",
        "rework",
        "edit",
        "pause",
        "cancel",
        "validator=eve",
    ] {
        let action = action(name, &task);
        let facts = good_facts(&task);
        let planned = plan(&task, Party::User, &action, &facts).unwrap();
        assert_eq!(planned.observation, Observation::Nothing, "{name}");
    }
}

#[test]
fn the_user_accepts_only_the_changes_that_were_shown() {
    let task = after(new_task(), TO_APPROVAL);
    let mut facts = good_facts(&task);
    facts.seen.changes = Some(changed("a").changes);
    let other = try_step(&task, "approve-accepting", &facts, &changed("b"));
    assert_eq!(code(other), Some(Code::TreeChanged));

    let approved = try_step(&task, "approve-accepting", &facts, &edited_tree()).unwrap();
    let EventKind::Approve { accepted, .. } = &approved.events.last().unwrap().kind else {
        panic!("{:?}", approved.events.last());
    };
    assert_eq!(accepted.first, ["a"]);
    assert_eq!(approved.baseline.as_deref(), Some("record"));
}

#[test]
fn a_decision_or_review_is_about_the_design_that_was_seen() {
    let task = after(new_task(), TO_APPROVAL);
    let approve = |hash: &str| with_facts(&task, "approve", |f| f.seen.hash = Some(hash.into()));
    assert_eq!(code(approve(&task.design_hash().unwrap()[..8])), None);
    assert_eq!(code(approve("z")), Some(Code::StaleDesign));
    assert_eq!(code(approve("")), Some(Code::StaleDesign));

    let passed = after(new_task(), &format!("{TO_VALIDATION} pass"));
    let other_tree = with_facts(&passed, "complete", |f| f.seen.tree_hash = Some("z".into()));
    assert_eq!(code(other_tree), Some(Code::StaleDesign));

    let revised = after(new_task(), "begin design edit");
    let old_review = Action::SubmitDesignReview(Review {
        design_version: 1,
        verdict: ReviewVerdict::Approve,
        review: "r".into(),
    });
    let facts = good_facts(&revised);
    let planned = plan(&revised, CAST.reviewer.into(), &old_review, &facts);
    assert_eq!(planned.unwrap_err().code, Code::StaleDesign);
}

#[test]
fn an_edited_section_blocks_all_but_the_steps_that_replace_it_or_leave() {
    let edited = |path: &str, name| {
        let task = after(new_task(), path);
        code(with_facts(&task, name, |f| {
            f.edited = vec![ArtifactKind::Risks]
        }))
    };
    for (path, name) in [
        ("begin design", "review-ok"),
        ("begin design", "skip"),
        (TO_APPROVAL, "approve"),
        (TO_WORK, "report"),
        (TO_WORK, "verify"),
        (TO_VALIDATION, "rework"),
        (TO_VALIDATION, "override"),
    ] {
        assert_eq!(edited(path, name), Some(Code::ArtifactChanged), "{name}");
    }
    assert_eq!(edited("begin design review-no", "design"), None);
    for name in ["edit", "send-back", "pause", "cancel", "implementer=eve"] {
        assert_eq!(edited(TO_WORK, name), None, "{name}");
    }
}

#[test]
fn a_false_citation_is_refused() {
    let task = after(new_task(), "begin");
    let cited = with_facts(&task, "design", |f| {
        f.false_citations = vec!["no a.rs".into()]
    });
    assert!(cited.unwrap_err().message.contains("no a.rs"));
}

#[test]
fn each_role_is_bound_by_its_own_model() {
    let policy = Policy {
        roles: CAST,
        designer_model: Some("model-d".into()),
        reviewer_model: Some("model-r".into()),
        implementer_model: Some("model-i".into()),
        validator_model: Some("model-v".into()),
        ..Policy::default()
    };
    for (path, name, model, key) in [
        ("begin", "design", "model-d", "designer_model"),
        ("begin design", "review-ok", "model-r", "reviewer_model"),
        (TO_WORK, "report", "model-i", "implementer_model"),
        (TO_VALIDATION, "pass", "model-v", "validator_model"),
    ] {
        let task = after(task_with(policy.clone()), path);
        let run_by = |model: &str| with_facts(&task, name, |f| f.model = Some(model.into()));
        assert_eq!(code(run_by(model)), None);
        let refusal = run_by("other").unwrap_err();
        assert_eq!(refusal.code, Code::WrongModel);
        assert!(refusal.hint.contains(key), "{}", refusal.hint);

        let unknown = after(task.clone(), name).events.pop().unwrap();
        assert!(unknown.note.unwrap().contains("not verified"));
    }
}

#[test]
fn the_designers_model_binds_the_validator_only_while_one_agent_is_both() {
    let policy = Policy {
        roles: CAST,
        designer_model: Some("model-d".into()),
        ..Policy::default()
    };
    let pass = |task: &Task| code(with_facts(task, "pass", |f| f.model = Some("other".into())));
    let task = after(task_with(policy), TO_VALIDATION);
    assert_eq!(pass(&task), None);
    assert_eq!(pass(&after(task, "validator=ann")), Some(Code::WrongModel));
}

#[test]
fn a_pass_and_a_completion_need_a_passing_run_of_the_recorded_tree() {
    let missing = Some(Code::EvidenceMissing);
    let pass = |task: &Task| code(with_tree(task, "pass", &TreeFacts::default()));
    let reported = after(new_task(), &format!("{TO_WORK} report"));
    assert_eq!(pass(&reported), missing);
    assert_eq!(pass(&after(reported.clone(), "verify")), None);
    assert_eq!(
        pass(&after(reported.clone(), "verify verify-failing")),
        missing
    );

    let unsettled = with_tree(&reported, "verify", &changed("log")).unwrap();
    assert_eq!(pass(&unsettled), missing);
    let verified = after(reported, "verify");
    let edited_since = with_tree(&verified, "accept", &edited_tree()).unwrap();
    assert_eq!(pass(&edited_since), missing);

    let failing_now = after(verified, "pass verify-failing");
    let end = |name| code(with_tree(&failing_now, name, &TreeFacts::default()));
    assert_eq!((end("complete"), end("override")), (missing, None));
}

#[test]
fn a_verdict_does_not_outlive_the_tree_that_it_judged() {
    let passed = after(new_task(), &format!("{TO_VALIDATION} pass pause"));
    let resumed = with_tree(&passed, "resume", &edited_tree()).unwrap();
    assert_eq!(resumed.state(), State::AwaitingValidation);
    assert_eq!(resumed.stage.findings(), None);

    let failed = after(new_task(), &format!("{TO_VALIDATION} fail report fail"));
    let accepted = with_tree(&failed, "accept", &edited_tree()).unwrap();
    assert!(matches!(
        accepted.stage,
        Stage::WorkFailed(_, Findings::Stale)
    ));
}

#[test]
fn the_validator_must_have_read_the_work_that_it_judges() {
    let task = after(new_task(), TO_VALIDATION);
    let read = task.events.len();
    for next in [
        with_tree(&task, "accept", &edited_tree()).unwrap(),
        after(task.clone(), "rework report"),
        after(task.clone(), "validator=eve"),
    ] {
        let unread = with_facts(&next, "fail", |f| f.validator_has_read = read);
        assert_eq!(code(unread), Some(Code::StaleDesign));
        assert_eq!(code(with_facts(&next, "fail", |_| {})), None);
    }
}

#[test]
fn only_the_command_that_began_the_run_before_the_work_ends_it() {
    let task = after(new_task(), &format!("{TO_APPROVAL} approve-checking"));
    let other = Process { pid: 8, started: 1 };
    let by_other = with_facts(&task, "checked", |f| f.process = Some(other));
    assert_eq!(code(by_other), Some(Code::WrongState));
    assert!(after(task, "checked").before.is_some());
}

#[test]
fn a_restore_undoes_no_work_of_git_or_of_another_slot() {
    let task = after(new_task(), TO_APPROVAL);
    assert_eq!(code(with_tree(&task, "restore", &changed("a"))), None);

    let mut pulled = changed("a");
    pulled.git_activity = Some("HEAD has moved".into());
    let refused = with_tree(&task, "restore", &pulled);
    assert_eq!(code(refused), Some(Code::TreeChanged));
    let named = Action::Restore {
        paths: vec!["a".into()],
    };
    assert!(step(&task, Party::User, &named, &good_facts(&task), &pulled).is_ok());

    let mut shared = changed("a");
    shared.implementing_slot = Some("other".into());
    let refused = with_tree(&task, "restore", &shared);
    assert_eq!(code(refused), Some(Code::WrongState));
}

#[test]
fn a_step_has_the_tree_alone_only_if_it_will_undo_something_there() {
    let checking = format!("{TO_APPROVAL} approve-checking");
    for (path, name, tree_use) in [
        (TO_APPROVAL, "approve-checking", TreeUse::Alone),
        (&checking, "checked", TreeUse::Alone),
        (TO_APPROVAL, "approve", TreeUse::Shared),
        (TO_APPROVAL, "restore", TreeUse::Shared),
        (TO_VALIDATION, "rework", TreeUse::Shared),
        (TO_WORK, "pause", TreeUse::Unused),
    ] {
        let task = after(new_task(), path);
        let action = action(name, &task);
        let facts = good_facts(&task);
        let planned = plan(&task, Party::User, &action, &facts).unwrap();
        assert_eq!(planned.tree_use(), tree_use, "{name}");
    }
}
