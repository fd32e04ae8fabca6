//! The prompt for the agent whose turn it is.

use kah_proto::text::some_of;
use kah_proto::{BRIDGE_DIR, Role, State, TaskType};

use super::instructions::*;
use super::reader::Telling;
use super::{background, words, work};
use crate::workflow::own_work::own_work;
use crate::workflow::{Task, evidence, script_file};

const NAMED_CRITERIA: usize = 30;

pub fn assignment(telling: &mut Telling, role: Role) -> String {
    let task = telling.task;
    // In the order in which they get room for quotations.
    let users_words = words::users_words(telling);
    let objections = words::objections(telling);
    let brief = words::brief(telling);
    let takeover = background::takeover(task, role);
    let to_read = background::reading_list(telling, takeover.is_some());
    let has_users_words = users_words.is_some();

    let mut paragraphs = vec![opening(task, role)];
    paragraphs.extend(takeover);
    paragraphs.extend(brief);
    paragraphs.extend(users_words);
    paragraphs.extend(objections);
    paragraphs.extend(to_read);
    if own_work(task).iter().any(|own| own.role == role) {
        paragraphs.push(OWN_WORK.into());
    }
    if let Some(work) = task.stage.work()
        && work.approval.overruled_review
    {
        paragraphs.push(OVERRULED.into());
    }
    paragraphs.extend(match role {
        Role::Designer => how_to_design(telling),
        Role::Reviewer => how_to_review(telling),
        Role::Implementer => how_to_implement(telling),
        Role::Validator => how_to_validate(telling, has_users_words),
    });
    paragraphs.push(rules(telling, role));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

/// What holds for every role.
fn rules(telling: &mut Telling, role: Role) -> String {
    let mut sentences = Vec::new();
    if role != Role::Implementer {
        // It is repeated for each role, because an implementer has been free to edit in between.
        sentences.extend(telling.instruction(&format!("read-only-{role}"), READ_ONLY));
    }
    if telling.has_left_out {
        sentences.push(LEFT_OUT.into());
    }
    sentences.extend(telling.instruction("language", LANGUAGE));
    sentences.join(" ")
}

/// Says what the step is.
fn opening(task: &Task, role: Role) -> String {
    let version = task.design_version();
    match role {
        Role::Designer if task.state() == State::Discovery => {
            let subject = match task.kind {
                TaskType::Greenfield => "something new",
                TaskType::ExistingChange => "a change to existing code",
            };
            format!("You are the designer of {subject}. It is your turn. Do not implement it.")
        }
        Role::Designer if version == 0 => {
            "You are the designer. It is your turn: write the design. Do not implement it.".into()
        }
        Role::Designer => format!(
            "You are the designer. It is your turn: revise version {version} of the design. Do not implement it."
        ),
        Role::Reviewer => format!(
            "You are the reviewer. It is your turn: review version {version} of the design. Do not implement it. {}",
            round(task.review_rounds, task.policy.max_review_rounds)
        ),
        Role::Implementer if task.state() == State::Approved => format!(
            "You are the implementer. The user approved version {version} of the design. It is your turn."
        ),
        Role::Implementer => format!(
            "You are the implementer. It is your turn: implement version {version} of the design."
        ),
        Role::Validator => format!(
            "You are the validator. It is your turn: validate the implementation. {}",
            round(task.validation_rounds, task.policy.max_validation_rounds)
        ),
    }
}

fn round(used: u32, allowed: u32) -> String {
    if used + 1 >= allowed {
        "This is the last round: after a rejection, the user decides how to go on.".into()
    } else {
        format!(
            "Rejections since the user last decided: {used}. At {allowed}, the user decides again."
        )
    }
}

/// Discovery has the instructions for the design too, so that no request is spent on fetching them.
fn how_to_design(telling: &mut Telling) -> Vec<String> {
    let task = telling.task;
    let is_revision = task.design_version() > 0;
    let mut paragraphs = Vec::new();
    if task.state() == State::Discovery {
        paragraphs.push(DISCOVER.into());
    }
    if is_revision {
        paragraphs.push(REVISE.into());
    }
    paragraphs.extend(telling.instruction("design", DESIGN));
    let about_checks = format!("{} A negated pipeline (`! a | b`) is refused.", shell(task));
    paragraphs.extend(telling.instruction("writing-checks", about_checks));
    paragraphs.push(if is_revision {
        "End with `submit_design`. Send only what changes, with `edits` for small changes; the rest carries over.".into()
    } else {
        "End with `submit_design`.".into()
    });
    paragraphs
}

fn how_to_review(telling: &mut Telling) -> Vec<String> {
    let task = telling.task;
    let mut paragraphs = Vec::from_iter(telling.instruction("review", REVIEW));
    if evidence::has_checks(task) {
        let text = format!(
            "{} Once you have read them, run {} in a scratch copy of the project: all but the guards should fail, for \
             the right reason. Try a wrong implementation against them there, too.",
            shell(task),
            script(task)
        );
        paragraphs.extend(telling.instruction("reviewing-checks", text));
    }
    let version = task.design_version();
    paragraphs.push(format!(
        "End with `submit_design_review`, with `design_version` {version}."
    ));
    paragraphs
}

/// An approved task has the instructions for the work too, for the same reason as discovery.
fn how_to_implement(telling: &mut Telling) -> Vec<String> {
    let task = telling.task;
    let mut paragraphs = Vec::new();
    if task.state() == State::Approved {
        paragraphs.push(START.into());
    }
    paragraphs.extend(telling.instruction("implement", IMPLEMENT));
    if evidence::has_checks(task) {
        let text = format!(
            "Run the checks with {}, and delete what they leave behind unless Git ignores it.",
            script(task)
        );
        paragraphs.extend(telling.instruction("running-checks", text));
    }
    let report = telling.instruction("report", REPORT);
    paragraphs.push(report.unwrap_or("End with `report_implementation`.".into()));
    paragraphs
}

fn how_to_validate(telling: &mut Telling, has_users_words: bool) -> Vec<String> {
    let task = telling.task;
    let mut paragraphs = Vec::from_iter(telling.instruction("validate", VALIDATE));
    if has_users_words {
        paragraphs.push(JUDGE_NOTES.into());
    }
    if evidence::has_checks(task) {
        paragraphs.push(VERIFY.into());
    }
    paragraphs.push(work::changed_files(task));
    paragraphs.extend(work::results(task));
    paragraphs.extend(work::warnings(task));
    let ids = task.criteria().iter().map(|criterion| &criterion.id);
    let ids = some_of(ids, NAMED_CRITERIA);
    paragraphs.push(format!("The criteria are: {ids}."));
    let judge = telling.instruction("judge", JUDGE);
    paragraphs.push(judge.unwrap_or("End with `submit_validation`.".into()));
    paragraphs
}

/// How checks run, for those who write or review them.
fn shell(task: &Task) -> String {
    format!(
        "Checks run in `bash -e -o pipefail`, in the project root, with no input, with the PATH of the user or the validator, for at most {} s each. A line that \
         starts with `!`, or fails before an `&&`, counts only as the last line of its check.",
        task.policy.check_timeout_s
    )
}

fn script(task: &Task) -> String {
    format!("`bash {BRIDGE_DIR}/{}`", script_file(task))
}
