//! A file for each subcommand: parse, request, print.

mod daemon;
mod demo;
mod init;
mod messages;
mod send;
mod task;

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use kah_proto::{Agent, Result};

use crate::output::Format;
use crate::project::Hints;

/// Joins Claude Code and Codex in one project: Claude designs, Codex reviews, you approve, Codex implements, Claude
/// validates, you complete
#[derive(Parser)]
#[command(name = "kahctl", version, max_term_width = 100)]
pub struct Cli {
    /// Report as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set up this project, and register the bridge with both clients
    Init(init::Arguments),
    /// Create tasks, follow them and decide on them
    #[command(subcommand)]
    Task(task::Command),
    /// Show the conversation, without marking anything as read
    Messages(messages::Arguments),
    /// Send a message to an agent, as the user
    Send(send::Arguments),
    /// Watch a whole task in a scratch repository, with scripted stand-ins for the agents
    Demo(demo::Arguments),
    /// Start, stop or inspect the daemon
    #[command(subcommand)]
    Daemon(daemon::Command),
    /// Serve MCP on standard input and output; the clients start this
    Mcp {
        /// Which agent the client is
        #[arg(long, value_parser = named::<Agent>(Agent::NAMES), ignore_case = true)]
        agent: Agent,
        /// The slot to join
        #[arg(long, value_name = "NAME")]
        slot: Option<String>,
    },
}

impl Command {
    pub fn run(self, format: Format) -> Result<ExitCode> {
        match self {
            Self::Init(arguments) => init::run(arguments, format),
            Self::Task(command) => command.run(format),
            Self::Messages(arguments) => messages::run(arguments, format),
            Self::Send(arguments) => send::run(arguments, format),
            Self::Demo(arguments) => demo::run(arguments),
            Self::Daemon(command) => command.run(format),
            Self::Mcp { agent, slot } => crate::mcp::run(agent, slot).map(|()| ExitCode::SUCCESS),
        }
    }
}

/// Parses one of the protocol's named values, and lists them in the help.
fn named<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = String> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

#[derive(Args, Clone)]
pub struct SlotOption {
    /// The slot [default: BRIDGE_SLOT, else the project's]
    #[arg(long, value_name = "NAME")]
    slot: Option<String>,
}

impl SlotOption {
    fn chosen(&self) -> Option<String> {
        self.slot.clone().or_else(|| Hints::from_env().slot)
    }
}
