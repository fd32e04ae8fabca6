//! The agents' sessions in one project, and which of them holds each slot.

use std::cmp::Reverse;

use kah_proto::{Agent, Join};

#[derive(Debug)]
pub struct Session {
    pub connection: u64,
    pub agent: Agent,
    pub slot: String,
    pub subagent: bool,
    joined_at: i64,
    active_at: Option<i64>,
}

#[derive(Debug, Default)]
pub struct Sessions(Vec<Session>);

impl Sessions {
    pub fn join(&mut self, connection: u64, slot: String, join: &Join) {
        self.leave(connection);
        let Join { agent, subagent, joined_at, active_at, .. } = *join;
        self.0.push(Session { connection, agent, slot, subagent, joined_at, active_at });
    }

    pub fn leave(&mut self, connection: u64) -> Option<Session> {
        self.0.iter().position(|session| session.connection == connection).map(|index| self.0.remove(index))
    }

    pub fn get(&self, connection: u64) -> Option<&Session> {
        self.0.iter().find(|session| session.connection == connection)
    }

    pub fn get_mut(&mut self, connection: u64) -> Option<&mut Session> {
        self.0.iter_mut().find(|session| session.connection == connection)
    }

    /// The last to send, read or take a step, else the first to join. Any other window is a bystander.
    pub fn holder(&self, slot: &str, agent: Agent) -> Option<&Session> {
        let candidates = self.0.iter().filter(|s| s.agent == agent && s.slot == slot && !s.subagent);
        candidates.max_by_key(|session| (session.active_at, Reverse(session.joined_at)))
    }
}

impl Session {
    /// The session sent, read or took a step.
    pub fn claim(&mut self, now: i64) {
        self.active_at = Some(now);
    }

    pub fn move_to(&mut self, slot: String, now: i64) {
        if slot != self.slot {
            (self.slot, self.joined_at, self.active_at) = (slot, now, None);
        }
    }
}
