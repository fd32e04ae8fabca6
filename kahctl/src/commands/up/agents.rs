//! Which agents `up` opens, and with what command.

use std::path::Path;

use kah_proto::{
    Agent, Cast, Policy, Presence, Refusal, Request, Result, Selector, SlotStatus, TaskDetail,
};

use crate::clients::{self, Client, Launch};
use crate::daemon::Daemon;

/// Who holds the roles in a slot, and the policy that names their models.
pub struct Lineup {
    pub cast: Cast,
    policy: Policy,
}

/// What to do about each agent that is missing.
#[derive(Default)]
pub struct Plan {
    /// Each with its command line.
    pub to_open: Vec<(Agent, Vec<String>)>,
    /// Why an agent is not opened, and what the user can do.
    pub notices: Vec<String>,
}

impl Lineup {
    /// The active task's, else the policy's. A folder that is no project yet has the default.
    pub fn of_slot(project: &str, slot: Option<&str>) -> Result<Self> {
        let mut daemon = Daemon::new(Some(project.into()))?;
        let active = Selector {
            id: None,
            slot: slot.map(String::from),
        };
        if let Ok(detail) = daemon.call::<Box<TaskDetail>>(Request::TaskDetail(active))
            && detail.task.state.is_active()
        {
            return Ok(Self {
                cast: detail.task.roles,
                policy: detail.policy,
            });
        }
        let policy: Policy = daemon.call(Request::Policy).unwrap_or_default();
        Ok(Self {
            cast: policy.roles,
            policy,
        })
    }

    /// For the agents that hold a role and are not `present`.
    pub fn plan(&self, root: &Path, present: &[Agent], has_named_slot: bool) -> Result<Plan> {
        let mut plan = Plan::default();
        for agent in self.cast.agents() {
            if present.contains(&agent) {
                continue;
            }
            let Some(client) = clients::of_agent(agent) else {
                let Refusal { message, hint, .. } = clients::unknown(agent);
                plan.notices.push(format!("{message} {hint}"));
                continue;
            };
            if !client.is_registered(root) {
                plan.notices.push(format!(
                    "`{agent}` holds a role, but is not set up here. Run `kahctl init --agent {agent}`, then `kahctl up` again."
                ));
                continue;
            }
            let launch = Launch {
                model: self.policy.model_of_agent(agent, &self.cast),
                has_named_slot,
            };
            plan.to_open.push((agent, command_line(client, &launch)?));
        }
        Ok(plan)
    }
}

fn command_line(client: &dyn Client, launch: &Launch) -> Result<Vec<String>> {
    let Ok(program) = which::which(client.program()) else {
        return Err(Refusal::invalid(
            format!("`{}` is not on PATH.", client.program()),
            "Install it, and sign in once. Or give its roles to another agent, with `roles` in .bridge/workflow.json.",
        ));
    };
    let mut line = vec![program.display().to_string()];
    line.extend(client.arguments(launch));
    Ok(line)
}

/// The agents that have joined the slot, wherever their windows are.
pub fn connected(project: &str, slot: Option<&str>) -> Result<Vec<Agent>> {
    let request = Request::Status {
        slot: slot.map(String::from),
        all: false,
        is_quick: true,
    };
    let slots: Vec<SlotStatus> = Daemon::new(Some(project.into()))?.call(request)?;
    let mut connected = Vec::new();
    for status in slots.iter().flat_map(|slot| &slot.agents) {
        if status.presence != Presence::NotConnected {
            connected.push(status.agent);
        }
    }
    Ok(connected)
}
