//! `kahctl send`: a message from the user to the agents.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{Agent, Party, Request, Result, Sent};

use super::SlotOption;
use crate::daemon::Daemon;
use crate::input::read_text;
use crate::output::Format;

#[derive(Args)]
pub struct Arguments {
    /// Who gets the message: an agent's name, or all
    #[arg(long, value_name = "AGENT", value_parser = parse_recipient)]
    to: Recipient,
    /// The message, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    #[command(flatten)]
    slot: SlotOption,
}

/// `None` stands for every agent of the slot. The alias keeps clap from making `--to` optional.
type Recipient = Option<Agent>;

fn parse_recipient(word: &str) -> std::result::Result<Recipient, String> {
    match word.to_ascii_lowercase().as_str() {
        "all" | "both" => Ok(None),
        name => name.parse().map(Some),
    }
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let text = if arguments.text == "-" {
        read_text("text", "-".as_ref())?
    } else {
        arguments.text
    };
    let sent: Sent = Daemon::here()?.call(Request::UserSend {
        slot: arguments.slot.chosen(),
        to: arguments.to,
        text,
    })?;
    format.report(&sent, |sent, text| {
        let names: Vec<_> = sent.to.iter().map(Party::name).collect();
        let whose = if names.len() > 1 { "the slowest: " } else { "" };
        text.line(format!(
            "Sent to {} ({whose}{}).",
            names.join(", "),
            sent.peer
        ));
        if let Some(notice) = &sent.notice {
            text.line(notice);
        }
    })
}
