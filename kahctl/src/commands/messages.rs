//! `kahctl messages`: the conversation of a slot.

use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use clap::Args;
use kah_proto::{Agent, HistoryPage, HistoryStart, LoggedMessage, Party, Request, Result};

use super::SlotOption;
use crate::daemon::{Daemon, next_change};
use crate::output::{DIM, Format, GREEN, Text, YELLOW, json_text, local_time};

/// Green is the user's, and red is for errors.
const AGENT_COLOURS: [AnsiColor; 5] = [
    AnsiColor::Magenta,
    AnsiColor::Cyan,
    AnsiColor::Yellow,
    AnsiColor::Blue,
    AnsiColor::BrightMagenta,
];

#[derive(Args)]
pub struct Arguments {
    /// Go on showing messages as they come; with --json, one to a line
    #[arg(long, short)]
    follow: bool,
    /// Start with the last N messages
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<u32>,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut daemon = Daemon::here()?;
    let mut start = match arguments.last {
        Some(count) => HistoryStart::Last(count),
        None => HistoryStart::Beginning,
    };
    let mut is_first = true;
    let mut seen = None;
    loop {
        let page: HistoryPage = daemon.call(Request::History {
            slot: arguments.slot.chosen(),
            start,
        })?;
        start = HistoryStart::After(page.next);
        // Page by page, so that a long conversation never has to fit in memory.
        let mut text = Text::default();
        for logged in &page.messages {
            if !format.json {
                describe(logged, &mut text);
            } else if arguments.follow {
                text.line(json_text(logged, false));
            } else {
                text.line(if is_first { "{\"messages\": [" } else { "," });
                text.plain(json_text(logged, false));
            }
            is_first = false;
        }
        let finished = !page.has_more && !arguments.follow;
        if finished {
            end_list(is_first, &page.slot, format, &mut text);
        }
        text.print();
        if finished {
            return Ok(ExitCode::SUCCESS);
        }
        if !page.has_more {
            seen = Some(next_change(daemon.project(), seen)?);
        }
    }
}

fn end_list(is_empty: bool, slot: &str, format: Format, text: &mut Text) {
    if format.json && is_empty {
        text.line("{\"messages\": []}");
    } else if format.json {
        text.line("\n]}");
    } else if is_empty {
        text.line(format!("No messages in slot `{slot}`."));
    }
}

/// An agent's colour comes from its name, so that it is the same in every conversation.
fn colour_of(party: Party) -> Style {
    match party {
        Party::Agent(agent) => {
            let sum: usize = agent.name().bytes().map(usize::from).sum();
            AGENT_COLOURS[sum % AGENT_COLOURS.len()].on_default()
        }
        Party::User => GREEN,
        Party::Harness => DIM,
    }
}

fn describe(logged: &LoggedMessage, text: &mut Text) {
    let message = &logged.message;
    let to: Vec<_> = logged.to.iter().map(Party::name).collect();
    let time = local_time(&message.timestamp);
    text.styled(colour_of(message.sender).bold(), message.sender);
    text.plain(format_args!(" → {}", to.join(", ")));
    text.styled(DIM, format_args!("  #{} {time}", message.turn));
    if logged.to.contains(&Party::User) {
        text.styled(GREEN.bold(), "  for you");
    }
    if logged.unread_by.len() == logged.to.len() {
        text.styled(YELLOW, "  unread");
    } else if !logged.unread_by.is_empty() {
        let names: Vec<_> = logged.unread_by.iter().map(Agent::name).collect();
        text.styled(YELLOW, format_args!("  unread by {}", names.join(", ")));
    }
    text.end();
    // Indented, so that no message can look like the heading of another.
    for line in message.content.lines() {
        text.line(format_args!("  {line}"));
    }
    for file in &message.attachments {
        text.styled_line(DIM, format_args!("  attached: {}", file.path));
    }
    text.end();
}
