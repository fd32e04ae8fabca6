//! The prompt for the agent whose turn it is.

use kah_proto::text::some_of;
use kah_proto::{BRIDGE_DIR, Role, State, TaskType};

use super::instructions::*;
use super::{background, work};
use crate::workflow::own_work::own_work;
use crate::workflow::{Task, evidence, script_file};

const NAMED_CRITERIA: usize = 30;

pub fn assignment(task: &Task, role: Role, root: &str) -> String {
    let takeover = background::takeover(task, role);
    let to_read = background::reading_list(task, takeover.is_some());

    let mut paragraphs = vec![opening(task, role)];
    paragraphs.extend(takeover);
    paragraphs.push(format!(
        "Read first (paths are relative to {root}):\n{to_read}"
    ));
    paragraphs.extend(background::objection(task));
    if own_work(task).iter().any(|own| own.role == role) {
        paragraphs.push(OWN_WORK.into());
    }
    paragraphs.extend(what_to_do(task, role));
    paragraphs.extend(about_checks(task));
    if let Some(work) = task.stage.work()
        && work.approval.overruled_review
    {
        paragraphs.push(OVERRULED.into());
    }
    if task.state().is_read_only() {
        paragraphs.push(READ_ONLY.into());
    }
    paragraphs.push(LANGUAGE.into());
    paragraphs.join("\n\n")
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
            format!("You are the designer of {subject}. It is your turn: discovery.")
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
        "This is the last round: a rejection goes to the user.".into()
    } else {
        format!("This is round {} of {allowed}.", used + 1)
    }
}

/// The last paragraph names the tool that ends the step.
fn what_to_do(task: &Task, role: Role) -> Vec<String> {
    let version = task.design_version();
    match role {
        Role::Designer if task.state() == State::Discovery => vec![
            DISCOVER.into(),
            "Then call `begin_design`, and go on with the `next_action` that it returns.".into(),
        ],
        Role::Designer if version == 0 => vec![
            DESIGN.into(),
            "End with `submit_design`. The reviewer reads it next, then the user decides.".into(),
        ],
        Role::Designer => vec![
            REVISE.into(),
            DESIGN.into(),
            "End with `submit_design`. Send each changed section whole; what you leave out carries over.".into(),
        ],
        Role::Reviewer => vec![
            REVIEW.into(),
            format!("End with `submit_design_review`, with `design_version` {version}."),
        ],
        Role::Implementer if task.state() == State::Approved => vec![START.into()],
        Role::Implementer => vec![IMPLEMENT.into()],
        Role::Validator => how_to_validate(task),
    }
}

fn how_to_validate(task: &Task) -> Vec<String> {
    let mut paragraphs = vec![VALIDATE.to_owned()];
    if evidence::has_checks(task) {
        paragraphs.push(VERIFY.into());
    }
    paragraphs.push(work::changed_files(task));
    paragraphs.extend(work::results(task));
    paragraphs.extend(work::warnings(task));
    let ids = task.criteria().iter().map(|criterion| &criterion.id);
    let ids = some_of(ids, NAMED_CRITERIA);
    paragraphs.push(format!("The criteria are: {ids}."));
    paragraphs.push(JUDGE.into());
    paragraphs
}

/// How checks run, for those who write, review or must pass them.
fn about_checks(task: &Task) -> Option<String> {
    let shell = format!(
        "Checks run in `bash -e -o pipefail`, in the project root, with no input, for at most {} s each. A line that \
         starts with `!`, or fails before an `&&`, counts only as the last line of its check.",
        task.policy.check_timeout_s
    );
    let script = format!("`bash {BRIDGE_DIR}/{}`", script_file(task));
    match task.state() {
        State::DesignDraft => Some(format!(
            "{shell} A negated pipeline (`! a | b`) is refused."
        )),
        _ if !evidence::has_checks(task) => None,
        State::AwaitingReview => Some(format!(
            "{shell} Once you have read them, copy the project to a scratch folder and run {script} there: all but the \
             guards should fail, and for the right reason."
        )),
        State::Implementing => Some(format!(
            "{shell} Run them all with {script} in your own shell, and delete what they leave behind unless Git ignores it."
        )),
        _ => None,
    }
}
