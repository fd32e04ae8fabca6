//! What the user is told unasked. Nothing that an agent wrote is in these texts.

use std::time::Duration;

use kah_proto::{Agent, Cause, SENTENCE_TO_TYPE};

use super::{Effect, Slot, Time};

/// Someone who is answering one dialog after another, or reading one message after another, needs no notice of each.
const BETWEEN_REPEATS: Duration = Duration::from_secs(60);
/// A window that is being reopened, or a request that is being repeated, is no news for this long.
const PASSING_TROUBLE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Cap,
    Dialog,
    Message,
    Outage,
    Silence,
    /// An agent has stopped or is blocked. One often follows the other.
    Stall,
    /// The task has come to the user, or to an agent that is not there or cannot work.
    Step,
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

    /// The situation in short, if it needs the user.
    fn notice_of_situation(&self) -> Option<String> {
        let situation = self.situation(self.task.as_ref()?);
        if !situation.needs_user() {
            return None;
        }
        let command = match situation.cause {
            Cause::Dialog => return Some(situation.headline),
            cause if cause.is_decision() || cause == Cause::Absent => {
                format!("Run `{}`", situation.next_command()?)
            }
            // The user must read the details first.
            _ => format!("See {}", self.command("status")),
        };
        Some(format!("{} {command}.", situation.headline))
    }

    pub(super) fn tell_if_user_is_needed(&mut self, subject: Subject, now: Time) {
        if let Some(text) = self.notice_of_situation() {
            self.tell_once(subject, text, now);
        }
    }

    pub(super) fn tell_if_absent(&mut self, now: Time) {
        if self.agent_on_turn().is_some() && self.session_on_turn().is_none() {
            self.tell_if_user_is_needed(Subject::Step, now);
        }
    }

    pub(super) fn tell_of_dialog(&mut self, now: Time) {
        if let Some(text) = self.notice_of_situation() {
            self.tell_at_most_every(BETWEEN_REPEATS, Subject::Dialog, text, now);
        }
    }

    pub(super) fn tell_of_lasting_trouble(&mut self, now: Time) {
        let agent = self.agent_on_turn();
        if !agent.is_some_and(|agent| self.is_in_passing_trouble(agent)) {
            self.troubled_since = None;
            return;
        }
        let due = *self.troubled_since.get_or_insert(now.instant) + PASSING_TROUBLE;
        if self.told.contains_key(&Subject::Step) {
            return;
        }
        if now.instant < due {
            return self.look_again_at(due);
        }
        self.tell_if_user_is_needed(Subject::Step, now);
    }

    /// This one is also for an agent that has no turn, and only a message.
    pub(super) fn tell_of_unreachable(&mut self, agent: Agent, why: &str) {
        let name = agent.title();
        let status = self.command("status");
        let text = format!("{name} cannot be reached: {why}. See {status}.");
        self.effects.push(Effect::Tell(text));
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
        format!("`{}`", self.command_line(name))
    }

    /// The default slot is named too, because the user's shell may be set to another.
    pub(super) fn command_line(&self, name: &str) -> String {
        format!("kahctl {name} --slot {}", self.name)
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
