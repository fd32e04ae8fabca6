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
    // The clients run `hook` and `statusline` very often, and building clap's
    // parser would be a large part of their cost. So these are matched by hand.
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let mut words = Vec::new();
    for argument in &arguments {
        words.push(argument.to_str().unwrap_or_default());
    }
    match words[..] {
        ["hook", "--agent", agent] if let Ok(agent) = agent.parse() => return hook::run(agent),
        ["statusline", "render"] => return commands::statusline::render(false),
        ["statusline", "render", "--segment"] => return commands::statusline::render(true),
        #[cfg(unix)]
        [checks::supervisor::ARGUMENT, _, ..] => {
            return checks::supervisor::run(&arguments[1], &arguments[2..]);
        }
        _ => {}
    }
    let cli = Cli::parse();
    let format = output::Format { json: cli.json };
    match cli.command.run(format, service_file) {
        Ok(code) => code,
        Err(refusal) => format.refuse(&refusal),
    }
}
