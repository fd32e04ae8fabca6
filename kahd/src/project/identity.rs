//! Who is calling: a session, a command that an agent ran, or the user.

use kah_proto::process::{self, Process};
use kah_proto::{Agent, Code, HookReport, Join, MarkValue, Party, Refusal, Result, limits};

use super::{Caller, Project};
use crate::slot::{self, Session};

/// The session that ran a command.
#[derive(Clone)]
pub struct FoundSession {
    pub slot: String,
    pub connection: u64,
    pub agent: Agent,
}

impl Project {
    /// The slot that a request means: the one it names, else its session's, else the project's default.
    pub(super) fn slot_for(&self, caller: &Caller, named: Option<&str>) -> Result<String> {
        match (named, caller.seat()) {
            (Some(name), _) => limits::slot_name(name),
            (None, Some(seat)) => Ok(seat.slot),
            (None, None) => Ok(self.last_good_policy()?.default_slot),
        }
    }

    /// The slot of the conversation that `window` showed last. A new conversation there stays in that slot.
    pub(super) fn slot_of_window(&self, window: Option<Process>) -> Option<String> {
        let window = window?;
        let slots = self.slots.borrow();
        let mut sessions = slots.sessions();
        let (slot, _) = sessions.find(|(_, session)| {
            session.targets.window == Some(window) && !session.window_closed && !session.subagent
        })?;
        Some(slot.into())
    }

    /// Fails for a session whose conversation the user has closed.
    pub(super) fn require_in_sight(&self, caller: &Caller) -> Result<()> {
        let Some(seat) = caller.seat() else {
            return Ok(());
        };
        self.with_slot(&seat.slot, |slot| {
            slot.rules.require_in_sight(caller.connection)
        })
    }

    pub(super) fn require_user(&self, caller: &Caller, command: &str) -> Result<()> {
        if caller.seat().is_some() {
            let message = format!("`{command}` is for the user.");
            return Err(Refusal::new(Code::UserOnly, message, "Ask the user."));
        }
        self.daemon.require_user(caller.pid, &caller.marks, command)
    }

    pub(super) fn require_user_during_task(&self, caller: &Caller, command: &str) -> Result<()> {
        if self.tasks.borrow().all_active().next().is_none() {
            return Ok(());
        }
        self.require_user(caller, command)
    }

    /// For a command that anyone may run: the agent whose shell ran it, or else the user.
    pub(super) fn party_behind(&self, caller: &Caller) -> Party {
        let registry = self.daemon.registry();
        match registry.members_behind(caller.pid, &caller.marks).first() {
            Some(member) => member.agent.into(),
            None => Party::User,
        }
    }

    /// The session of this project whose client ran the calling command.
    pub(super) fn session_behind(&self, caller: &Caller) -> Option<FoundSession> {
        self.find_session(caller, None, |_| true)
    }

    pub(super) fn session_of_hook(
        &self,
        caller: &Caller,
        report: &HookReport,
    ) -> Option<FoundSession> {
        let could_be_its_own = |session: &Session| session.hook_agent() == report.agent;
        self.find_session(caller, report.thread.as_deref(), could_be_its_own)
    }

    fn find_session(
        &self,
        caller: &Caller,
        thread: Option<&str>,
        is_candidate: impl Fn(&Session) -> bool,
    ) -> Option<FoundSession> {
        let slots = self.slots.borrow();
        let mut candidates: Vec<_> = slots.sessions().map(|(_, session)| session).collect();
        candidates.retain(|session| is_candidate(session));
        let lineage = process::lineage(caller.pid);
        let found = slot::session_that_ran(&candidates, &caller.marks, thread, lineage)?;
        let (slot, _) = slots
            .sessions()
            .find(|(_, s)| s.connection == found.connection)?;
        Some(FoundSession {
            slot: slot.into(),
            connection: found.connection,
            agent: found.agent,
        })
    }

    /// An agent must not start a shim under another name, and so review its own work unseen. A script is no agent in
    /// this sense, and may play several.
    pub(super) fn require_own_name(&self, caller: &Caller, join: &Join) -> Result<()> {
        // This spares the first join a walk through the process's ancestors.
        if !self.daemon.registry().has_known_client_besides(join.agent) {
            return Ok(());
        }
        // Such a mark is in the environment of the client's own shim too, and does not tell two of its windows apart.
        let mut marks = caller.marks.clone();
        for rule in &join.client.marks {
            if rule.value == MarkValue::Any {
                marks.0.retain(|(variable, _)| *variable != rule.variable);
            }
        }
        let behind = self.daemon.registry().members_behind(caller.pid, &marks);
        let mut known = behind.iter().filter(|member| member.is_known_client);
        let Some(other) = known.find(|member| member.agent != join.agent) else {
            return Ok(());
        };
        let starter = other.agent.title();
        let wanted = join.agent.title();
        Err(Refusal::new(
            Code::WrongRole,
            format!(
                "This shim was started by {starter} or from inside it, so it cannot act as {wanted}."
            ),
            format!(
                "The user starts {wanted} in a terminal of its own. If the registration is wrong, `kahctl init` fixes it."
            ),
        ))
    }

    /// The model of a session, as its hooks reported it. A second shim that an agent starts has no hooks of its own,
    /// and runs on that agent's model.
    pub(super) fn reported_model(&self, caller: &Caller) -> Option<String> {
        let slots = self.slots.borrow();
        let sessions = || slots.sessions().map(|(_, session)| session);
        let own = sessions().find(|session| session.connection == caller.connection)?;
        if own.model.is_some() {
            return own.model.clone();
        }
        let registry = self.daemon.registry();
        let behind = registry.members_behind(caller.pid, &caller.marks);
        let has_started_it = |other: &&Session| {
            let is_behind = behind.iter().any(|m| m.client == other.client.process);
            is_behind && other.agent == own.agent && !other.targets.shared_client
        };
        let mut starters = sessions().filter(has_started_it);
        starters.find_map(|starter| starter.model.clone())
    }
}
