//! Which of an agent's windows stands for it.

use std::cmp::Reverse;

use kah_proto::Agent;

use super::{Session, Slot};

impl Slot {
    /// The session that has `agent`'s place: the last to send, read or take a step, else the first to join.
    pub fn holder(&self, agent: Agent) -> Option<&Session> {
        let rank = |session: &&Session| (session.memory.acted, Reverse(session.memory.joined));
        self.windows(agent).max_by_key(rank)
    }

    pub fn is_holder(&self, connection: u64) -> bool {
        let holder = self.session(connection).and_then(|s| self.holder(s.agent));
        holder.is_some_and(|holder| holder.connection == connection)
    }

    /// The holder, and the bystanders.
    pub(super) fn windows(&self, agent: Agent) -> impl Iterator<Item = &Session> {
        let sessions = self.sessions.iter();
        sessions.filter(move |session| session.agent == agent && self.is_in_front(session))
    }

    /// Whether the session is the holder because it acted last, so that acting again changes nothing.
    pub fn has_earned_place(&self, connection: u64) -> bool {
        let session = self.session(connection);
        let has_acted = session.is_some_and(|session| session.memory.acted.is_some());
        has_acted && self.is_holder(connection)
    }

    pub(super) fn give_place_to(&mut self, connection: u64) {
        self.seen_at_work(connection);
        if self.has_earned_place(connection) {
            return;
        }
        let number = self.next_number();
        if let Some(session) = self.session_mut(connection) {
            session.memory.acted = Some(number);
        }
    }

    /// A message from another window must not take the task away from one that is at work on it, or waits for an
    /// answer. Both would then work.
    pub(super) fn would_displace_worker(&self, connection: u64) -> bool {
        let (Some(task), Some(session)) = (&self.task, self.session(connection)) else {
            return false;
        };
        let is_worker = task.is_worker(session.agent);
        let Some(holder) = self.holder(session.agent).filter(|_| is_worker) else {
            return false;
        };
        let is_in_the_middle = holder.presence.is_occupied() || task.open_question().is_some();
        holder.connection != connection && holder.memory.known.task == task.id && is_in_the_middle
    }
}
