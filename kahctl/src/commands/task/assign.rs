//! `kahctl task assign`: gives a role to another agent in the middle of a task.

use std::process::ExitCode;

use clap::Args;
use kah_proto::text::excerpt;
use kah_proto::{Action, Agent, Refusal, Result, Role, Seen};

use super::step;
use super::target::Target;
use crate::commands::SlotOption;
use crate::daemon::Daemon;
use crate::output::Format;

// clap cannot leave out the first of three words, so they are sorted out here.
#[derive(Args)]
#[command(override_usage = "kahctl task assign [OPTIONS] [ID] <ROLE> <AGENT>")]
pub struct Arguments {
    /// A task's id or a unique prefix of it [default: the slot's active task]; then designer, reviewer, implementer
    /// or validator; then the agent's name
    #[arg(value_name = "WORDS")]
    words: Vec<String>,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let (id, role, agent) = match &arguments.words[..] {
        [role, agent] => (None, role, agent),
        [id, role, agent] => (Some(id.clone()), role, agent),
        [] | [_] => return Err(misused("Name a role and an agent.")),
        _ => return Err(misused("One command assigns one role to one agent.")),
    };
    let role = parse_role(role, agent)?;
    let agent = agent.parse().map_err(|why| misused(&format!("{why}.")))?;
    let target = Target {
        id,
        slot: arguments.slot,
    };
    let mut daemon = Daemon::here()?;
    let action = Action::Assign { role, agent };
    let mut reply = step::send(&mut daemon, target.selector(), action, Seen::default())?;
    step::doubt_names(&mut daemon, &mut reply, &[agent]);
    format.report(&reply, step::describe)
}

/// `next_word` shows what the user meant, if `word` is no role.
fn parse_role(word: &str, next_word: &str) -> Result<Role> {
    if let Ok(role) = word.parse() {
        return Ok(role);
    }
    let problem = match (word.parse::<Agent>(), next_word.parse::<Role>()) {
        (Ok(agent), Ok(role)) => format!("The role comes before the agent: `{role} {agent}`."),
        (Err(_), Ok(role)) => format!("Name the agent that becomes the {role}."),
        (_, Err(_)) => format!("{:?} is not a role.", excerpt(word, 60)),
    };
    Err(misused(&problem))
}

fn misused(problem: &str) -> Refusal {
    let roles = Role::NAMES.join(", ");
    let hint = format!("Run `kahctl task assign [ID] ROLE AGENT`. ROLE is one of: {roles}.");
    Refusal::invalid(problem, hint)
}
