//! The command line, the MCP shim and the hook. They decide no rule: each is a thin view of the daemon's requests.

#[macro_use]
mod output;

mod before;
mod checks;
mod clients;
mod commands;
mod daemon;
mod git;
mod hook;
mod input;
mod interrupt;
mod json_rpc;
mod mcp;
mod multiplexer;
mod overwrite;
mod project;
mod prompts;
mod review;
mod service;
mod setup;
mod shell;
mod terminal;
mod ui;

use std::process::ExitCode;

use clap::Parser;

pub use commands::Cli;

/// `service_file` is the template in `packaging/service/` for this system.
pub fn main(service_file: &str) -> ExitCode {
    // The clients run these two all the time, and building the parser would be a good part of their cost.
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    match words
        .iter()
        .map(|word| word.to_str().unwrap_or_default())
        .collect::<Vec<_>>()[..]
    {
        ["hook", "--agent", agent] if let Ok(agent) = agent.parse() => return hook::run(agent),
        ["statusline", "render"] => return commands::statusline::render(false),
        ["statusline", "render", "--segment"] => return commands::statusline::render(true),
        #[cfg(unix)]
        [checks::supervisor::ARGUMENT, _, ..] => {
            return checks::supervisor::run(&words[1], &words[2..]);
        }
        _ => {}
    }
    let cli = Cli::parse();
    let format = output::Format { json: cli.json };
    cli.command
        .run(format, service_file)
        .unwrap_or_else(|refusal| format.refuse(&refusal))
}
