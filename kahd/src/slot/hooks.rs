//! What follows from the reports of a session's hooks.

use std::time::Duration;

use kah_proto::{Agent, HookEvent, HookReport, Known, OutageKind, Presence, Prompt, StopOrder};

use super::notices::Subject;
use super::{Session, Slot, Time};
use crate::workflow::CallOff;

/// A client may report the start of a turn a moment before its status file shows it.
const STATUS_FILE_LAG: Duration = Duration::from_secs(1);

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
            HookEvent::Prompt(prompt) => {
                state.last_words = None;
                if matches!(prompt, Prompt::WakeUp { .. }) {
                    state.waker.arrived();
                } else {
                    self.progress_made();
                }
            }
            HookEvent::Dialog if is_on_turn => self.tell_of_dialog(now),
            HookEvent::Failed(outage) if !report.from_subagent => {
                self.request_failed(connection, outage, now);
            }
            HookEvent::Idle => state.waker.turn_ended(now.instant),
            HookEvent::Stopped(last_words) => {
                state.waker.turn_ended(now.instant);
                if is_on_turn {
                    self.stopped_on_its_turn(connection, agent, last_words, now);
                }
            }
            _ => {}
        }
        if is_on_turn {
            self.end_block_of_model(connection);
        }
    }

    /// Some clients run no hook when the user ends a turn with Esc.
    pub(super) fn found_idle(&mut self, connection: u64, now: Time) {
        if let Some(session) = self.session_mut(connection)
            && now.instant >= session.reported_at + STATUS_FILE_LAG
        {
            set_presence(session, Presence::Idle);
            rest(session);
            let agent = session.agent;
            self.agent_mut(agent).waker.turn_ended(now.instant);
        }
    }

    /// Besides the holder, any window of that agent which knows the task may be at work on it.
    pub(super) fn call_off(&mut self, call_off: &CallOff) {
        let holder = self.holder(call_off.to).map(|holder| holder.connection);
        for session in &mut self.sessions {
            let knows_task =
                session.agent == call_off.to && session.memory.known.task == call_off.task;
            if holder != Some(session.connection) && !knows_task {
                continue;
            }
            // A client may try a failed request again, or go on by itself after a limit.
            let may_go_on = session.memory.outage.is_some();
            session.memory.stop = Some(StopOrder {
                text: call_off.text.clone(),
                was_told: false,
                has_turn_ended: session.presence == Presence::Idle && !may_go_on,
            });
        }
    }

    /// Why the session may neither edit nor run a command now, if that is so.
    pub fn stop_order(&self, connection: u64, from_subagent: bool) -> Option<&StopOrder> {
        let order = self.session(connection)?.memory.stop.as_ref()?;
        (from_subagent || !order.has_turn_ended).then_some(order)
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
        self.tell_if_user_is_needed(Subject::Stall, now);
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
            holder.went_silent = true;
        }
        if self.agent_on_turn() == Some(agent) {
            self.tell_if_user_is_needed(Subject::Silence, now);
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
    if report.event == HookEvent::BeforeBridgeTool {
        session.subagent_calls = report.from_subagent;
    }
    session.reported_at = now.instant;
    set_presence(session, presence_after(session, report));
    if !report.from_subagent {
        remember(session, &report.event);
    }
}

fn set_presence(session: &mut Session, presence: Presence) {
    session.went_silent &= presence == session.presence;
    session.presence = presence;
    let stands_still = matches!(presence, Presence::Idle | Presence::InDialog);
    session.memory.standstill = stands_still.then_some(presence);
}

fn presence_after(session: &Session, report: &HookReport) -> Presence {
    let before = session.presence;
    match report.event {
        // It matters only where it ends a failure, since it may be reported after the end of the turn.
        HookEvent::Answered if session.memory.outage.is_none() => before,
        HookEvent::Other | HookEvent::Forgot | HookEvent::Printed => before,
        HookEvent::Dialog => Presence::InDialog,
        // Subagents work on in the background of an idle session.
        _ if report.from_subagent && before != Presence::InDialog => before,
        HookEvent::Stopped(_) | HookEvent::Failed(_) | HookEvent::Idle | HookEvent::Cleared => {
            Presence::Idle
        }
        _ => Presence::Busy,
    }
}

/// What an event of the conversation itself changes in its memory.
fn remember(session: &mut Session, event: &HookEvent) {
    let memory = &mut session.memory;
    match event {
        HookEvent::Cleared => {
            memory.known = Known::default();
            memory.informed = None;
            end_turn(session);
        }
        HookEvent::Forgot => memory.known = Known::default(),
        HookEvent::Prompt(prompt) if prompt.is_from_person() => {
            memory.stop = None;
            memory.outage = None;
        }
        HookEvent::Prompt(Prompt::FromClient) => {
            memory.outage = None;
            if let Some(order) = &mut memory.stop {
                order.has_turn_ended = false;
                order.was_told = false;
            }
        }
        // Each of these follows an answer from the model, or is a new try at one.
        HookEvent::Prompt(_)
        | HookEvent::BeforeEdit(_)
        | HookEvent::BeforeShell
        | HookEvent::BeforeBridgeTool
        | HookEvent::Answered
        | HookEvent::Working => memory.outage = None,
        HookEvent::Stopped(_) => {
            memory.outage = None;
            end_turn(session);
        }
        HookEvent::Idle => rest(session),
        _ => {}
    }
}

/// A client that is idle only until its usage limit resets then goes on with the same work.
fn rest(session: &mut Session) {
    let kind = session.memory.outage.as_ref().map(|outage| &outage.kind);
    let goes_on = matches!(
        kind,
        Some(OutageKind::UsageLimit {
            goes_on_by_itself: true,
            ..
        })
    );
    if !goes_on {
        end_turn(session);
    }
}

fn end_turn(session: &mut Session) {
    if let Some(order) = &mut session.memory.stop {
        order.has_turn_ended = true;
    }
}
