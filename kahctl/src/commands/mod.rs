//! A file for each subcommand: parse, request, print.

mod daemon;
mod deinit;
mod demo;
mod doctor;
mod init;
mod installation;
mod messages;
mod prompts;
mod send;
mod service;
mod status;
pub mod statusline;
mod task;
mod ui;
mod up;
mod wake;

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, CommandFactory, Parser, Subcommand};
use kah_proto::{Agent, Result};

use crate::output::Format;
use crate::project::Hints;

/// Joins coding agents in one project: the designer designs, the reviewer reviews, you approve, the implementer
/// implements, the validator validates, you complete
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
    /// Set up this project, and register the bridge with the agents' clients
    Init(init::Arguments),
    /// Open the agents that hold roles, and a shell for you, side by side in tmux
    Up(up::Arguments),
    /// Say whose turn it is, and why nothing is happening
    Status(status::Arguments),
    /// Create tasks, follow them and decide on them
    #[command(subcommand)]
    Task(task::Command),
    /// Serve a local page for reviewing and deciding, for all projects
    Ui(ui::Arguments),
    /// Show the conversation, without marking anything as read
    Messages(messages::Arguments),
    /// Send a message to an agent, as the user
    Send(send::Arguments),
    /// Wake the agent whose turn it is
    Wake(wake::Arguments),
    /// Archive, search and export the prompts that you typed to Claude Code and Codex
    #[command(subcommand)]
    Prompts(prompts::Command),
    /// Add kah to Claude Code's status line
    Statusline(statusline::Arguments),
    /// Check the set-up, and say how to fix what is wrong; exit 1 on any failure
    Doctor,
    /// Take out what `init` put in; .bridge/ stays
    Deinit,
    /// Watch a whole task in a scratch repository, with scripted stand-ins for the agents
    Demo(demo::Arguments),
    /// Start, stop or inspect the daemon
    #[command(subcommand)]
    Daemon(daemon::Command),
    /// Have the daemon start when you log in, and again after a crash
    #[command(subcommand)]
    Service(service::Command),
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Handle the hook event on standard input; the clients run this
    Hook {
        /// Which client sends the event
        #[arg(long, value_name = "NAME")]
        agent: Agent,
    },
    /// Serve MCP on standard input and output; the clients start this
    Mcp {
        /// The name to join as: letters, digits and `-`
        #[arg(long, value_name = "NAME")]
        agent: Agent,
        /// The slot to join
        #[arg(long, value_name = "NAME")]
        slot: Option<String>,
    },
}

impl Command {
    pub fn run(self, format: Format, service_file: &str) -> Result<ExitCode> {
        match self {
            Self::Init(arguments) => init::run(arguments, format),
            Self::Prompts(command) => command.run(format),
            Self::Statusline(arguments) => statusline::run(arguments, format),
            Self::Ui(arguments) => ui::run(arguments, format),
            Self::Service(command) => command.run(format, service_file),
            Self::Deinit => deinit::run(format),
            Self::Doctor => doctor::run(format),
            Self::Up(arguments) => up::run(arguments, format),
            Self::Status(arguments) => status::run(arguments, format),
            Self::Wake(arguments) => wake::run(arguments, format),
            Self::Hook { agent } => Ok(crate::hook::run(agent)),
            Self::Completions { shell } => Ok(print_completions(shell)),
            Self::Task(command) => command.run(format),
            Self::Messages(arguments) => messages::run(arguments, format),
            Self::Send(arguments) => send::run(arguments, format),
            Self::Demo(arguments) => demo::run(arguments),
            Self::Daemon(command) => command.run(format),
            Self::Mcp { agent, slot } => crate::mcp::run(agent, slot).map(|()| ExitCode::SUCCESS),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> ExitCode {
    let name = program_name().unwrap_or_else(|| "kahctl".into());
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    crate::output::finish_write(std::io::stdout(), &script);
    ExitCode::SUCCESS
}

/// The name of this program's file, which is what the user types.
fn program_name() -> Option<String> {
    let path = std::env::current_exe().ok()?;
    let name = path.file_stem()?.to_str()?;
    Some(name.to_owned())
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
    /// `None` leaves the choice to the daemon, which takes the project's default slot.
    fn chosen(&self) -> Option<String> {
        self.slot.clone().or_else(|| Hints::from_env().slot)
    }
}
