use std::path::Path;

use kah_proto::text::count;
use kah_proto::{
    BRIDGE_DIR, Code, Policy, Presence, Request, Result, SENTENCE_TO_TYPE, SlotStatus, TaskList,
};

use super::{Finding, fault};
use crate::daemon::Daemon;
use crate::git;

fn daemon(root: &str) -> Result<Daemon> {
    Daemon::new(Some(root.into()))
}

/// A slot is named so that a broken policy, which has its own check, is not in the way.
fn slots(root: &str) -> Result<Vec<SlotStatus>> {
    let policy: Policy = daemon(root)?.call(Request::Policy).unwrap_or_default();
    daemon(root)?.call(Request::Status {
        slot: Some(policy.default_slot),
        all: true,
    })
}

pub fn served(root: &str) -> Finding {
    slots(root).map(|_| root.into())
}

pub fn policy(root: &str) -> Finding {
    let policy: Policy = daemon(root)?.call(Request::Policy)?;
    let designer = policy.designer_model.as_deref().unwrap_or("any model");
    Ok(if policy.enabled {
        format!("tasks are on, designed by {designer}")
    } else {
        "tasks are off".into()
    })
}

pub fn store(root: &str) -> Finding {
    let list: TaskList = daemon(root)?.call(Request::ListTasks)?;
    let of_slots = slots(root)?.into_iter().flat_map(|slot| slot.problems);
    let damage = list
        .problems
        .into_iter()
        .chain(of_slots)
        .find(|problem| problem.code != Code::InvalidInput);
    damage.map_or_else(
        || Ok(format!("sound, with {}", count(list.tasks.len(), "task"))),
        Err,
    )
}

pub fn untracked(root: &Path) -> Finding {
    if git::tracks(root, BRIDGE_DIR) {
        return Err(fault(
            "Git tracks .bridge/, with its messages.",
            "Run `git rm -r --cached .bridge`, and commit.",
        ));
    }
    Ok(".bridge/ is not tracked".into())
}

pub fn wake_routes(root: &str) -> Finding {
    let mut found = Vec::new();
    for slot in slots(root)? {
        for agent in slot
            .agents
            .iter()
            .filter(|agent| agent.presence != Presence::NotConnected)
        {
            if agent.wake_route == "none" {
                return Err(fault(
                    format!(
                        "{} in slot `{}` cannot be woken.",
                        agent.agent.title(),
                        slot.slot
                    ),
                    format!(
                        "Update it, start it with `kahctl up`, or check `wake_routes` in workflow.json. Meanwhile type: {SENTENCE_TO_TYPE}"
                    ),
                ));
            }
            found.push(format!("{}: {}", agent.agent.title(), agent.wake_route));
        }
    }
    let keys = if crate::multiplexer::program().is_ok() {
        "tmux is installed"
    } else {
        "without tmux, only the clients' own routes"
    };
    Ok(if found.is_empty() {
        format!("no agent is connected; {keys}")
    } else {
        found.join("; ")
    })
}
