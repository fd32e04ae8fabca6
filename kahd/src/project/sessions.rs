//! Sessions coming and going.

use std::rc::Rc;

use kah_proto::{Agent, Code, Health, Join, PeerState, Refusal, Result, limits};

use super::{Caller, Project, now};

impl Project {
    pub(super) fn join(self: &Rc<Self>, caller: &Caller, join: Join) -> Result<Health> {
        let slot = self.slot_for(caller, join.slot.as_deref())?;
        self.sessions.borrow_mut().join(caller.connection, slot.clone(), &join);
        tracing::info!(project = self.root, slot, agent = %join.agent, client = join.client, "joined");
        for (receipt, fate) in &join.unsettled {
            self.settle(caller, receipt, *fate);
        }
        self.hand_over(&slot);
        self.changed(&slot);
        self.health(caller)
    }

    pub(super) fn join_slot(self: &Rc<Self>, caller: &Caller, slot: &str) -> Result<Health> {
        let (slot, (_, left)) = (limits::slot_name(slot)?, self.session_of(caller)?);
        if let Some(session) = self.sessions.borrow_mut().get_mut(caller.connection) {
            session.move_to(slot.clone(), now());
        }
        if let Some(conversation) = self.conversations.borrow_mut().get_mut(&left).filter(|_| left != slot) {
            conversation.end_waits(|wait| wait.caller.connection == caller.connection);
        }
        self.hand_over(&slot);
        self.changed(&left);
        self.changed(&slot);
        self.health(caller)
    }

    pub(super) fn mark_subagent(&self, caller: &Caller) {
        if let Some(session) = self.sessions.borrow_mut().get_mut(caller.connection) {
            session.subagent = true;
        }
    }

    /// What the connection was handed and never confirmed is unread again.
    pub fn disconnected(self: &Rc<Self>, caller: &Caller) {
        let Some(session) = self.sessions.borrow_mut().leave(caller.connection) else { return };
        tracing::info!(project = self.root, slot = session.slot, agent = %session.agent, "left");
        for conversation in self.conversations.borrow_mut().values_mut() {
            conversation.end_waits(|wait| wait.caller.connection == caller.connection);
            conversation.mailbox.take_back(session.agent, caller.connection, |_| true);
            conversation.serve_waits();
        }
        self.changed(&session.slot);
    }

    /// The caller's agent and slot.
    pub(super) fn session_of(&self, caller: &Caller) -> Result<(Agent, String)> {
        let session = self.sessions.borrow().get(caller.connection).map(|s| (s.agent, s.slot.clone()));
        session
            .ok_or_else(|| Refusal::new(Code::WrongRole, "Only an agent's session can do this.", "Use `kahctl mcp`."))
    }

    /// The same, for a call that makes the session its slot's holder.
    pub(super) fn claim_slot(&self, caller: &Caller) -> Result<(Agent, String)> {
        if let Some(session) = self.sessions.borrow_mut().get_mut(caller.connection) {
            session.claim(now());
        }
        self.session_of(caller)
    }

    pub(super) fn require_user(&self, caller: &Caller, command: &str) -> Result<()> {
        match self.session_of(caller) {
            Ok(_) => Err(Refusal::new(Code::UserOnly, format!("`{command}` is for the user."), "Ask the user.")),
            Err(_) => Ok(()),
        }
    }

    pub(super) fn peer_state(&self, slot: &str, agent: Agent) -> PeerState {
        if self.conversations.borrow().get(slot).is_some_and(|conversation| conversation.is_waiting(agent)) {
            PeerState::Waiting
        } else if self.sessions.borrow().holder(slot, agent).is_some() {
            PeerState::Busy
        } else {
            PeerState::NotConnected
        }
    }

    pub(super) fn health(&self, caller: &Caller) -> Result<Health> {
        let (agent, slot) = self.session_of(caller)?;
        let unread = self.conversation(&slot).map(|conversation| conversation.mailbox.unread_count(agent));
        let (policy, task) = (self.policy(), self.active_task(&slot));
        let problems = [unread.as_ref().err(), policy.as_ref().err(), task.as_ref().err()];
        Ok(Health {
            problems: problems.into_iter().flatten().cloned().collect(),
            daemon: self.daemon.info(),
            project: self.root.clone(),
            agent,
            holds_slot: self.sessions.borrow().holder(&slot, agent).is_some_and(|s| s.connection == caller.connection),
            unread: unread.unwrap_or(0),
            peer: self.peer_state(&slot, agent.peer()),
            workflow_enabled: policy.is_ok_and(|policy| policy.enabled),
            active_task: task.ok().flatten().map(|task| task.id.clone()),
            wake_route: "none".into(),
            slot,
        })
    }
}
