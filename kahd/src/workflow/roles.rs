//! The rules speak of roles. This is the one place that says who holds them.

use kah_proto::{Agent, Party};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Designer,
    Implementer,
    User,
}

impl Role {
    pub fn of(agent: Agent) -> Self {
        if Self::Designer.agent() == Some(agent) {
            Self::Designer
        } else {
            Self::Implementer
        }
    }

    pub fn agent(self) -> Option<Agent> {
        match self {
            Self::Designer => Some(Agent::Claude),
            Self::Implementer => Some(Agent::Codex),
            Self::User => None,
        }
    }

    pub fn party(self) -> Party {
        self.agent().map_or(Party::User, Party::from)
    }

    /// As written in a sentence.
    pub fn title(self) -> &'static str {
        self.agent().map_or("the user", Agent::title)
    }
}
