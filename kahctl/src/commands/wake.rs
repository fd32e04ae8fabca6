//! `kahctl wake`: sends wake-ups, and waits to see whether they arrive.

use std::process::ExitCode;

use clap::Args;
use kah_proto::{
    Agent, AgentStatus, Code, Refusal, Request, Result, SENTENCE_TO_TYPE, SlotStatus, WakeOutcome,
    Waking,
};
use serde_json::json;

use super::SlotOption;
use crate::daemon::Daemon;
use crate::output::{Format, with_progress};

#[derive(Args)]
pub struct Arguments {
    /// Who to wake [default: whoever's turn it is, else those with unread messages]
    agent: Option<Agent>,
    #[command(flatten)]
    slot: SlotOption,
}

pub fn run(arguments: Arguments, format: Format) -> Result<ExitCode> {
    let mut daemon = Daemon::here()?;
    let slot = arguments.slot.chosen();
    let Waking(agents) = daemon.call(Request::Wake {
        slot: slot.clone(),
        agent: arguments.agent,
    })?;
    let statuses = with_progress("Waking", || wait_for_outcomes(&mut daemon, slot, &agents))?;

    let mut lines = Vec::new();
    for status in &statuses {
        let Some(wake) = &status.last_wake else {
            continue;
        };
        let agent = status.agent.title();
        if matches!(wake.outcome, WakeOutcome::Failed | WakeOutcome::GivenUp) {
            return Err(Refusal::new(
                Code::Unreachable,
                format!("{agent} cannot be woken: {}.", wake.detail),
                format!("Type to it: {SENTENCE_TO_TYPE}"),
            ));
        }
        lines.push(format!(
            "{agent}: wake-up {} ({}).",
            wake.outcome, wake.detail
        ));
    }
    format.report(&json!({"agents": statuses}), |_, text| {
        for line in lines {
            text.line(line);
        }
        if agents.is_empty() {
            text.line("It is no agent's turn, and none has anything to read.");
        }
    })
}

/// The status of each of `agents`, once no wake-up is still being sent to them.
fn wait_for_outcomes(
    daemon: &mut Daemon,
    slot: Option<String>,
    agents: &[Agent],
) -> Result<Vec<AgentStatus>> {
    let mut seen = None;
    loop {
        seen = Some(daemon.call(Request::Watch { seen })?);
        let slots: Vec<SlotStatus> = daemon.call(Request::Status {
            slot: slot.clone(),
            all: false,
            is_quick: true,
        })?;
        let mut statuses: Vec<_> = slots.into_iter().flat_map(|slot| slot.agents).collect();
        statuses.retain(|status| agents.contains(&status.agent));
        if !statuses.iter().any(is_being_woken) {
            return Ok(statuses);
        }
    }
}

fn is_being_woken(status: &AgentStatus) -> bool {
    let wake = status.last_wake.as_ref();
    wake.is_some_and(|wake| wake.outcome == WakeOutcome::Sending)
}
