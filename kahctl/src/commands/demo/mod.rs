//! A whole task through the real daemon and shims. Only the two agents are stand-ins.

mod scratch;
mod script;
mod stand_in;

use std::process::ExitCode;

use clap::Args;
use kah_proto::{Agent, Refusal, Result};

use crate::output::is_interactive;

#[derive(Args)]
pub struct Arguments {
    /// Approve and complete without asking
    #[arg(long, short)]
    yes: bool,
    /// Only be this agent's client, which starts its shim and runs its commands
    #[arg(long, hide = true)]
    client_of: Option<Agent>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    if let Some(agent) = arguments.client_of {
        return stand_in::run_client(agent);
    }
    if !arguments.yes && !is_interactive() {
        let message = "The demo asks you to approve, and there is no terminal to ask on.";
        return Err(Refusal::invalid(message, "Run `kahctl demo --yes`."));
    }
    crate::checks::find_bash()?;
    let scratch = scratch::Scratch::new()?;
    script::play(&scratch, arguments.yes)?;
    Ok(ExitCode::SUCCESS)
}
