//! Changing who holds a role, and one agent in several.

use std::path::Path;

use kah_proto::{Agent, Code, Role, SomePaths, WorkSoFar};

use super::fixtures::*;
use super::prompts::told;
use crate::workflow::{Facts, Task, TreeFacts, call_off, distrust, edit_denial, handover, view};

fn own_work(steps: &str) -> Vec<Role> {
    let task = after(new_task(), steps);
    let found = view(&task, String::new()).own_work;
    found.iter().map(|own| own.role).collect()
}

fn may_edit(task: &Task, agent: Agent) -> bool {
    let paths = ["/project/a".to_owned()];
    edit_denial(Path::new("/project"), &paths, Some((agent, task))).is_none()
}

#[test]
fn a_new_implementer_keeps_the_approval_and_is_told_what_was_done() {
    let before = after(new_task(), TO_WORK);
    let tree = TreeFacts {
        work_so_far: Some(WorkSoFar {
            changed: SomePaths::of(["half.rs".to_owned()].iter()),
            tree_hash: "half".into(),
        }),
        ..TreeFacts::default()
    };
    let task = try_step(&before, "implementer=eve", &good_facts(&before), &tree).unwrap();
    assert_eq!(task.stage, before.stage);

    let told_now = told(&task, Role::Implementer);
    assert!(told_now.contains("in place of Cyd") && told_now.contains("half.rs"));
    assert_eq!(handover(&task).unwrap().to, OUTSIDER);
    assert_eq!(call_off(&before, &task).unwrap().to, CAST.implementer);
    assert!(may_edit(&task, OUTSIDER) && !may_edit(&task, CAST.implementer));

    let report = action("report", &task);
    let by_old = step(
        &task,
        CAST.implementer.into(),
        &report,
        &good_facts(&task),
        &tree,
    );
    assert_eq!(by_old.unwrap_err().code, Code::WrongRole);
    let next_round = after(task, "report fail");
    assert!(!told(&next_round, Role::Implementer).contains("in place of"));
}

#[test]
fn an_agent_that_gets_a_role_before_its_turn_takes_nothing_over() {
    let task = after(new_task(), "begin implementer=eve design review-ok approve");
    assert!(!told(&task, Role::Implementer).contains("in place of"));
}

#[test]
fn assigning_another_role_neither_wakes_nor_stops_the_agent_on_turn() {
    let before = after(new_task(), TO_WORK);
    let task = after(before.clone(), "validator=eve");
    assert_eq!(handover(&task), handover(&before));
    assert_eq!(call_off(&before, &task), None);
}

#[test]
fn an_assignment_does_not_end_the_run_before_the_work() {
    let task = after(
        new_task(),
        &format!("{TO_APPROVAL} approve-checking implementer=eve"),
    );
    assert_eq!(task.checking_before(), Some(APPROVER));
    assert_eq!(handover(&after(task, "checked")).unwrap().to, OUTSIDER);
}

#[test]
fn a_role_cannot_be_given_to_its_holder() {
    let task = new_task();
    let same = try_step(
        &task,
        "reviewer=bob",
        &good_facts(&task),
        &TreeFacts::default(),
    );
    assert_eq!(same.unwrap_err().code, Code::InvalidInput);
}

#[test]
fn own_work_is_found_by_who_did_it_and_not_by_the_present_cast() {
    assert_eq!(own_work(&format!("{TO_VALIDATION} pass complete")), []);
    assert_eq!(own_work("reviewer=ann"), [Role::Reviewer]);
    assert_eq!(own_work("validator=cyd"), [Role::Validator]);

    // The cast alone would hide these.
    assert_eq!(
        own_work("begin design designer=eve reviewer=ann"),
        [Role::Reviewer]
    );
    let reviewed = "reviewer=ann begin design review-ok reviewer=bob";
    assert_eq!(own_work(reviewed), [Role::Reviewer]);
    let swapped = format!("{TO_WORK} implementer=eve report validator=cyd");
    assert_eq!(own_work(&swapped), [Role::Validator]);
    let ended = format!("{swapped} verify pass validator=dee complete");
    assert_eq!(own_work(&ended), [Role::Validator]);

    // And would show these, which did not happen.
    assert_eq!(own_work(&format!("{TO_APPROVAL} reviewer=ann")), []);
    assert_eq!(own_work("reviewer=ann begin design skip"), []);
    assert_eq!(own_work(&format!("{TO_VALIDATION} pass validator=cyd")), []);
}

#[test]
fn an_agent_that_follows_itself_goes_on_without_a_hand_over_from_another() {
    let task = after(new_task(), "reviewer=ann begin design");
    assert!(handover(&task).unwrap().is_from_itself);
    assert!(told(&task, Role::Reviewer).contains("your own work"));
    assert!(
        !handover(&after(new_task(), "begin"))
            .unwrap()
            .is_from_itself
    );
}

#[test]
fn a_task_whose_seal_fails_gets_the_projects_cast_back() {
    let task = after(new_task(), "validator=cyd");
    let facts = Facts {
        policy: task.policy.clone(),
        ..Facts::default()
    };
    assert_eq!(distrust(task, |_| None, &facts).task.cast, CAST);
}
