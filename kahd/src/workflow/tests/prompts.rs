//! What each agent is told, and what makes a design.

use std::collections::{BTreeSet, HashSet};

use kah_proto::{Action, Agent, ArtifactKind, Draft, Party, Result, Role, TaskType};

use super::fixtures::*;
use super::table::rows;
use crate::workflow::{Reader, Task, Told, TreeFacts, next_action, written_by_step};

/// For a conversation that has been given `known`.
fn told_knowing(task: &Task, agent: Agent, known: &BTreeSet<String>) -> Told {
    let reader = Reader {
        agent,
        root: "/project",
        known,
        has_asked: false,
        quote_bytes: 5000,
    };
    next_action(task, &reader)
}

pub fn told(task: &Task, role: Role) -> String {
    told_knowing(task, task.cast.agent(role), &BTreeSet::new()).text
}

#[test]
fn an_agent_is_told_its_step_or_to_stop() {
    for row in rows().into_iter().filter(|row| row.state.is_active()) {
        let task = after(new_task(), &row.path);
        for &role in Role::ALL {
            let agent = CAST.agent(role);
            let told = told(&task, role);
            if task.agent_on_turn() != Some(agent) {
                let says_stop = told.contains("end your turn") && told.contains("Do not poll");
                assert!(says_stop, "{told}");
                continue;
            }
            assert!(told.starts_with(&format!("You are the {role}")), "{told}");
            for (name, _) in &row.allowed {
                let action = action(name, &task);
                if usual_actor(&task, &action) == agent.into() {
                    assert!(told.contains(action.name()), "{name}: {told}");
                }
            }
            assert!(told.contains("The brief:\n> b") && told.contains("language of the brief"));
            let says_read_only = told.contains("This stage is read-only");
            assert_eq!(says_read_only, role != Role::Implementer);
        }
    }
}

#[test]
fn no_prompt_names_an_agent_that_the_task_does_not_have() {
    for row in rows() {
        let task = after(new_task(), &row.path);
        for &role in Role::ALL {
            let told = told(&task, role).to_lowercase();
            let told = told.replace(ArtifactKind::DesignReview.name(), "");
            for stranger in kah_proto::Cast::default().agents() {
                assert!(!told.contains(stranger.name()), "{told}");
            }
        }
    }
}

#[test]
fn an_objection_is_quoted_until_an_approval_settles_it() {
    let told = |steps: &str, role| told(&after(new_task(), steps), role);
    let rejected = told("begin design review-no", Role::Designer);
    assert!(rejected.contains("Answer every point:\n> why"));
    assert!(told("begin design send-back", Role::Designer).contains("The user objected"));
    let settled = "begin design review-no design review-ok approve start";
    assert!(!told(settled, Role::Implementer).contains("objected"));
    let failed = told(&format!("{TO_VALIDATION} fail"), Role::Implementer);
    assert!(failed.contains("validation-report-v1.md"));
}

#[test]
fn the_users_words_stand_beside_the_newest_objection_in_every_later_assignment() {
    let told = |steps: &str, role| told(&after(new_task(), steps), role);
    let both = told("begin design send-back design review-no", Role::Designer);
    assert!(
        both.contains("The user objected to design v1:\n> why"),
        "{both}"
    );
    assert!(both.contains("`bob` objected"), "{both}");

    let sent_back = told(
        &format!("{TO_VALIDATION} fail report fail rework"),
        Role::Implementer,
    );
    assert!(sent_back.contains("The user objected to the implementation"));
    assert!(sent_back.contains("validation-report-v2.md"), "{sent_back}");

    let steps =
        "ask answer begin note design send-back design review-ok approve-noting start report";
    let last = told(steps, Role::Validator);
    let words = [
        "Answer to \"Which?\":\n> that",
        "> note 4",
        "design v1",
        "> with approval",
    ];
    let places = words.map(|words| last.find(words).expect(words));
    assert!(places.is_sorted() && last.contains("Judge the work against all"));
}

