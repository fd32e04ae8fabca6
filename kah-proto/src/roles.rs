//! The four roles of a task, and which agent holds each.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::Agent;

named_enum! {
    /// In the order in which they act.
    Role {
        Designer = "designer",
        Reviewer = "reviewer",
        Implementer = "implementer",
        Validator = "validator",
    }
}

/// One value for each role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
pub struct ByRole<T> {
    pub designer: T,
    pub reviewer: T,
    pub implementer: T,
    pub validator: T,
}

impl<T> ByRole<T> {
    pub fn get(&self, role: Role) -> &T {
        match role {
            Role::Designer => &self.designer,
            Role::Reviewer => &self.reviewer,
            Role::Implementer => &self.implementer,
            Role::Validator => &self.validator,
        }
    }

    pub fn set(&mut self, role: Role, value: T) {
        match role {
            Role::Designer => self.designer = value,
            Role::Reviewer => self.reviewer = value,
            Role::Implementer => self.implementer = value,
            Role::Validator => self.validator = value,
        }
    }
}

/// Which agent holds each role. One agent may hold several.
pub type Cast = ByRole<Agent>;

/// The roles that the user has named an agent for. The others keep their default.
pub type CastChoices = ByRole<Option<Agent>>;

impl Default for Cast {
    fn default() -> Self {
        Self {
            designer: Agent::named("claude"),
            reviewer: Agent::named("codex"),
            implementer: Agent::named("codex"),
            validator: Agent::named("claude"),
        }
    }
}

impl Default for CastChoices {
    fn default() -> Self {
        Self {
            designer: None,
            reviewer: None,
            implementer: None,
            validator: None,
        }
    }
}

impl Cast {
    pub fn agent(&self, role: Role) -> Agent {
        *self.get(role)
    }

    pub fn roles_of(&self, agent: Agent) -> Vec<Role> {
        let all = Role::ALL.iter().copied();
        all.filter(|&role| self.agent(role) == agent).collect()
    }

    /// Each agent once, in the order in which they first act.
    pub fn agents(&self) -> Vec<Agent> {
        let mut agents = Vec::new();
        for &role in Role::ALL {
            if !agents.contains(self.get(role)) {
                agents.push(self.agent(role));
            }
        }
        agents
    }

    /// This cast, but for the roles that `choices` gives to another agent.
    pub fn with(mut self, choices: &CastChoices) -> Self {
        for &role in Role::ALL {
            if let Some(agent) = *choices.get(role) {
                self.set(role, agent);
            }
        }
        self
    }
}

/// An agent that judges what it made itself. Its verdict is no second opinion, so every view says so.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize)]
pub struct OwnWork {
    /// The reviewer or the validator.
    pub role: Role,
    pub agent: Agent,
    /// The same as a sentence.
    pub text: String,
}
