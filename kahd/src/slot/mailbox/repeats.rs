//! Recognising a call that a client repeats after a reconnect, so that its message is stored once.

use std::collections::VecDeque;
use std::fmt;

use kah_proto::limits::SENDS_IN_FLIGHT;
use serde::{Deserialize, Serialize};

/// Repeats are recognised for this many of the most recently active clients.
const REMEMBERED_ORIGINS: usize = 64;

/// A client's origin, and the number of its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestId(pub u64, pub u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{}", self.0, self.1)
    }
}

/// One client's newest calls: the number of each, and the id of the message that it made.
type Calls = VecDeque<(u64, String)>;

/// By origin, the most recently active last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Repeats(VecDeque<(u64, Calls)>);

impl Repeats {
    pub fn remember(&mut self, RequestId(origin, number): RequestId, message_id: String) {
        let index = self.0.iter().rposition(|(known, _)| *known == origin);
        let known = index.and_then(|index| self.0.remove(index));
        let (_, mut calls) = known.unwrap_or_default();
        if calls.len() == SENDS_IN_FLIGHT {
            calls.pop_front();
        }
        calls.push_back((number, message_id));
        if self.0.len() == REMEMBERED_ORIGINS {
            self.0.pop_front();
        }
        self.0.push_back((origin, calls));
    }

    pub fn effect_of(&self, RequestId(origin, number): RequestId) -> Option<&str> {
        let (_, calls) = self.0.iter().rfind(|(known, _)| *known == origin)?;
        let (_, message_id) = calls.iter().find(|(known, _)| *known == number)?;
        Some(message_id)
    }
}
