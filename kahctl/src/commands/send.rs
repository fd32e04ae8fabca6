//! `kahctl send`: a message from the user to the agents.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{Agent, Request, Result, Sent};

use super::SlotOption;
use crate::daemon::Daemon;
use crate::input::read_text;
use crate::output::Format;

#[derive(Args)]
pub struct Arguments {
    /// Who gets the message
    #[arg(long, value_parser = ["claude", "codex", "both"], ignore_case = true)]
    to: String,
    /// The message, or - to read it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let to = match arguments.to.parse() {
        Ok(agent) => vec![agent],
        Err(_) => Agent::ALL.to_vec(),
    };
    let text = if arguments.text == "-" {
        read_text("text", "-".as_ref())?
    } else {
        arguments.text
    };
    let sent: Sent = Daemon::here()?.call(Request::UserSend {
        slot: arguments.slot.chosen(),
        to,
        text,
    })?;
    format.report(&sent, |sent, text| {
        text.line(format!("Sent to {} ({}).", arguments.to, sent.peer));
    })
}
