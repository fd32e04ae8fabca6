//! Whom a message or a `kahctl wake` is for, where the caller does not say.

use kah_proto::text::some_of;
use kah_proto::{Agent, Cast, Code, Party, Refusal, Result, Role, SENTENCE_TO_TYPE};

use super::Slot;

const NAMED_AGENTS: usize = 10;

impl Slot {
    /// That of the active task, or else of the next one.
    pub(super) fn cast(&self) -> Cast {
        self.task.as_ref().map_or(self.policy.roles, |t| t.cast)
    }

    /// Those who hold roles, in the order in which they act, and then all others who are connected.
    pub fn everyone(&self) -> Vec<Agent> {
        let mut agents = self.cast().agents();
        for agent in self.connected() {
            if !agents.contains(&agent) {
                agents.push(agent);
            }
        }
        agents
    }

    /// A restart of the daemon must not change whom a message goes to, so those who will be back count too.
    fn connected(&self) -> Vec<Agent> {
        let mut agents = self.rejoining.clone();
        let windows = self.sessions.iter().filter(|s| self.is_in_front(s));
        agents.extend(windows.map(|session| session.agent));
        agents.sort();
        agents.dedup();
        agents
    }

    /// The agents that a message from `sender` could be meant for. With exactly one, it needs no `to`.
    pub(super) fn peers_of(&self, sender: Agent) -> Vec<Agent> {
        let others = |mut agents: Vec<Agent>| {
            agents.retain(|&agent| agent != sender);
            agents
        };
        let mut peers = others(self.connected());
        let in_cast = others(self.cast().agents());
        if peers.is_empty() {
            // The message waits for an agent that is expected here.
            let usual = others(Cast::default().agents());
            let is_expected = |agent| in_cast.is_empty() || in_cast.contains(agent);
            return match &usual[..] {
                [only] if is_expected(only) => usual,
                _ => in_cast,
            };
        }
        // While the task's other agents are away, one that has no part in it must not get what was meant for them.
        if self.task.is_some() && !peers.iter().any(|peer| in_cast.contains(peer)) {
            peers.extend(in_cast);
        }
        peers
    }

    pub fn recipient(&self, sender: Agent, named: Option<Party>) -> Result<Party> {
        if let Some(Party::Agent(name)) = named
            && let Ok(role) = name.name().parse::<Role>()
            && !self.everyone().contains(&name)
        {
            return Err(Refusal::invalid(
                format!("`to` takes an agent, and `{role}` is a role."),
                format!("The {role} is `{}`.", self.cast().agent(role)),
            ));
        }
        let problem = match named {
            Some(Party::Harness) => "kah itself takes no messages.",
            Some(party) if party == sender.into() => "A message cannot go to its own sender.",
            Some(party) => return Ok(party),
            None => match self.peers_of(sender)[..] {
                [only] => return Ok(only.into()),
                _ => "The message needs `to`, because there is not exactly one other agent here.",
            },
        };
        let mut choices = self.everyone();
        choices.retain(|&agent| agent != sender);
        let names = choices.iter().map(Agent::name).chain(["user"]);
        let hint = format!("Give `to` one of: {}.", some_of(names, NAMED_AGENTS));
        Err(Refusal::invalid(problem, hint))
    }

    /// A message to any name is kept, because that agent may join later. But the name may be a slip.
    pub fn doubt_about(&self, recipient: Agent) -> Option<String> {
        let known = self.everyone();
        if known.contains(&recipient) {
            return None;
        }
        Some(format!(
            "No agent `{recipient}` is connected here or holds a role, so the message waits until one joins. The \
             agents here are: {}.",
            some_of(known.iter().map(Agent::name), NAMED_AGENTS)
        ))
    }

    /// For `kahctl wake`: the named agent, else the one whose turn it is, else all with an unread message.
    pub fn agents_to_wake(&self, named: Option<Agent>) -> Result<Vec<Agent>> {
        let mut wanted = Vec::from_iter(named.or(self.agent_on_turn()));
        if wanted.is_empty() {
            wanted = self.everyone();
            wanted.retain(|&agent| self.inbox(agent).has_unread_speech);
        }
        let mut present = wanted.clone();
        present.retain(|&agent| self.holder(agent).is_some());
        match wanted.first() {
            Some(absent) if present.is_empty() => Err(Refusal::new(
                Code::Unreachable,
                format!("{} is not in slot `{}`.", absent.title(), self.name),
                format!(
                    "Start it with {}, or by hand and then type: {SENTENCE_TO_TYPE}",
                    self.command("up")
                ),
            )),
            _ => Ok(present),
        }
    }
}
