use std::process::ExitCode;

use clap::Args;
use kah_proto::{
    Agent, AgentStatus, Code, Refusal, Request, Result, SENTENCE_TO_TYPE, SlotStatus, WakeOutcome,
    Waking,
};
use serde_json::json;

use super::{SlotOption, named};
use crate::daemon::Daemon;
use crate::output::{Format, with_progress};

#[derive(Args)]
pub struct Arguments {
    /// Who to wake [default: whoever's turn it is, else those with unread messages]
    #[arg(value_parser = named::<Agent>(Agent::NAMES), ignore_case = true)]
    agent: Option<Agent>,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let (mut daemon, slot) = (Daemon::here()?, arguments.slot.chosen());
    let Waking(agents) = daemon.call(Request::Wake {
        slot: slot.clone(),
        agent: arguments.agent,
    })?;
    let outcome = |status: &AgentStatus| status.last_wake.as_ref().map(|wake| wake.outcome);
    let tried = with_progress("Waking", || {
        let mut seen = None;
        loop {
            seen = Some(daemon.call(Request::Watch { seen })?);
            let slots: Vec<SlotStatus> = daemon.call(Request::Status {
                slot: slot.clone(),
                all: false,
            })?;
            let tried: Vec<_> = slots
                .into_iter()
                .flat_map(|slot| slot.agents)
                .filter(|a| agents.contains(&a.agent))
                .collect();
            if tried
                .iter()
                .all(|status| outcome(status) != Some(WakeOutcome::Sending))
            {
                return Ok::<_, Refusal>(tried);
            }
        }
    })?;
    let wakes = || {
        tried
            .iter()
            .filter_map(|status| Some((status.agent.title(), status.last_wake.as_ref()?)))
    };
    if let Some((agent, wake)) =
        wakes().find(|(_, wake)| matches!(wake.outcome, WakeOutcome::Failed | WakeOutcome::GivenUp))
    {
        let message = format!("{agent} cannot be woken: {}.", wake.detail);
        return Err(Refusal::new(
            Code::Unreachable,
            message,
            format!("Type to it: {SENTENCE_TO_TYPE}"),
        ));
    }
    format.report(&json!({"agents": tried}), |_, text| {
        wakes().for_each(|(agent, wake)| {
            _ = text.line(format_args!(
                "{agent}: wake-up {} ({}).",
                wake.outcome, wake.detail
            ))
        });
        if agents.is_empty() {
            text.line("It is no agent's turn, and neither has anything to read.");
        }
    })
}
