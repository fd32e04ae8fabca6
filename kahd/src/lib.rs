//! The per-user daemon. `docs/code-map.md` says what each module may never do.

mod confined;
mod daemon;
mod globs;
mod ids;
mod observe;
mod project;
mod server;
mod slot;
mod store;
mod terminal;
mod tree;
mod workflow;

use std::process::ExitCode;

use clap::Parser;

/// The kah daemon: one for each user, serving all projects. Any kah client starts it when it is needed.
#[derive(Parser)]
#[command(name = "kahd", version)]
pub struct Arguments {
    /// Run in the background, and return once the daemon is ready
    #[arg(long)]
    detach: bool,
    /// Take over from a daemon that is running, as the user service does
    #[arg(long)]
    service: bool,
}

pub fn main() -> ExitCode {
    let Arguments { detach, service } = Arguments::parse();
    match server::run(detach, service) {
        Ok(()) => ExitCode::SUCCESS,
        Err(refusal) => {
            eprintln!("{}\n{}", refusal.message, refusal.hint);
            ExitCode::FAILURE
        }
    }
}
