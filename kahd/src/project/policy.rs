//! The project's `workflow.json`. People edit it by hand, so it is read each time that it matters.

use std::cell::RefCell;
use std::sync::Arc;

use kah_proto::{Code, Policy, Refusal, Result};

use crate::store::Store;

pub struct PolicyFile {
    store: Arc<Store>,
    last_good: RefCell<Option<Policy>>,
}

impl PolicyFile {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            last_good: RefCell::default(),
        }
    }

    pub fn read(&self) -> Result<Policy> {
        let policy = self.store.policy()?;
        self.last_good.replace(Some(policy.clone()));
        Ok(policy)
    }

    /// The same, if it allows tasks.
    pub fn read_for_tasks(&self) -> Result<Policy> {
        let policy = self.read()?;
        if !policy.enabled {
            return Err(Refusal::new(
                Code::WorkflowOff,
                "The workflow is off in this project.",
                "The user turns it on with `kahctl init --workflow`.",
            ));
        }
        Ok(policy)
    }

    pub fn last_good(&self) -> Option<Policy> {
        self.last_good.borrow().clone()
    }
}
