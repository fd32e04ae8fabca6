//! Sessions coming and going.

use std::rc::Rc;
use std::time::{Duration, Instant};

use kah_proto::{Agent, Code, Health, Join, Refusal, Result, WakeTargets, limits};

use super::{Caller, Project, now};
use crate::agents::{Member, Session};

/// How long the shims of the last daemon get to come back. One that waits for a stopped daemon looks every second.
const REJOIN_TIMEOUT: Duration = Duration::from_millis(1500);

impl Project {
    pub(super) fn join(self: &Rc<Self>, caller: &Rc<Caller>, join: Join) -> Result<Health> {
        self.require_own_role(caller, &join)?;
        let slot = self.slot_for(caller, join.slot.as_deref())?;
        let session = Session::new(caller.connection, caller.pid, slot.clone(), &join);
        self.register(&session);
        self.expected_shims
            .borrow_mut()
            .retain(|(_, shim)| *shim != session.shim);
        self.sessions.borrow_mut().join(session);
        self.shims
            .borrow_mut()
            .insert(caller.connection, caller.clone());
        tracing::info!(project = self.root, slot, agent = %join.agent, client = ?join.client_name, "joined");
        for (receipt, outcome) in &join.unsettled {
            self.settle(caller, receipt, *outcome);
        }
        // Opened now, so that what is unread there can wake the newcomer.
        drop(self.conversation(&slot));
        self.hand_over(&slot);
        self.changed(&slot);
        self.health(caller)
    }

    fn require_own_role(&self, caller: &Caller, join: &Join) -> Result<()> {
        let other = join.agent.peer();
        let behind = self
            .daemon
            .registry()
            .agents_behind(caller.pid, &caller.marks);
        if Agent::of_client(&join.client_name) != Some(other)
            && behind.iter().all(|(agent, _)| *agent != other)
        {
            return Ok(());
        }
        Err(Refusal::new(
            Code::WrongRole,
            format!(
                "This shim was started by {} or from inside it, so it cannot act as {}.",
                other.title(),
                join.agent.title()
            ),
            format!(
                "The user starts {} in a terminal of its own. If the registration is wrong, `kahctl init` mends it.",
                join.agent.title()
            ),
        ))
    }

    /// Makes the session known beyond this project and this daemon.
    pub(super) fn register(&self, session: &Session) {
        let Session {
            agent,
            shim,
            client,
            is_agent,
            ref targets,
            ..
        } = *session;
        self.daemon.admit(Member {
            agent,
            project: self.root.clone(),
            shim,
            client,
            is_agent,
            thread: targets.thread.clone(),
        });
        let mut known = self.last_targets.borrow_mut();
        (known.desktop, known.pane) = (
            targets.desktop.clone().or(known.desktop.take()),
            targets.pane.clone().or(known.pane.take()),
        );
    }

    /// After a restart, another window of `agent` may yet confirm messages, or turn out to hold the slot.
    pub(super) fn awaits_shim_of(&self, agent: Agent) -> bool {
        let mut expected = self.expected_shims.borrow_mut();
        expected.retain(|(_, shim)| {
            Instant::now() < self.opened_at + REJOIN_TIMEOUT && shim.is_alive()
        });
        expected.iter().any(|(known, _)| *known == agent)
    }