#[test]
fn an_agent_reads_nothing_twice_and_only_the_difference_of_a_revision() {
    let mut task = after(new_task(), "begin design");
    let mut designer = BTreeSet::from_iter(written_by_step(&task));
    let first = told_knowing(&task, CAST.reviewer, &BTreeSet::new());
    assert!(first.text.contains("design-v1.md"));
    let mut reviewer = BTreeSet::from_iter(first.keys);

    task = after(task, "review-no");
    reviewer.extend(written_by_step(&task));
    let revising = told_knowing(&task, CAST.designer, &designer);
    assert!(!revising.text.contains("Read first"), "{}", revising.text);
    designer.extend(revising.keys);

    task = after(task, "design");
    let second = told_knowing(&task, CAST.reviewer, &reviewer).text;
    assert!(second.contains("design-v2.diff"), "{second}");
    assert!(!second.contains("> why") && !second.contains("The brief:"));
    assert!(second.len() < first.text.len() / 2, "{second}");
    assert!(!told(&task, Role::Reviewer).contains("design-v2.diff"));
}

#[test]
fn many_long_notes_leave_an_assignment_short() {
    let mut task = new_task();
    for number in 0..100 {
        let text = format!("{number} {}", "가".repeat(number * 10));
        let (facts, tree) = (good_facts(&task), TreeFacts::default());
        let taken = step(&task, Party::User, &Action::Note { text }, &facts, &tree);
        task = taken.unwrap().task;
    }
    let told = told(&task, Role::Designer);
    assert!(told.len() < 12_000, "{}", told.len());
    assert!(told.contains("note-v99.md") && told.contains("the earlier `note-*`"));
}

#[test]
fn a_new_brief_holds_over_earlier_notes_and_not_over_later_ones() {
    let told = told(
        &after(new_task(), "note edit-brief edit-brief note"),
        Role::Designer,
    );
    let words = [
        "> note 1",
        "holds over all that came before:\n> brief 3",
        "> note 4",
    ];
    assert!(
        words
            .map(|words| told.find(words).expect(words))
            .is_sorted()
    );
    assert!(
        !told.contains("brief 2") && !told.contains("The brief:"),
        "{told}"
    );
}

fn submit(task: &Task, draft: Draft) -> Result<Task> {
    let action = Action::SubmitDesign(draft.into());
    let designer = CAST.designer.into();
    let taken = step(
        task,
        designer,
        &action,
        &good_facts(task),
        &TreeFacts::default(),
    );
    Ok(taken?.task)
}

#[test]
fn an_incomplete_design_is_refused_with_every_missing_part() {
    let mut task = after(new_task(), "begin");
    task.kind = TaskType::ExistingChange;
    let draft = Draft {
        requirements: Some("r".into()),
        risks: Some(" \n".into()),
        ..Draft::default()
    };
    let refusal = submit(&task, draft).unwrap_err();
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
    let revised = |change: fn(&mut Draft)| {
        let mut draft = Draft::default();
        change(&mut draft);
        submit(&task, draft).unwrap()
    };
    let revisions = [
        revised(|_| {}),
        revised(|draft| draft.risks = Some("new".into())),
        revised(|draft| draft.planned_files = Some(vec!["a".into()])),
        revised(|draft| {
            draft.acceptance_criteria = super::fixtures::draft(0).acceptance_criteria;
            draft.acceptance_criteria.as_mut().unwrap()[0].check = Some("true".into());
        }),
    ];
    let hashes: HashSet<_> = revisions.iter().map(Task::design_hash).collect();
    assert_eq!(hashes.len(), 4);
    assert_eq!(revisions[0].design_hash(), task.design_hash());
    let version = |kind| revisions[1].newest(kind).unwrap().version;
    assert_eq!(version(ArtifactKind::Risks), 2);
    assert_eq!(version(ArtifactKind::Architecture), 1);
}

#[test]
fn criteria_whose_lines_end_in_cr_are_refused_with_that_cause() {
    let task = after(new_task(), "begin design");
    let action = Action::Edit {
        kind: ArtifactKind::AcceptanceCriteria,
        text: "# Acceptance criteria\r\r## A\r\rIt works.\r".into(),
    };
    let taken = step(
        &task,
        Party::User,
        &action,
        &good_facts(&task),
        &TreeFacts::default(),
    );
    assert!(taken.unwrap_err().message.contains("CR alone"));
}
