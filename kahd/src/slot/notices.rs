//! What the user is told unasked. The texts are fixed: nothing that an agent wrote is in them.

use std::time::Duration;

use kah_proto::{Agent, Code, Party, Refusal, SENTENCE_TO_TYPE, State};

use super::{Effect, Slot, Time};

/// Someone who is answering one dialog after another, or reading one message after another, needs no notice of each.
const BETWEEN_REPEATS: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Absent,
    Blocked,
    Cap,
    Dialog,
    Message,
    Silence,
    Stall,
}

impl Slot {
    /// Once for each subject, until the next step or human prompt.
    pub(super) fn tell_once(&mut self, subject: Subject, text: String, now: Time) {
        self.tell_at_most_every(Duration::MAX, subject, text, now);
    }

    fn tell_at_most_every(&mut self, pause: Duration, subject: Subject, text: String, now: Time) {
        if let Some(&told) = self.told.get(&subject)
            && now.instant - told < pause
        {
            return;
        }
        self.told.insert(subject, now.instant);
        self.effects.push(Effect::Tell(text));
    }

    /// After an agent's step.
    pub(super) fn tell_of_turn(&mut self, now: Time) {
        let what = match self.task.as_ref().map(|task| task.state()) {
            Some(State::AwaitingApproval) => "the design is ready for your approval",
            Some(State::AwaitingCompletionApproval) => "the work has passed validation",
            Some(State::AwaitingUserDecision) => "the agents need your decision",
            _ => return self.tell_if_absent(now),
        };
        let text = format!("Your turn: {what}. Run `kahctl task review`.");
        self.effects.push(Effect::Tell(text));
    }

    pub(super) fn tell_if_absent(&mut self, now: Time) {
        if let Some(agent) = self.agent_on_turn()
            && self.holder(agent).is_none()
        {
            let name = agent.title();
            let up = self.command("up");
            let text = format!("It is {name}'s turn, and it is not connected. Run {up}.");
            self.tell_once(Subject::Absent, text, now);
        }
    }

    /// After a refused step. Only some refusals of the agent whose turn it is need the user.
    pub(super) fn tell_if_blocked(&mut self, actor: Party, refusal: &Refusal, now: Time) {
        let Some(agent) = self.agent_on_turn().filter(|&agent| actor == agent.into()) else {
            return;
        };
        let (cause, way_on) = match refusal.code {
            Code::TreeChanged => (
                "a changed working tree",
                "Unless it undoes the change, keep that with `kahctl task accept-changes` or undo it with `kahctl task restore`.",
            ),
            Code::ArtifactChanged => (
                "an edited design",
                "Put the text back, or adopt it with `kahctl task edit KIND`.",
            ),
            Code::WrongModel => (
                "its model",
                "Switch it with `/model`, then run `kahctl wake`.",
            ),
            Code::StoreDamaged => ("a lost record", "Run `kahctl task accept-changes`."),
            _ => return,
        };
        let what = format!("{} is blocked by {cause}.", agent.title());
        self.blocked = Some(format!("{what} {} {way_on}", refusal.message));
        let text = format!("{what} See `kahctl status`.");
        self.tell_once(Subject::Blocked, text, now);
    }

    pub(super) fn tell_of_unreachable(&mut self, agent: Agent, why: &str) {
        let name = agent.title();
        let text = format!("{name} cannot be reached: {why}. See `kahctl status`.");
        self.effects.push(Effect::Tell(text));
    }

    pub(super) fn tell_of_dialog(&mut self, agent: Agent, now: Time) {
        let text = format!("{} is waiting for your answer in a dialog.", agent.title());
        self.tell_at_most_every(BETWEEN_REPEATS, Subject::Dialog, text, now);
    }

    pub(super) fn tell_of_message(&mut self, sender: Agent, now: Time) {
        let text = self.notice_of_message(sender);
        self.tell_at_most_every(BETWEEN_REPEATS, Subject::Message, text, now);
    }

    pub(super) fn notice_of_message(&self, sender: Agent) -> String {
        let messages = self.command("messages");
        format!(
            "{} has sent you a message. Read it with {messages}.",
            sender.title()
        )
    }

    /// A command for this slot, as it is written in a sentence.
    pub(super) fn command(&self, name: &str) -> String {
        if self.name == self.policy.default_slot {
            format!("`kahctl {name}`")
        } else {
            format!("`kahctl {name} --slot {}`", self.name)
        }
    }

    pub(super) fn tell_of_stall(&mut self, agent: Agent, now: Time) {
        // The user has been told of a block already.
        if self.blocked.is_none() {
            let name = agent.title();
            let text = format!("{name} stopped without ending its step. See `kahctl status`.");
            self.tell_once(Subject::Stall, text, now);
        }
    }

    pub(super) fn tell_of_silence(&mut self, agent: Agent, now: Time) {
        let text = format!(
            "{} has been silent for ten minutes on its turn. Look for an error in its window.",
            agent.title()
        );
        self.tell_once(Subject::Silence, text, now);
    }

    /// For the result of `task create` and `task assign`: what the user must do before `agents` will work.
    pub fn what_is_missing(&self, agents: &[Agent]) -> Vec<String> {
        let mut lines = Vec::new();
        let absent = agents.iter().filter(|&&agent| self.holder(agent).is_none());
        let absent: Vec<_> = absent.map(|agent| agent.title()).collect();
        if !absent.is_empty() {
            let slot = &self.name;
            let up = self.command("up");
            let them = if absent.len() == 1 { "it" } else { "them" };
            let names = absent.join(" or ");
            lines.push(format!(
                "Slot `{slot}` has no {names} session. Open {them} with {up}."
            ));
        }
        if let Some(first) = self.agent_on_turn()
            && agents.contains(&first)
            && !self.has_route_to(first)
        {
            let name = first.title();
            lines.push(format!(
                "If {name} does not start by itself, type to it: {SENTENCE_TO_TYPE}"
            ));
        }
        lines
    }
}
