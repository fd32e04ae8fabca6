//! A project's settings.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{Agent, Cast, Role, Route};

/// The settings of `workflow.json`. A task keeps the ones that held when the user created or last resumed it.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub enabled: bool,
    pub default_slot: String,
    /// The cast that a new task starts with. After that the task has its own.
    pub roles: Cast,
    pub designer_model: Option<String>,
    pub reviewer_model: Option<String>,
    pub implementer_model: Option<String>,
    pub validator_model: Option<String>,
    pub max_review_rounds: u32,
    pub max_validation_rounds: u32,
    pub max_auto_exchanges: u32,
    pub check_timeout_s: u32,
    pub check_before: bool,
    pub max_record_mib: u32,
    pub ignore: Vec<String>,
    /// Always read from the present file, since it is no rule of a task.
    pub wake_routes: Vec<Route>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            enabled: false,
            default_slot: "default".into(),
            roles: Cast::default(),
            designer_model: None,
            reviewer_model: None,
            implementer_model: None,
            validator_model: None,
            max_review_rounds: 2,
            max_validation_rounds: 2,
            max_auto_exchanges: 30,
            check_timeout_s: 1800,
            check_before: true,
            max_record_mib: 256,
            ignore: Vec::new(),
            wake_routes: Route::ALL.to_vec(),
        }
    }
}

/// A model that a role's steps must come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RequiredModel<'a> {
    pub name: &'a str,
    /// The role whose `_model` key requires it.
    pub key: Role,
}

impl Policy {
    /// A validator without a model of its own takes the designer's, while one agent holds both roles.
    pub fn model_of_role(&self, role: Role, cast: &Cast) -> Option<RequiredModel<'_>> {
        let own = match role {
            Role::Designer => &self.designer_model,
            Role::Reviewer => &self.reviewer_model,
            Role::Implementer => &self.implementer_model,
            Role::Validator => &self.validator_model,
        };
        match own {
            Some(name) => Some(RequiredModel { name, key: role }),
            None if role == Role::Validator && cast.validator == cast.designer => {
                self.model_of_role(Role::Designer, cast)
            }
            None => None,
        }
    }

    /// The model that `agent` should start with: that of the first of its roles which requires one.
    pub fn model_of_agent(&self, agent: Agent, cast: &Cast) -> Option<&str> {
        let mut roles = cast.roles_of(agent).into_iter();
        let required = roles.find_map(|role| self.model_of_role(role, cast))?;
        Some(required.name)
    }
}
