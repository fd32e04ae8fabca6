//! Checks of the project, most of them through the daemon.

use std::path::Path;

use kah_proto::text::count;
use kah_proto::{
    AgentStatus, BRIDGE_DIR, Code, Policy, Presence, Refusal, Request, Result, Role,
    SENTENCE_TO_TYPE, SlotStatus, TaskList, WakeOutcome, process,
};

use crate::clients::{Client, Finding};
use crate::daemon::Daemon;
use crate::project::Hints;
use crate::{git, multiplexer};

fn daemon(root: &str) -> Result<Daemon> {
    Daemon::new(Some(root.into()))
}

/// A slot is named so that a broken policy, which has its own check, is not in the way.
fn slots(root: &str) -> Result<Vec<SlotStatus>> {
    let policy: Policy = daemon(root)?.call(Request::Policy).unwrap_or_default();
    daemon(root)?.call(Request::Status {
        slot: Some(policy.default_slot),
        all: true,
        is_quick: true,
    })
}

pub fn served(root: &str) -> Finding {
    slots(root).map(|_| root.into())
}

pub fn policy(root: &str) -> Finding {
    let policy: Policy = daemon(root)?.call(Request::Policy)?;
    if !policy.enabled {
        return Ok("tasks are off".into());
    }
    let mut roles = Vec::new();
    for &role in Role::ALL {
        let mut text = format!("{role} {}", policy.roles.agent(role));
        if let Some(model) = policy.model_of_role(role, &policy.roles) {
            text += &format!(" ({})", model.name);
        }
        roles.push(text);
    }
    Ok(format!("tasks are on; {}", roles.join(", ")))
}

pub fn store(root: &str) -> Finding {
    let list: TaskList = daemon(root)?.call(Request::ListTasks)?;
    let mut problems = list.problems;
    for slot in slots(root)? {
        problems.extend(slot.problems);
    }
    // A broken policy has its own check.
    problems.retain(|problem| problem.code != Code::InvalidInput);
    match problems.into_iter().next() {
        Some(damage) => Err(damage),
        None => Ok(format!("sound, with {}", count(list.tasks.len(), "task"))),
    }
}

pub fn untracked(root: &Path) -> Finding {
    if git::tracks(root, BRIDGE_DIR) {
        return Err(Refusal::invalid(
            "Git tracks .bridge/, with its messages.",
            "Run `git rm -r --cached .bridge`, and commit.",
        ));
    }
    Ok(".bridge/ is not tracked".into())
}

/// Every open window must have joined, and every connected agent must be within reach.
pub fn wake_routes(root: &str, clients: &[&dyn Client]) -> Finding {
    let mut connected = Vec::new();
    let mut found = Vec::new();
    for slot in slots(root)? {
        for agent in &slot.agents {
            if agent.presence != Presence::NotConnected {
                require_reachable(agent, &slot.slot)?;
                connected.push(agent.agent);
                found.push(format!("{}: {}", agent.agent.title(), agent.wake_route));
            }
        }
    }
    for &client in clients {
        if !connected.contains(&client.agent()) {
            require_no_window(client, root)?;
        }
    }
    if !found.is_empty() {
        return Ok(found.join("; "));
    }
    let routes = match multiplexer::program() {
        Some(_) => "tmux is installed",
        None => "without tmux, only the clients' own routes",
    };
    Ok(format!("no agent is connected; {routes}"))
}

fn require_reachable(agent: &AgentStatus, slot: &str) -> Result<()> {
    let name = agent.agent;
    let title = name.title();
    if agent.wake_route == "none" {
        return Err(Refusal::invalid(
            format!("{title} in slot `{slot}` cannot be woken."),
            format!(
                "Update it, start it with `kahctl up`, or check `wake_routes` in workflow.json. Meanwhile type: {SENTENCE_TO_TYPE}"
            ),
        ));
    }
    match &agent.last_wake {
        Some(wake) if matches!(wake.outcome, WakeOutcome::Failed | WakeOutcome::GivenUp) => {
            Err(Refusal::invalid(
                format!("{title} in slot `{slot}` was not woken: {}.", wake.detail),
                format!(
                    "Fix that, then run `kahctl wake {name}`. Meanwhile type: {SENTENCE_TO_TYPE}"
                ),
            ))
        }
        _ => Ok(()),
    }
}

/// A window that has not joined is neither woken nor gated.
fn require_no_window(client: &dyn Client, root: &str) -> Result<()> {
    for window in client.open_windows() {
        let Some(folder) = process::current_folder(window.pid) else {
            continue;
        };
        if Hints::default()
            .project_from(&folder)
            .is_ok_and(|project| project == root)
        {
            let title = client.title();
            return Err(Refusal::invalid(
                format!(
                    "{title} is open here (process {}), but has not joined.",
                    window.pid
                ),
                "Answer its first questions. If it has none, it started before `kahctl init` or has lost the bridge: restart it.",
            ));
        }
    }
    Ok(())
}
