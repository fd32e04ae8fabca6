//! The command line, the MCP shim and the hook. They decide no rule: each is a thin view of the daemon's requests.

#[macro_use]
mod output;

mod checks;
mod client;
mod commands;
mod git;
mod hook;
mod input;
mod mcp;
mod multiplexer;
mod project;
mod setup;
mod shell;

use std::process::ExitCode;

use clap::Parser;

pub use commands::Cli;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let format = output::Format { json: cli.json };
    cli.command.run(format).unwrap_or_else(|refusal| format.refuse(&refusal))
}
