//! What the clients' hooks report.

use std::rc::Rc;
use std::time::{Duration, Instant};

use kah_proto::{Agent, HookEvent, HookReport, HookVerdict, Presence, Result};

use super::{Caller, Project};
use crate::workflow::{Role, edit_denial};

/// Someone who is answering one dialog after another needs no notice of each.
const BETWEEN_DIALOG_NOTICES: Duration = Duration::from_secs(60);

impl Project {
    pub(super) async fn hook(
        self: Rc<Self>,
        caller: Rc<Caller>,
        report: HookReport,
    ) -> Result<HookVerdict> {
        if matches!(report.event, HookEvent::BeforeEdit(_)) {
            self.shims_are_back(report.agent).await;
        }
        let thread = Some(report.session_id.as_str())
            .filter(|id| report.agent == Agent::Codex && !id.is_empty());
        let found = self
            .sessions
            .borrow()
            .that_ran(report.agent, caller.pid, &caller.marks, thread)
            .map(|s| s.connection);
        let held_slot = found.and_then(|connection| self.take_in(connection, thread, &report));
        let task = held_slot
            .as_ref()
            .and_then(|slot| self.tasks.borrow().active(slot));
        let denial = match &report.event {
            HookEvent::BeforeEdit(paths) => edit_denial(
                self.root(),
                paths,
                task.as_deref().map(|task| (Role::of(report.agent), task)),
            ),
            _ => None,
        };
        if let Some(slot) = &held_slot {
            self.follow_up(slot, report.agent, report.event);
            self.changed(slot);
        }
        Ok(HookVerdict(denial))
    }

    /// Updates the session, and returns its slot if it holds that.
    fn take_in(
        &self,
        connection: u64,
        thread: Option<&str>,
        report: &HookReport,
    ) -> Option<String> {
        let mut sessions = self.sessions.borrow_mut();
        let session = sessions.get_mut(connection)?;
        if thread.is_some() && session.targets.thread.is_none() {
            session.targets.thread = thread.map(Into::into);
            self.register(session);
        }
        // A subagent's model counts only for the step that it is about to take.
        if report.model.is_some()
            && (!report.from_subagent || report.event == HookEvent::BeforeBridgeTool)
        {
            session.model.clone_from(&report.model);
        }
        session.reported_at = Instant::now();
        session.window_closed &= report.event != HookEvent::Prompt { is_wake_up: false };
        session.presence = match report.event {
            HookEvent::Other => session.presence,
            HookEvent::Dialog => Presence::InDialog,
            // Subagents work on in the background of an idle session.
            _ if report.from_subagent && session.presence != Presence::InDialog => session.presence,
            HookEvent::Stopped(_) | HookEvent::Idle => Presence::Idle,
            _ => Presence::Busy,
        };
        let session = sessions.get(connection)?;
        sessions
            .holds_its_slot(session)
            .then(|| session.slot.clone())
    }

    fn follow_up(&self, slot: &str, agent: Agent, event: HookEvent) {
        let on_turn = self.agent_on_turn(slot) == Some(agent);
        if matches!(event, HookEvent::Prompt { .. }) {
            self.attention(slot)
                .stall
                .take_if(|(stalled, _)| *stalled == agent);
        }
        if matches!(event, HookEvent::Stopped(_) | HookEvent::Idle) {
            self.attention(slot).wakers[agent as usize].turn_ended(Instant::now());
        }
        match event {
            HookEvent::Prompt { is_wake_up: true } => {
                self.attention(slot).wakers[agent as usize].arrived()
            }
            HookEvent::Prompt { is_wake_up: false } => self.progress_made(slot),
            HookEvent::Dialog if on_turn => {
                let what = format!("{} is waiting for your answer in a dialog.", agent.title());
                self.tell_at_most_every(BETWEEN_DIALOG_NOTICES, slot, "dialog", &what);
            }
            HookEvent::Stopped(last_words)
                if on_turn && !self.is_about_to_be_woken(slot, agent) =>
            {
                self.attention(slot).stall = Some((agent, last_words));
                let what = format!(
                    "{} stopped without ending its step. See `kahctl status`.",
                    agent.title()
                );
                // The user has been told of a block already.
                if self.attention(slot).blocked.is_none() {
                    self.tell_once(slot, "stall", &what);
                }
            }
            _ => {}
        }
    }

    /// Notices a holder that was busy and has gone quiet. Returns when to look again.
    pub(super) fn watch_for_silence(&self, slot: &str, agent: Agent) -> Option<Instant> {
        let mut sessions = self.sessions.borrow_mut();
        let holder = sessions.holder(slot, agent)?.connection;
        let (fell_silent, until) = sessions
            .get_mut(holder)
            .map(|holder| (holder.fall_silent(Instant::now()), holder.busy_until()))?;
        drop(sessions);
        if fell_silent && self.agent_on_turn(slot) == Some(agent) {
            let what = format!(
                "{} has been silent for ten minutes on its turn. Look for an error in its window.",
                agent.title()
            );
            self.tell_once(slot, "silence", &what);
        }
        until
    }

    /// It has news that no wake-up has brought yet, so its stopping is no stall.
    fn is_about_to_be_woken(&self, slot: &str, agent: Agent) -> bool {
        let has_news = self
            .sessions
            .borrow()
            .holder(slot, agent)
            .is_some_and(|holder| self.has_news(holder));
        has_news && !self.attention(slot).wakers[agent as usize].has_arrived()
    }
}
