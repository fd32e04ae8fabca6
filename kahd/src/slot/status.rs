//! A slot and its agents as the user sees them.

use kah_proto::{Agent, AgentStatus, Party, PeerState, Presence, Refusal, SlotStatus};

use super::Slot;
use super::waker::REPLY_ROUTE;
use crate::workflow;

impl Slot {
    /// `root` is the project's folder. `problems` are passed on.
    pub fn status(&self, root: &str, problems: Vec<Refusal>) -> SlotStatus {
        let task = self.task.as_deref();
        let view = task.map(|task| workflow::user_view(task, self.situation(task)));
        let situation = view.as_ref().and_then(|view| view.situation.as_deref());
        let pause = self.wake_pause();
        let mut summary = match situation {
            Some(situation) => situation.text.clone(),
            None => pause.clone().unwrap_or("There is no active task.".into()),
        };
        if let Some(sender) = self.wrote_to_user {
            summary += &format!(" {}", self.notice_of_message(sender));
        }
        let agents = self.everyone().into_iter();
        SlotStatus {
            project: root.into(),
            slot: self.name.clone(),
            needs_user: situation.is_some_and(|situation| situation.needs_user()),
            task: view,
            agents: agents.map(|agent| self.agent_status(agent)).collect(),
            exchanges: self.exchanges,
            wake_ups_paused: pause.is_some(),
            summary,
            problems,
        }
    }

    pub fn has_message_for_user(&self) -> bool {
        self.wrote_to_user.is_some()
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
