//! The daemon's answer to "what now?".

use kah_proto::TaskView;

use crate::output::{BOLD, CYAN, DIM, Text};

/// Who must act and why, with any question.
pub fn describe(task: &TaskView, text: &mut Text) {
    text.line(&task.next_action);
    question(task, text);
}

/// What an agent has asked, set off so that none of it passes for kah's own words.
pub fn question(task: &TaskView, text: &mut Text) {
    let Some(asked) = task.situation.as_ref().and_then(|it| it.question.as_ref()) else {
        return;
    };
    let mut lines = Vec::from_iter(asked.question.lines().map(String::from));
    lines.extend(asked.option_lines());
    for line in lines {
        text.styled(DIM, "│ ");
        text.styled_line(CYAN, line);
    }
}

/// Only where the user is needed.
pub fn next_command(task: &TaskView, text: &mut Text) {
    let situation = task.situation.as_ref().filter(|it| it.needs_user());
    if let Some(command) = situation.and_then(|it| it.next_command()) {
        text.plain("Next: ").styled_line(BOLD, command);
    }
}

/// The likeliest command, and then all the others.
pub fn choices(task: &TaskView, text: &mut Text) {
    let Some(situation) = &task.situation else {
        return;
    };
    let next = situation.next_command();
    if let Some(command) = next {
        text.plain("Next: ").styled_line(BOLD, command);
    }
    let others = situation.choices.iter();
    for offer in others.filter(|offer| Some(offer.command.as_str()) != next) {
        let Some(why) = &offer.blocked else {
            text.line(format_args!("  or: {}", offer.command));
            continue;
        };
        text.styled_line(DIM, format_args!(" not: {}", offer.command));
        if !situation.text.contains(&why.message) {
            text.styled_line(DIM, format_args!("      {}", why.message));
        }
    }
}
