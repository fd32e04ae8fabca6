//! Whose turn it is, and why nothing is happening.

use std::collections::BTreeSet;

use kah_proto::{
    Agent, AgentStatus, PeerState, Presence, Result, Route, SENTENCE_TO_TYPE, SlotStatus,
    WakeOutcome,
};

use super::{Caller, Project};
use crate::agents::Session;
use crate::workflow::{self, Role};

impl Project {
    /// The caller's slot first, then with `all` every other that has a session or a task.
    pub(super) fn status(
        &self,
        caller: &Caller,
        named: Option<&str>,
        all: bool,
    ) -> Result<Vec<SlotStatus>> {
        // Claude's status line shows the slot of the session that runs it.
        let own = self
            .sessions
            .borrow()
            .that_ran(Agent::Claude, caller.pid, &caller.marks, None)
            .map(|s| s.slot.clone());
        let first = self.slot_for(caller, named.or(own.as_deref()))?;
        let mut others = BTreeSet::new();
        if all {
            others.extend(
                self.sessions
                    .borrow()
                    .all()
                    .map(|session| session.slot.clone()),
            );
            others.extend(
                self.tasks
                    .borrow()
                    .all_active()
                    .map(|task| task.slot.clone()),
            );
            others.remove(&first);
        }
        Ok([first]
            .into_iter()
            .chain(others)
            .map(|slot| self.slot_status(slot))
            .collect())
    }

    fn slot_status(&self, slot: String) -> SlotStatus {
        let task = self.active_task(&slot);
        let problems = [
            self.conversation(&slot).err(),
            self.policy().err(),
            task.clone().err(),
        ];
        let is_checking_before = task
            .iter()
            .flatten()
            .any(|task| task.checking_before().is_some());
        let task = task
            .ok()
            .flatten()
            .map(|task| workflow::view(&task, Role::User, &self.root));
        let agents: Vec<_> = Agent::ALL
            .iter()
            .map(|&agent| self.agent_status(&slot, agent))
            .collect();
        let pause = self.wake_pause(&slot);
        let blocked = self.attention(&slot).blocked.clone();
        let needs_user = match self
            .agent_on_turn(&slot)
            .map(|agent| &agents[agent as usize])
        {
            Some(agent) => {
                let is_unreachable = agent
                    .last_wake
                    .as_ref()
                    .is_some_and(|wake| wake.outcome == WakeOutcome::GivenUp);
                let has_stopped =
                    blocked.is_some() || pause.is_some() || agent.last_words.is_some();
                has_stopped
                    || is_unreachable
                    || matches!(agent.presence, Presence::InDialog | Presence::NotConnected)
            }
            None => task.is_some() && !is_checking_before,
        };
        let summary = match (self.agent_on_turn(&slot), &task) {
            (Some(agent), _) => {
                format!(
                    "It is {}'s turn. {}",
                    agent.title(),
                    pause
                        .clone()
                        .or(blocked)
                        .unwrap_or_else(|| progress(&agents[agent as usize]))
                )
            }
            (None, Some(task)) if is_checking_before => task.next_action.clone(),
            (None, Some(task)) => format!("It is your turn. {}", task.next_action),
            (None, None) => pause
                .clone()
                .unwrap_or_else(|| "There is no active task.".into()),
        };
        let exchanges = self.attention(&slot).exchanges;
        let problems = problems.into_iter().flatten().collect();
        SlotStatus {
            project: self.root.clone(),
            slot,
            task,
            agents,
            exchanges,
            wake_ups_paused: pause.is_some(),
            needs_user,
            summary,
            problems,
        }
    }

    fn agent_status(&self, slot: &str, agent: Agent) -> AgentStatus {
        let (unread, waiting) = self.conversation(slot).map_or((0, false), |c| {
            (c.mailbox.unread_count(agent), c.is_waiting(agent))
        });
        let sessions = self.sessions.borrow();
        let holder = sessions.holder(slot, agent);
        let wake_route = self.route_names(holder.map(|holder| holder.connection));
        let attention = self.attention(slot);
        AgentStatus {
            agent,
            presence: if waiting {
                Presence::Waiting
            } else {
                holder.map_or(Presence::NotConnected, |h| h.presence)
            },
            model: holder.and_then(|holder| holder.model.clone()),
            unread,
            bystanders: sessions.windows(slot, agent).count().saturating_sub(1),
            wake_route,
            last_wake: attention.wakers[agent as usize].last.clone(),
            last_words: attention
                .stall
                .clone()
                .filter(|(stalled, _)| *stalled == agent)
                .map(|(_, words)| words),
        }
    }

    /// By the policy as it was last read.
    fn known_routes(&self, session: &Session) -> Vec<(Route, String)> {
        session.routes(
            self.last_policy
                .borrow()
                .as_ref()
                .map_or(Route::ALL, |policy| &policy.wake_routes),
        )
    }

    pub(super) fn route_names(&self, session: Option<u64>) -> String {
        let replies = session
            .filter(|&session| self.replies_in_background(session))
            .map(|_| super::replies::ROUTE_NAME.into());
        let routes = session
            .and_then(|session| Some(self.known_routes(self.sessions.borrow().get(session)?)));
        let routes = routes.into_iter().flatten().map(|(_, name)| name);
        let names: Vec<_> = replies.into_iter().chain(routes).collect();
        if names.is_empty() {
            "none".into()
        } else {
            names.join(", then ")
        }
    }

    pub(super) fn peer_state(&self, slot: &str, agent: Agent) -> PeerState {
        if self
            .conversations
            .borrow()
            .get(slot)
            .is_some_and(|conversation| conversation.is_waiting(agent))
        {
            return PeerState::Waiting;
        }
        let is_waking = self.attention(slot).wakers[agent as usize].is_waking();
        match self.sessions.borrow().holder(slot, agent) {
            None => PeerState::NotConnected,
            Some(holder)
                if is_waking
                    && (holder.targets.samples || !self.known_routes(holder).is_empty()) =>
            {
                PeerState::BeingWoken
            }
            Some(_) => PeerState::Busy,
        }
    }
}

/// How the agent whose turn it is is getting on.
fn progress(status: &AgentStatus) -> String {
    let wake = status
        .last_wake
        .as_ref()
        .map(|wake| (wake.outcome, &wake.detail));
    match (status.presence, wake) {
        (Presence::NotConnected, _) => "It is not connected; start it, or run `kahctl up`.".into(),
        (Presence::InDialog, _) => "It is waiting for your answer in a dialog.".into(),
        _ if status.last_words.is_some() => {
            "It stopped without ending its step; answer it, or run `kahctl wake`.".into()
        }
        (Presence::Busy, _) => "It is working.".into(),
        (_, Some((WakeOutcome::Held, why))) => format!("Its wake-up is held back, because {why}."),
        (_, Some((WakeOutcome::Failed | WakeOutcome::GivenUp, why))) => {
            format!("It cannot be woken: {why}. Type to it: {SENTENCE_TO_TYPE}")
        }
        (_, Some((WakeOutcome::Sending | WakeOutcome::Sent, _))) => "It is being woken.".into(),
        (Presence::Idle, _) => {
            "It is idle, perhaps interrupted; `kahctl wake` sets it going.".into()
        }
        _ => "It has seen the task. If it has stopped, `kahctl wake` sets it going.".into(),
    }
}
