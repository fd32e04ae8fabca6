//! The situation of a task that waits for no agent. `slot/situation.rs` has the others.

use kah_proto::{Cause, Choice, Code, EventKind, Party, Situation, naming_task};

use super::task::role_in;
use super::{FilesSeen, Stage, Task, Turn, offers, refusal_of, situation_with};

/// `None` while an agent has the turn.
pub fn situation(task: &Task, look: &FilesSeen) -> Option<Situation> {
    let mut situation = match task.turn() {
        Some(Turn::Agent(..)) => return None,
        None => after_the_end(task),
        Some(Turn::User) if task.paused => paused(task, look),
        Some(Turn::User) if task.checking_before().is_some() => checking_before(task, look),
        Some(Turn::User) if task.open_question().is_some() => question(task, look),
        Some(Turn::User) => decision(task, look),
    };
    situation.question = task.open_question().cloned();
    Some(situation)
}

fn for_user(
    task: &Task,
    look: &FilesSeen,
    cause: Cause,
    headline: &str,
    advice: &str,
    choices: &[Choice],
) -> Situation {
    let advice = naming_task(advice, &task.id, Party::User);
    let text = format!("{headline} {advice}");
    let offers = offers(task, look, choices);
    situation_with(Some(Party::User), cause, headline.into(), text, offers)
}

fn after_the_end(task: &Task) -> Situation {
    let state = task.state();
    let (headline, advice) = if task.unverified {
        let doubt = "But its task.json was edited or comes from another machine.";
        (format!("The task is marked {state}."), doubt)
    } else {
        let headline = format!("The task is {state}.");
        (headline, "There is nothing more to do.")
    };
    let look = FilesSeen::default();
    let choices = [Choice::Export];
    Situation {
        who: None,
        ..for_user(task, &look, Cause::Finished, &headline, advice, &choices)
    }
}

fn paused(task: &Task, look: &FilesSeen) -> Situation {
    let choices = [Choice::Resume];
    let headline = "The task is paused.";
    let advice = "Go on with `kahctl task resume`.";
    for_user(task, look, Cause::Paused, headline, advice, &choices)
}

fn checking_before(task: &Task, look: &FilesSeen) -> Situation {
    let headline = "The checks are running once before the work.";
    let advice = format!("{} starts when they end.", task.cast.implementer.title());
    Situation {
        who: Some(Party::Harness),
        ..for_user(task, look, Cause::CheckingBefore, headline, &advice, &[])
    }
}

fn question(task: &Task, look: &FilesSeen) -> Situation {
    let asker = role_in(task.state()).map(|role| task.cast.agent(role).title());
    let headline = format!("{} has a question for you.", asker.unwrap_or_default());
    let advice = "Answer it with `kahctl task answer TEXT`.";
    for_user(task, look, Cause::Question, &headline, advice, &[])
}

/// One of the two gates, or a last round that ended in an objection.
fn decision(task: &Task, look: &FilesSeen) -> Situation {
    use Choice::*;
    let (cause, headline, forward) = match task.stage {
        Stage::DesignRejected => (
            Cause::DesignRejected,
            "The review rejected the design in its last round.",
            Approve,
        ),
        Stage::WorkPassed(..) => (
            Cause::Completion,
            "The work has passed validation.",
            Complete,
        ),
        Stage::WorkFailed(..) => (
            Cause::ValidationFailed,
            "Validation failed in its last round.",
            Override,
        ),
        _ => (
            Cause::Approval,
            "The design is ready for your approval.",
            Approve,
        ),
    };
    let Some(refusal) = refusal_of(task, look, forward) else {
        return for_user(task, look, cause, headline, advice(task), &[Review]);
    };

    let mut choices = ways_past(refusal.code);
    choices.push(Review);
    let headline = match forward {
        Approve => "The design waits for you, but cannot be approved as things are.",
        _ => "The work waits for you, but cannot be completed as things are.",
    };
    let advice = format!("{} {}", refusal.message, refusal.hint);
    for_user(task, look, cause, headline, &advice, &choices)
}

/// For a decision that nothing blocks.
fn advice(task: &Task) -> &'static str {
    let last_event = task.events.last().map(|event| &event.kind);
    match task.stage {
        _ if matches!(last_event, Some(EventKind::SealFailed { .. })) => {
            "task.json was edited or comes from another machine, so no earlier approval counts. Read the design and \
             workflow.json, then approve it or send it back with `kahctl task review`."
        }
        Stage::DesignRejected => "Send it back, or overrule the review, with `kahctl task review`.",
        Stage::WorkPassed(..) => "Read the evidence and decide with `kahctl task review`.",
        Stage::WorkFailed(..) => {
            "Send the work back, or accept it all the same, with `kahctl task review`."
        }
        _ => "Read it and decide with `kahctl task review`.",
    }
}

/// The choices that remove the cause of a refusal with this code.
pub fn ways_past(code: Code) -> Vec<Choice> {
    match code {
        Code::TreeChanged => vec![Choice::AcceptChanges, Choice::Restore],
        Code::ArtifactChanged => vec![Choice::Edit],
        Code::EvidenceMissing => vec![Choice::Verify, Choice::Override],
        Code::WrongModel => vec![Choice::Assign],
        // The record is lost or cannot be read.
        _ => vec![Choice::AcceptChanges],
    }
}