    pub(super) async fn shims_are_back(&self, agent: Agent) {
        while self.awaits_shim_of(agent) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    pub(super) fn join_slot(self: &Rc<Self>, caller: &Caller, slot: &str) -> Result<Health> {
        let (slot, (_, left)) = (limits::slot_name(slot)?, self.session_of(caller)?);
        self.update_session(caller, |session| session.move_to(slot.clone(), now()));
        if let Some(conversation) = self
            .conversations
            .borrow_mut()
            .get_mut(&left)
            .filter(|_| left != slot)
        {
            conversation.end_waits(|wait| wait.caller.connection == caller.connection);
        }
        drop(self.conversation(&slot));
        self.hand_over(&slot);
        self.changed(&left);
        self.changed(&slot);
        self.health(caller)
    }

    /// The shim has learned more about its session.
    pub(super) fn describe(self: &Rc<Self>, caller: &Caller, targets: WakeTargets, subagent: bool) {
        self.update_session(caller, |session| {
            let thread = targets.thread.clone().or(session.targets.thread.take());
            (session.targets, session.subagent) = (WakeTargets { thread, ..targets }, subagent);
            self.register(session);
        });
        if let Ok((agent, slot)) = self.session_of(caller) {
            self.attention(&slot).wakers[agent as usize].renew();
            self.changed(&slot);
        }
    }

    fn update_session(&self, caller: &Caller, update: impl FnOnce(&mut Session)) {
        self.sessions
            .borrow_mut()
            .get_mut(caller.connection)
            .map(update);
    }

    /// What the connection was handed and never confirmed is unread again.
    pub fn disconnected(self: &Rc<Self>, caller: &Caller) {
        let Some(session) = self.sessions.borrow_mut().leave(caller.connection) else {
            return;
        };
        self.shims.borrow_mut().remove(&caller.connection);
        tracing::info!(project = self.root, slot = session.slot, agent = %session.agent, "left");
        for conversation in self.conversations.borrow_mut().values_mut() {
            conversation.end_waits(|wait| wait.caller.connection == caller.connection);
            conversation
                .mailbox
                .take_back(session.agent, |(holder, _), _| holder == caller.connection);
            conversation.serve_waits();
        }
        self.changed(&session.slot);
    }

    /// The caller's agent and slot.
    pub(super) fn session_of(&self, caller: &Caller) -> Result<(Agent, String)> {
        let session = self
            .sessions
            .borrow()
            .get(caller.connection)
            .map(|s| (s.agent, s.slot.clone()));
        session.ok_or_else(|| {
            Refusal::new(
                Code::WrongRole,
                "Only an agent's session can do this.",
                "Use `kahctl mcp`.",
            )
        })
    }

    /// The same, for a call that makes the session its slot's holder.
    pub(super) fn claim_slot(&self, caller: &Caller) -> Result<(Agent, String)> {
        self.update_session(caller, |session| session.claim(now()));
        self.session_of(caller)
    }

    /// The session has read its task, or with `messages` its inbox. If that was all its news, it has answered.
    pub(super) fn called_in(&self, caller: &Caller, messages: bool) {
        self.update_session(caller, |session| session.informed_at = now());
        let sessions = self.sessions.borrow();
        if let Some(session) = sessions
            .get(caller.connection)
            .filter(|session| sessions.holds_its_slot(session))
            && (messages || !self.has_news(session))
        {
            self.attention(&session.slot).wakers[session.agent as usize].called_in();
        }
    }

    pub(super) fn require_user(&self, caller: &Caller, command: &str) -> Result<()> {
        match self.session_of(caller) {
            Ok(_) => Err(Refusal::new(
                Code::UserOnly,
                format!("`{command}` is for the user."),
                "Ask the user.",
            )),
            Err(_) => self.daemon.require_user(caller.pid, &caller.marks, command),
        }
    }

    pub(super) fn require_user_during_task(&self, caller: &Caller, command: &str) -> Result<()> {
        if self.tasks.borrow().all_active().next().is_some() {
            self.require_user(caller, command)
        } else {
            Ok(())
        }
    }

    pub(super) fn health(&self, caller: &Caller) -> Result<Health> {
        let (agent, slot) = self.session_of(caller)?;
        let unread = self
            .conversation(&slot)
            .map(|conversation| conversation.mailbox.unread_count(agent));
        let (policy, task) = (self.policy(), self.active_task(&slot));
        let problems = [
            unread.as_ref().err(),
            policy.as_ref().err(),
            task.as_ref().err(),
        ];
        Ok(Health {
            problems: problems.into_iter().flatten().cloned().collect(),
            daemon: self.daemon.info(),
            project: self.root.clone(),
            agent,
            holds_slot: self
                .sessions
                .borrow()
                .holder(&slot, agent)
                .is_some_and(|s| s.connection == caller.connection),
            unread: unread.unwrap_or(0),
            peer: self.peer_state(&slot, agent.peer()),
            workflow_enabled: policy.is_ok_and(|policy| policy.enabled),
            active_task: task.ok().flatten().map(|task| task.id.clone()),
            replies_paused: self.replies_pause(&slot, caller.connection),
            wake_route: self.route_names(Some(caller.connection)),
            slot,
        })
    }
}
