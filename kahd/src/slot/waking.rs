//! Who is due a wake-up. `waker.rs` has the timing of the tries.

use std::time::Duration;

use kah_proto::{Agent, Purpose, WakeFailure};

use super::notices::Subject;
use super::outages::end_of_limit;
use super::session::put_keys_first;
use super::waker::{Due, Next};
use super::{Effect, Session, Slot, Time, WakeUp, Woken};
use crate::workflow::Turn;

/// How often to look whether the shims of the last daemon are back.
const REJOIN_INTERVAL: Duration = Duration::from_millis(50);

impl Slot {
    /// Whether `session` has something to learn that no waiting call will bring it.
    pub(super) fn has_news(&self, session: &Session) -> bool {
        let inbox = self.inbox(session.agent);
        !inbox.is_waiting && (inbox.has_unread_speech || self.has_missed_handover(session))
    }

    pub(super) fn has_missed_handover(&self, session: &Session) -> bool {
        let (Some(task), Some(handover)) = (&self.task, &self.handover) else {
            return false;
        };
        let has_seen_it = match &session.memory.informed {
            Some(read) => read.task == task.id && read.events >= handover.event,
            None => false,
        };
        handover.to == session.agent && !has_seen_it
    }

    /// Whether the next [`poll`](Self::poll) may wake someone, and so should have the newest policy.
    pub fn may_wake_someone(&self) -> bool {
        self.agents.keys().any(|&agent| self.due(agent).is_some())
    }

    /// The session of `agent` that has a reason to be woken, if one has.
    pub(super) fn due(&self, agent: Agent) -> Option<Due> {
        let holder = self.holder(agent)?;
        let is_forced = self.agents.get(&agent)?.waker.is_forced();
        // A wake-up before the reset would start a turn that fails.
        let has_news = self.has_news(holder) && end_of_limit(holder).is_none();
        (is_forced || has_news).then_some(Due {
            connection: holder.connection,
            presence: holder.presence,
        })
    }

    /// Why nobody in the slot is woken, if that is so.
    pub(super) fn wake_pause(&self) -> Option<String> {
        if self.is_task_paused() {
            return Some("The task is paused.".into());
        }
        let policy = self.task.as_ref().map_or(&self.policy, |task| &task.policy);
        let exchanges = self.exchanges;
        if exchanges < policy.max_auto_exchanges {
            return None;
        }
        Some(format!(
            "Wake-ups are paused after {exchanges} messages between the agents; prompt one, or run {}.",
            self.command("wake")
        ))
    }

    fn is_task_paused(&self) -> bool {
        self.task.as_ref().is_some_and(|task| task.paused)
    }

    /// Why the session gives no background reply now, even if its shim could.
    pub fn replies_pause(&self, connection: u64) -> Option<String> {
        if self.task.is_some() {
            Some("A task is active.".into())
        } else if !self.is_holder(connection) {
            Some("Another window holds the slot.".into())
        } else {
            self.wake_pause()
        }
    }

    pub fn replies_in_background(&self, connection: u64) -> bool {
        let can_reply = self.session(connection).is_some_and(|s| s.targets.samples);
        can_reply && self.replies_pause(connection).is_none()
    }

    pub(super) fn wake_if_due(&mut self, agent: Agent, now: Time) {
        let mut due = self.due(agent);
        // Another window of the agent may yet turn out to be the holder.
        if due.is_some() && self.rejoining.contains(&agent) {
            return self.look_again_at(now.instant + REJOIN_INTERVAL);
        }
        if due.is_some() && self.is_held_back(agent, now) {
            due = None;
        }
        loop {
            match (self.agent_mut(agent).waker.next(due, now), due) {
                (Next::Tell(why), _) => self.tell_of_unreachable(agent, &why),
                (Next::LookAgainAt(time), _) => return self.look_again_at(time),
                (Next::Send { keys_first }, Some(due)) => {
                    return self.send_wake_up(agent, due.connection, keys_first);
                }
                _ => return,
            }
        }
    }

