//! Whose turn it is, and why nothing is happening.

use kah_proto::{
    Agent, AgentStatus, Party, PeerState, Presence, Refusal, SENTENCE_TO_TYPE, SlotStatus,
    WakeOutcome,
};

use super::Slot;
use super::waker::REPLY_ROUTE;
use crate::workflow::{self, Turn};

impl Slot {
    /// `root` is the project's folder. `problems` are passed on.
    pub fn status(&self, root: &str, problems: Vec<Refusal>) -> SlotStatus {
        let task = self.task.as_deref();
        let view = task.map(|task| workflow::view(task, Party::User, root));
        let pause = self.wake_pause();

        let mut needs_user = false;
        let mut summary = match (task.and_then(|task| task.turn()), &view) {
            (Some(turn @ Turn::Agent(agent, _)), _) => {
                let status = self.agent_status(agent);
                let obstacle = pause.clone().or(self.blocked.clone());
                needs_user = obstacle.is_some() || is_stuck(&status);
                let how = obstacle.unwrap_or_else(|| self.progress(&status));
                format!("It is {turn}. {how}")
            }
            (_, Some(view)) if self.is_checking_before() => view.next_action.clone(),
            (_, Some(view)) => {
                needs_user = true;
                format!("It is your turn. {}", view.next_action)
            }
            (_, None) => pause.clone().unwrap_or("There is no active task.".into()),
        };
        if let Some(sender) = self.wrote_to_user {
            summary += &format!(" {}", self.notice_of_message(sender));
        }
        let agents = self.everyone().into_iter();
        SlotStatus {
            project: root.into(),
            slot: self.name.clone(),
            task: view,
            agents: agents.map(|agent| self.agent_status(agent)).collect(),
            exchanges: self.exchanges,
            wake_ups_paused: pause.is_some(),
            needs_user,
            summary,
            problems,
        }
    }

    /// How the agent whose turn it is is getting on.
    fn progress(&self, status: &AgentStatus) -> String {
        let up = self.command("up");
        let wake_now = self.command("wake");
        let wake = status.last_wake.as_ref();
        let why = wake.map_or("", |wake| &wake.detail);
        match (status.presence, wake.map(|wake| wake.outcome)) {
            (Presence::NotConnected, _) => format!("It is not connected; start it, or run {up}."),
            (Presence::InDialog, _) => "It is waiting for your answer in a dialog.".into(),
            _ if status.last_words.is_some() => {
                format!("It stopped without ending its step; answer it, or run {wake_now}.")
            }
            (Presence::Busy, _) => "It is working.".into(),
            (_, Some(WakeOutcome::Held)) => format!("Its wake-up is held back, because {why}."),
            (_, Some(WakeOutcome::Failed | WakeOutcome::GivenUp)) => {
                format!("It cannot be woken: {why}. Type to it: {SENTENCE_TO_TYPE}")
            }
            (_, Some(WakeOutcome::Sending | WakeOutcome::Sent)) => "It is being woken.".into(),
            (Presence::Idle, _) => {
                format!("It is idle, perhaps interrupted; {wake_now} starts it.")
            }
            _ => format!("It has seen the task. If it has stopped, {wake_now} starts it."),
        }
    }

    pub fn has_message_for_user(&self) -> bool {
        self.wrote_to_user.is_some()
    }

    /// Why the agent whose turn it is cannot go on, if only the user may be able to help.
    pub fn blocked(&self) -> Option<&str> {
        self.blocked.as_deref()
    }

    fn is_checking_before(&self) -> bool {
        let task = self.task.as_ref();
        task.is_some_and(|task| task.checking_before().is_some())
    }

    fn agent_status(&self, agent: Agent) -> AgentStatus {
        let inbox = self.inbox(agent);
        let holder = self.holder(agent);
        let connection = holder.map(|holder| holder.connection);
        let state = self.agents.get(&agent);
        let presence = match holder {
            _ if inbox.is_waiting => Presence::Waiting,
            Some(holder) => holder.presence,
            None => Presence::NotConnected,
        };
        AgentStatus {
            agent,
            roles: self.cast().roles_of(agent),
            presence,
            model: holder.and_then(|holder| holder.model.clone()),
            unread: inbox.unread,
            bystanders: self.windows(agent).count().saturating_sub(1),
            wake_route: self.route_names(connection),
            last_wake: state.and_then(|state| state.waker.last_try(connection)),
            last_words: state.and_then(|state| state.last_words.clone()),
        }
    }

    /// The ways in which the session would be woken, in their order.
    pub fn route_names(&self, connection: Option<u64>) -> String {
        let mut names = Vec::new();
        if let Some(session) = connection.and_then(|connection| self.session(connection)) {
            if self.replies_in_background(session.connection) {
                names.push(REPLY_ROUTE.to_owned());
            }
            let routes = session.usable_routes(&self.policy.wake_routes);
            names.extend(routes.into_iter().map(|(_, name)| name));
        }
        if names.is_empty() {
            "none".into()
        } else {
            names.join(", then ")
        }
    }

    pub(super) fn has_route_to(&self, agent: Agent) -> bool {
        let holder = self.holder(agent);
        holder.is_some_and(|holder| !holder.usable_routes(&self.policy.wake_routes).is_empty())
    }

    /// How near the furthest of `recipients` is to reading a message.
    pub fn peer_state(&self, recipients: &[Party]) -> PeerState {
        let states = recipients.iter().map(|&party| match party {
            Party::Agent(agent) => self.state_of_peer(agent),
            Party::User | Party::Harness => PeerState::Notified,
        });
        states.max().unwrap_or(PeerState::NotConnected)
    }

    /// The same for those whom `sender` would write to.
    pub fn state_of_peers(&self, sender: Agent) -> PeerState {
        let peers = self.peers_of(sender).into_iter();
        self.peer_state(&Vec::from_iter(peers.map(Party::Agent)))
    }

    fn state_of_peer(&self, agent: Agent) -> PeerState {
        if self.inbox(agent).is_waiting {
            return PeerState::Waiting;
        }
        let (Some(holder), Some(state)) = (self.holder(agent), self.agents.get(&agent)) else {
            return PeerState::NotConnected;
        };
        let can_be_reached = holder.targets.samples || self.has_route_to(agent);
        if can_be_reached && state.waker.is_waking() {
            PeerState::BeingWoken
        } else {
            PeerState::Busy
        }
    }
}

/// Whether the agent whose turn it is cannot go on without the user.
fn is_stuck(status: &AgentStatus) -> bool {
    let outcome = status.last_wake.as_ref().map(|wake| wake.outcome);
    outcome == Some(WakeOutcome::GivenUp)
        || status.last_words.is_some()
        || matches!(status.presence, Presence::InDialog | Presence::NotConnected)
}
