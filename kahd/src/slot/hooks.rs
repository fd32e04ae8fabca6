//! What follows from the reports of a session's hooks.

use kah_proto::{Agent, HookEvent, HookReport, Presence};

use super::{Session, Slot, Time};

impl Slot {
    pub(super) fn hook(&mut self, connection: u64, report: HookReport, now: Time) {
        self.learn_what_window_shows(connection, &report);
        let Some(session) = self.session_mut(connection) else {
            return;
        };
        take_in(session, &report, now);
        let agent = session.agent;
        if !self.is_holder(connection) {
            return;
        }

        let is_on_turn = self.agent_on_turn() == Some(agent);
        let state = self.agent_mut(agent);
        match report.event {
            HookEvent::Prompt { is_wake_up } => {
                state.last_words = None;
                if is_wake_up {
                    state.waker.arrived();
                } else {
                    self.progress_made();
                }
            }
            HookEvent::Dialog if is_on_turn => self.tell_of_dialog(agent, now),
            HookEvent::Idle => state.waker.turn_ended(now.instant),
            HookEvent::Stopped(last_words) => {
                state.waker.turn_ended(now.instant);
                if is_on_turn {
                    self.stopped_on_its_turn(connection, agent, last_words, now);
                }
            }
            _ => {}
        }
    }

    fn stopped_on_its_turn(&mut self, connection: u64, agent: Agent, words: String, now: Time) {
        self.remind_of_own_handover(connection, agent);
        // With news that no wake-up has brought yet, it is about to be woken.
        let has_news = self.session(connection).is_some_and(|s| self.has_news(s));
        let state = self.agent_mut(agent);
        if has_news && !state.waker.has_arrived() {
            return;
        }
        state.last_words = Some(words);
        self.tell_of_stall(agent, now);
    }

    /// An agent whose next role follows its last is told so in its step's result, and no wake-up is sent. A model may
    /// take the end of one role for the end of its turn, so it is then woken, once.
    fn remind_of_own_handover(&mut self, connection: u64, agent: Agent) {
        let key = match &self.handover {
            Some(handover) if handover.is_from_itself => Some(handover.key.clone()),
            _ => return,
        };
        let state = self.agent_mut(agent);
        if state.reminded_of == key {
            return;
        }
        state.reminded_of = key;
        self.forget_reading(connection);
    }

    /// Stops believing that a holder is busy once it has been silent for too long.
    pub(super) fn watch_for_silence(&mut self, agent: Agent, now: Time) {
        let Some(holder) = self.holder(agent) else {
            return;
        };
        let Some(until) = holder.busy_until() else {
            return;
        };
        if now.instant < until {
            return self.look_again_at(until);
        }
        if let Some(holder) = self.session_mut(holder.connection) {
            holder.presence = Presence::Connected;
        }
        if self.agent_on_turn() == Some(agent) {
            self.tell_of_silence(agent, now);
        }
    }
}

fn take_in(session: &mut Session, report: &HookReport, now: Time) {
    if session.targets.thread.is_none() {
        session.targets.thread = report.thread.clone();
    }
    // A subagent's model counts only for the step that it is about to take.
    let model_counts = !report.from_subagent || report.event == HookEvent::BeforeBridgeTool;
    if model_counts && report.model.is_some() {
        session.model = report.model.clone();
    }
    session.reported_at = now.instant;
    session.presence = match report.event {
        HookEvent::Other => session.presence,
        HookEvent::Dialog => Presence::InDialog,
        // Subagents work on in the background of an idle session.
        _ if report.from_subagent && session.presence != Presence::InDialog => session.presence,
        HookEvent::Stopped(_) | HookEvent::Idle => Presence::Idle,
        _ => Presence::Busy,
    };
}