    /// Whether a pause keeps `agent` from being woken. The user is told if it is the cap on exchanges.
    fn is_held_back(&mut self, agent: Agent, now: Time) -> bool {
        let Some(why) = self.wake_pause() else {
            return false;
        };
        if self.agent_mut(agent).waker.is_forced() {
            return false;
        }
        if self.is_task_paused() {
            return true;
        }
        // The cap is for agents that answer each other. One that never reads still gets its tries.
        if self.agent_mut(agent).waker.has_begun() {
            return false;
        }
        self.tell_once(Subject::Cap, why, now);
        true
    }

    fn send_wake_up(&mut self, agent: Agent, connection: u64, keys_first: bool) {
        let mut routes = match self.session(connection) {
            Some(session) => session.routes(&self.policy.wake_routes),
            None => Vec::new(),
        };
        // Keys reach whichever conversation the window shows, and the user may have gone back to an earlier one.
        if keys_first || self.shares_window(connection) {
            put_keys_first(&mut routes);
        }
        let purpose = self.purpose(agent, connection);
        let number = self.next_number();
        let can_reply = self.replies_in_background(connection);
        let state = self.agent_mut(agent);
        state.waker.sending(number);
        let reply_first = can_reply && state.waker.may_ask_for_reply();
        state.replying = reply_first.then_some(connection);
        self.effects.push(Effect::Wake(WakeUp {
            number,
            agent,
            connection,
            purpose,
            reply_first,
            routes,
        }));
    }

    /// The turn comes first, because the assignment also counts the messages.
    fn purpose(&self, agent: Agent, connection: u64) -> Purpose {
        let session = self.session(connection);
        let has_missed_turn = session.is_some_and(|session| self.has_missed_handover(session));
        let is_for_message = self.inbox(agent).has_unread_speech && !has_missed_turn;
        match self.task.as_ref().and_then(|task| task.turn()) {
            Some(Turn::Agent(on_turn, role)) if on_turn == agent && !is_for_message => {
                Purpose::Turn(role)
            }
            _ => Purpose::Message,
        }
    }

    pub(super) fn wake_tried(
        &mut self,
        wake_up: &WakeUp,
        result: Result<Woken, WakeFailure>,
        now: Time,
    ) {
        let is_closed = result == Err(WakeFailure::WindowClosed);
        if let Ok(Woken::ByRoute(name)) = &result {
            self.route_took_wake_up(wake_up.connection, name);
        }
        let waker = &mut self.agent_mut(wake_up.agent).waker;
        waker.tried(wake_up.number, result, now);
        if is_closed && let Some(session) = self.session_mut(wake_up.connection) {
            session.window_closed = true;
            self.tell_if_absent(now);
        }
    }

    /// The session has called in. Only that shows that a wake-up has worked.
    pub(super) fn answered_wake_up(&mut self, connection: u64) {
        if let Some(session) = self.session(connection)
            && self.is_holder(connection)
        {
            let agent = session.agent;
            self.agent_mut(agent).waker.called_in();
        }
    }

    pub(super) fn wake_now(&mut self, agents: &[Agent], now: Time) {
        self.progress_made();
        for &agent in agents {
            if let Some(holder) = self.holder(agent) {
                let connection = holder.connection;
                self.agent_mut(agent).waker.force(connection, now.instant);
                self.agent_mut(agent).last_words = None;
                // The user may have removed the cause. If not, the next try shows it again.
                if let Some(session) = self.session_mut(connection) {
                    session.memory.outage = None;
                    session.memory.block = None;
                }
            }
        }
    }

    /// After a step, or something that the user did: the count of exchanges and the tries start again.
    pub(super) fn progress_made(&mut self) {
        self.exchanges = 0;
        self.told.clear();
        for state in self.agents.values_mut() {
            // A reply that is being waited for must not hold up the wake-up that is due now.
            if let Some(connection) = state.replying.take() {
                self.effects.push(Effect::DropReply(connection));
            }
            state.waker.renew();
        }
    }
}
