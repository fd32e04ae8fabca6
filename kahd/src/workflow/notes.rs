//! What the user adds to a task while it runs: notes, answers to questions, and a new brief.

use kah_proto::limits::{OPTION_CHARS, OPTIONS, QUESTION_CHARS};
use kah_proto::text::quoted;
use kah_proto::{ArtifactKind, Code, EventKind, Question, Refusal, Result, State, sha256_hex};

use super::next_task::NextTask;
use super::task::role_in;
use super::{Event, Task};

impl Task {
    /// The question that waits for the user. Any step that takes the work from its asker closes it.
    pub fn open_question(&self) -> Option<&Question> {
        for event in self.events.iter().rev() {
            match &event.kind {
                EventKind::AskUser(question) => return Some(question),
                _ if closes_question(event) => return None,
                _ => {}
            }
        }
        None
    }

    /// The key by which a conversation knows the newest question.
    pub fn question_key(&self) -> String {
        let is_question = |event: &Event| matches!(event.kind, EventKind::AskUser(_));
        let index = self.events.iter().rposition(is_question);
        format!("question-{}", index.unwrap_or_default())
    }
}

fn closes_question(event: &Event) -> bool {
    match event.kind {
        EventKind::Answer { .. } | EventKind::Edit { .. } | EventKind::SealFailed { .. } => true,
        EventKind::Assign { role, .. } => role_in(event.to) == Some(role),
        _ => event.from.and_then(role_in) != role_in(event.to),
    }
}

pub fn ask(next: &mut NextTask, question: &Question) -> Result<()> {
    let is_longer = |text: &str, chars| text.chars().nth(chars).is_some();
    let options = &question.options;
    if is_longer(&question.question, QUESTION_CHARS)
        || options.len() > OPTIONS
        || options.iter().any(|option| is_longer(option, OPTION_CHARS))
    {
        return Err(Refusal::new(
            Code::TooLarge,
            format!(
                "A question has at most {QUESTION_CHARS} characters, and {OPTIONS} options of {OPTION_CHARS} each."
            ),
            "Ask only what the user must decide.",
        ));
    }
    if options.iter().any(|option| option.trim().is_empty()) {
        let hint = "Give it some text, or leave it out.";
        return Err(Refusal::invalid("One of `options` is empty.", hint));
    }
    next.note(&question.question);
    for line in question.option_lines() {
        next.note(&line);
    }
    Ok(())
}

/// An answer that is only an option's number stands for that option.
pub fn answer(next: &mut NextTask, question: &Question, text: &str, in_window: bool) {
    let text = chosen_option(question, text).unwrap_or(text);
    next.note(text);
    let options = question.option_lines().join("\n");
    let asked = quoted(format!("{}\n\n{options}", question.question).trim_end());
    // The agent could have run its hook itself, so whoever reads this should know how the answer came.
    let label = if in_window {
        "The answer, as the agent's window reported it"
    } else {
        "The answer"
    };
    next.write(ArtifactKind::Note, format!("{asked}\n{label}:\n\n{text}"));
}

fn chosen_option<'a>(question: &'a Question, text: &str) -> Option<&'a str> {
    let number: usize = text.trim().parse().ok()?;
    let option = question.options.get(number.checked_sub(1)?)?;
    question.has_numbers().then_some(option)
}

pub fn add(next: &mut NextTask, text: &str) {
    next.note(text);
    next.write(ArtifactKind::Note, text.into());
    // The work is judged anew, so the agents have all their rounds for it.
    if next.task.state() == State::AwaitingCompletionApproval {
        next.reset_rounds();
    }
}

pub fn write_brief(next: &mut NextTask, text: &str) -> Result<()> {
    let present = next.task.newest(ArtifactKind::Brief);
    if present.is_some_and(|brief| brief.sha256 == sha256_hex(text)) {
        let hint = "Nothing was saved, and nothing needs to be.";
        return Err(Refusal::invalid("The brief is unchanged.", hint));
    }
    // An assignment quotes a short brief from here, where the seal covers it.
    next.note(text);
    next.write(ArtifactKind::Brief, text.into());
    next.reset_rounds();
    Ok(())
}
