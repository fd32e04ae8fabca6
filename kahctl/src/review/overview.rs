//! The status of all projects, for `status --all` and the page's first screen.

use kah_proto::{Refusal, Request, Result, SlotStatus};
use serde::Serialize;

use crate::daemon::Daemon;

#[derive(Default, Serialize)]
pub struct Overview {
    pub slots: Vec<SlotStatus>,
    /// Why some projects could not be opened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Refusal>,
}

impl Overview {
    /// Asks for every slot of `projects`. `connect` makes the connection for one project.
    pub fn of(
        projects: &[String],
        is_quick: bool,
        connect: impl Fn(Option<String>) -> Result<Daemon>,
    ) -> Self {
        let mut overview = Self::default();
        for project in projects {
            let daemon = connect(Some(project.clone()));
            match daemon.and_then(|daemon| all_slots(daemon, is_quick)) {
                Ok(slots) => overview.slots.extend(slots),
                Err(refusal) => overview.problems.push(refusal),
            }
        }
        overview
    }
}

fn all_slots(mut daemon: Daemon, is_quick: bool) -> Result<Vec<SlotStatus>> {
    daemon.call(Request::Status {
        slot: None,
        all: true,
        is_quick,
    })
}
