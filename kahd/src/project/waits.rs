//! The calls that wait for a slot's next message.

use kah_proto::{Agent, Delivery};
use tokio::task::AbortHandle;

use super::Answer;
use super::conversation::Conversation;
use crate::slot::mailbox::CallId;

pub struct Wait {
    pub agent: Agent,
    pub max_messages: usize,
    pub answer: Answer,
    /// The task that ends the wait when its time is up.
    pub timeout: AbortHandle,
}

/// Oldest first.
#[derive(Default)]
pub struct Waits(Vec<Wait>);

impl Waits {
    pub fn add(&mut self, wait: Wait) {
        self.0.push(wait);
    }

    /// An agent with several waits comes several times.
    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        self.0.iter().map(|wait| wait.agent)
    }

    /// Answers every wait that has something to return, and returns the connection of each.
    pub fn serve(&mut self, conversation: &mut Conversation) -> Vec<u64> {
        let mut served = Vec::new();
        while let Some(index) = self.first_with_message(conversation) {
            let wait = self.0.remove(index);
            let call = wait.answer.call_id();
            let delivery = conversation.hand_out(wait.agent, call, wait.max_messages);
            wait.answer.give(delivery);
            wait.timeout.abort();
            served.push(call.connection);
        }
        served
    }

    fn first_with_message(&self, conversation: &Conversation) -> Option<usize> {
        let has_message = |agent| conversation.mailbox.available(agent).next().is_some();
        self.agents().position(has_message)
    }

    /// Answers the chosen waits with no messages.
    pub fn end(&mut self, chosen: impl Fn(CallId) -> bool) {
        for wait in self.0.extract_if(.., |wait| chosen(wait.answer.call_id())) {
            wait.answer.give(Ok(Delivery::default()));
            wait.timeout.abort();
        }
    }
}
