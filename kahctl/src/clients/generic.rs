//! A client that kah does not know. A known client also behaves like this wherever it says nothing else.

use std::sync::Arc;

use kah_proto::Pane;
use kah_proto::process::Process;

use super::{Hooks, Launch, Session};
use crate::multiplexer;

/// Hooks in the format that most clients share.
pub struct GenericHooks;

impl Hooks for GenericHooks {}

/// A session that can be reached only through its terminal.
struct GenericSession {
    process: Process,
}

impl Session for GenericSession {
    fn pane(&self, _thread: Option<&str>) -> Option<Pane> {
        multiplexer::pane_of(self.process, |name| std::env::var(name).ok())
    }
}

pub fn session(process: Process) -> Arc<dyn Session> {
    Arc::new(GenericSession { process })
}

pub fn arguments(launch: &Launch) -> Vec<String> {
    match launch.model {
        Some(model) => vec![format!("--model={model}")],
        None => Vec::new(),
    }
}
