//! Which conversation each window shows.
//!
//! Some clients start a shim for each conversation, and keep it running after the user has cleared the conversation or
//! closed the window. They do not say which conversation is on the screen. It is taken to be the one that began last,
//! or that has been seen at work since.

use std::time::Duration;

use kah_proto::process::Process;
use kah_proto::{Code, HookEvent, HookReport, Presence, Refusal, Result, WakeTargets};

use super::{Session, Slot, Time};

/// A subagent's shim starts within this time of the tool call that asks for it.
const SUBAGENT_START: Duration = Duration::from_secs(3);

impl Slot {
    /// Whether the user can see the session. Only then can it hold its agent's place.
    pub(super) fn is_in_front(&self, session: &Session) -> bool {
        let mut others = self.others_in_window(session);
        let is_covered = others.any(|other| other.memory.shown > session.memory.shown);
        !session.subagent && !session.window_closed && !is_covered
    }

    /// Fails for a session that is certain to be working where nobody sees it.
    pub fn require_in_sight(&self, connection: u64) -> Result<()> {
        match self.session(connection) {
            Some(session) if self.is_out_of_sight(session) => Err(Refusal::new(
                Code::WrongRole,
                "The user has closed this conversation, and cannot see what you do in it.",
                "Stop, and end your turn. The conversation that is open takes over.",
            )),
            _ => Ok(()),
        }
    }

    fn is_out_of_sight(&self, session: &Session) -> bool {
        let has_no_window = session.window_closed && session.targets.window_has_closed;
        has_no_window || (session.awaits_slow_wake_up && !self.is_in_front(session))
    }

    pub(super) fn shares_window(&self, connection: u64) -> bool {
        let session = self.session(connection);
        session.is_some_and(|session| self.others_in_window(session).next().is_some())
    }

    fn others_in_window(&self, session: &Session) -> impl Iterator<Item = &Session> {
        self.sessions.iter().filter(move |other| {
            let is_same_window = other.targets.window.is_some()
                && other.targets.window == session.targets.window
                && other.agent == session.agent;
            is_same_window && !other.subagent && other.connection != session.connection
        })
    }

    pub(super) fn described(
        &mut self,
        connection: u64,
        targets: WakeTargets,
        subagent: bool,
        now: Time,
    ) {
        // A hook's thread may have been taken for another session's. The shim knows better.
        for other in &mut self.sessions {
            if other.connection != connection && other.targets.thread == targets.thread {
                other.targets.thread = None;
            }
        }
        let has_closed = targets.window_has_closed;
        let Some(session) = self.session_mut(connection) else {
            return;
        };
        session.describe(targets, subagent);
        let agent = session.agent;
        self.agent_mut(agent).waker.renew();
        self.enter_window(connection, now);
        if has_closed {
            self.tell_if_absent(now);
        }
    }

    /// Once a session's window is known, it has the standing of that window's earlier conversations, and covers them.
    pub(super) fn enter_window(&mut self, connection: u64, now: Time) {
        let Some(session) = self.session(connection) else {
            return;
        };
        if session.targets.window.is_none() || session.memory.shown.is_some() {
            return;
        }
        let mut memory = session.memory.clone();
        let mut may_be_subagent = false;
        for other in self.others_in_window(session) {
            memory.joined = memory.joined.min(other.memory.joined);
            memory.acted = memory.acted.max(other.memory.acted);
            let has_just_reported = now.instant < other.reported_at + SUBAGENT_START;
            may_be_subagent |= other.presence == Presence::Busy && has_just_reported;
        }
        // A subagent's shim says what it is only when it names its thread.
        if may_be_subagent && session.targets.thread.is_none() {
            memory.shown = Some(0);
        } else {
            memory.shown = Some(self.next_number());
        }
        if let Some(session) = self.session_mut(connection) {
            session.memory = memory;
        }
    }

    /// It must see the session as it was before the report.
    pub(super) fn learn_what_window_shows(&mut self, connection: u64, report: &HookReport) {
        let Some(session) = self.session(connection) else {
            return;
        };
        let is_busy = session.presence == Presence::Busy;
        match &report.event {
            HookEvent::Prompt(prompt) if prompt.is_from_person() => self.bring_to_front(connection),
            // A subagent may work on after the conversation that started it has been cleared.
            _ if report.from_subagent && !is_busy => {}
            _ => self.seen_at_work(connection),
        }
        // What its window shows later says nothing about a turn that has ended.
        if matches!(
            report.event,
            HookEvent::Stopped(_) | HookEvent::Failed(_) | HookEvent::Idle
        ) && let Some(session) = self.session_mut(connection)
        {
            session.awaits_slow_wake_up = false;
        }
    }

    /// A conversation cannot be cleared in the middle of a turn, so one that works is on the screen.
    pub(super) fn seen_at_work(&mut self, connection: u64) {
        if self.require_in_sight(connection).is_ok() {
            self.bring_to_front(connection);
        }
    }

    fn bring_to_front(&mut self, connection: u64) {
        let Some(session) = self.session(connection) else {
            return;
        };
        let mut shown = session.memory.shown;
        if shown.is_some() && !self.is_in_front(session) {
            shown = Some(self.next_number());
        }
        if let Some(session) = self.session_mut(connection) {
            session.memory.shown = shown;
            session.window_closed = false;
            session.awaits_slow_wake_up = false;
        }
    }

    /// The route called `name` has taken a wake-up for the session.
    pub(super) fn route_took_wake_up(&mut self, connection: u64, name: &str) {
        if let Some(session) = self.session_mut(connection)
            && session.targets.client_route_is_slow
            && session.targets.client_route.as_deref() == Some(name)
        {
            session.awaits_slow_wake_up = true;
        }
    }

    pub(super) fn window_moved(&mut self, window: Process) {
        for session in &mut self.sessions {
            if session.targets.window == Some(window) {
                session.window_closed = true;
            }
        }
    }
}
