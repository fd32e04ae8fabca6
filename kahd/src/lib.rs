//! The per-user daemon. `docs/code-map.md` says what each module may never do.

mod agents;
mod ids;
mod mailbox;
mod project;
mod server;
mod store;
mod tree;
mod workflow;

use std::process::ExitCode;

use clap::Parser;

/// The kah daemon: one for each user, serving all projects. Any kah client starts it when it is needed.
#[derive(Parser)]
#[command(name = "kahd", version)]
struct Arguments {
    /// Run in the background, and return once the daemon is ready
    #[arg(long)]
    detach: bool,
}

pub fn main() -> ExitCode {
    match server::run(Arguments::parse().detach) {
        Ok(()) => ExitCode::SUCCESS,
        Err(refusal) => {
            eprintln!("{}\n{}", refusal.message, refusal.hint);
            ExitCode::FAILURE
        }
    }
}
