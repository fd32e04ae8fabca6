use std::process::ExitCode;

use clap::Args;
use kah_proto::{HistoryPage, HistoryStart, LoggedMessage, Party, Request, Result};

use super::SlotOption;
use crate::daemon::{Daemon, next_change};
use crate::output::{BOLD, CYAN, DIM, Format, GREEN, Text, YELLOW, json_text, local_time};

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
    let mut start = arguments
        .last
        .map_or(HistoryStart::Beginning, HistoryStart::Last);
    let (mut shown, mut seen) = (0, None);
    loop {
        let page: HistoryPage = daemon.call(Request::History {
            slot: arguments.slot.chosen(),
            start,
        })?;
        start = HistoryStart::After(page.next);
        // Page by page, so that a long conversation never has to fit in memory.
        let mut text = Text::default();
        for logged in &page.messages {
            match (format.json, arguments.follow) {
                (false, _) => describe(logged, &mut text),
                (true, true) => _ = text.line(json_text(logged, false)),
                (true, false) => {
                    _ = text
                        .line(if shown == 0 { "{\"messages\": [" } else { "," })
                        .plain(json_text(logged, false))
                }
            }
            shown += 1;
        }
        let finished = !page.has_more && !arguments.follow;
        match (finished, format.json, shown) {
            (true, true, 0) => text.line("{\"messages\": []}"),
            (true, true, _) => text.line("\n]}"),
            (true, false, 0) => text.line(format!("No messages in slot `{}`.", page.slot)),
            _ => &mut text,
        }
        .print();
        if finished {
            return Ok(ExitCode::SUCCESS);
        }
        if !page.has_more {
            seen = Some(next_change(daemon.project(), seen)?);
        }
    }
}

fn describe(logged: &LoggedMessage, text: &mut Text) {
    let message = &logged.message;
    let colour = match message.sender {
        Party::Claude => YELLOW,
        Party::Codex => CYAN,
        Party::User => GREEN,
        Party::Harness => DIM,
    };
    let to: Vec<_> = logged.to.iter().map(|agent| agent.name()).collect();
    text.styled(colour | BOLD.get_effects(), message.sender)
        .plain(format_args!(" → {}", to.join(", ")));
    text.styled(
        DIM,
        format_args!("  #{} {}", message.turn, local_time(&message.timestamp)),
    );
    text.styled(
        YELLOW,
        if logged.unread_by.is_empty() {
            ""
        } else {
            "  unread"
        },
    )
    .end();
    // Indented, so that no message can pass for the heading of another.
    message
        .content
        .lines()
        .for_each(|line| _ = text.line(format_args!("  {line}")));
    message.attachments.iter().for_each(|file| {
        _ = text
            .styled(DIM, format_args!("  attached: {}", file.path))
            .end()
    });
    text.end();
}
