//! Which clients `doctor` checks. Nobody should get a failure for a client that they do not use.

use std::path::Path;

use kah_proto::{Policy, Request, TaskList};

use crate::clients::{self, Client};
use crate::daemon::Daemon;

/// Those that tasks need, and those that are installed and either hold a role or are set up. `root` is `None` where
/// the daemon cannot be asked about a project.
pub fn clients_to_check(root: Option<&str>) -> Vec<&'static dyn Client> {
    let mut policy = Policy::default();
    let mut needed = Vec::new();
    if let Some(root) = root
        && let Ok(mut daemon) = Daemon::new(Some(root.into()))
    {
        // A broken policy and a damaged task have checks of their own.
        policy = daemon.call(Request::Policy).unwrap_or_default();
        if let Ok(list) = daemon.call::<TaskList>(Request::ListTasks) {
            let active = list.tasks.iter().filter(|task| task.state.is_active());
            needed.extend(active.flat_map(|task| task.roles.agents()));
        }
    }
    let holders = policy.roles.agents();
    if policy.enabled {
        needed.extend(&holders);
    }

    let mut chosen = Vec::new();
    for &client in clients::ALL {
        let agent = client.agent();
        let is_set_up = root.is_some_and(|root| client.is_registered(Path::new(root)));
        let is_wanted = is_set_up || holders.contains(&agent);
        let is_installed = which::which(client.program()).is_ok();
        if needed.contains(&agent) || (is_wanted && is_installed) {
            chosen.push(client);
        }
    }
    // With no client at all, the user needs to hear what to install.
    if chosen.is_empty() {
        return clients::of_cast(&policy.roles);
    }
    chosen
}
